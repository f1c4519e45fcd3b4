"""Maximum likelihood, MAP and Bayesian prediction, under one interface."""
