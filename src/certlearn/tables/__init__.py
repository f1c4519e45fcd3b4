"""Files and frames in, columns out."""
