"""Learning from positives and unlabelled rows."""
