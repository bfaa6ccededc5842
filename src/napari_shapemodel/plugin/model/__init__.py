"""Sliding, fitting, exploring and validating."""
