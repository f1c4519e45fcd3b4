"""Seeded simulations that show each theorem hold, and fail where its assumption is broken."""

from certlearn.lab.catalogue import TOPICS, draw, page, run
from certlearn.lab.topics import Parameter, Result, Topic

__all__ = ["TOPICS", "Parameter", "Result", "Topic", "draw", "page", "run"]
