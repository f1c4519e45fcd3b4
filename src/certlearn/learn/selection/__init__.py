"""Choosing columns: by a search around an estimator, or by mutual information."""
