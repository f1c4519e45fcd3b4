"""Columns in, tallies out; the metrics."""
