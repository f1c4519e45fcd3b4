"""Stored models: plain arrays that predict."""
