"""Margins, coverage, labels saved and certified errors: a script for each table."""
