"""Choosing, fitting and certifying models."""
