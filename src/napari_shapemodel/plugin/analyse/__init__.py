"""Relating shape to covariates."""
