"""Finite-sample certificates of how good a model really is."""

import lazy_loader

# Each name is imported on first use, so that a job pays only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
