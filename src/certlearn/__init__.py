"""Finite-sample certificates of how good a model really is."""
