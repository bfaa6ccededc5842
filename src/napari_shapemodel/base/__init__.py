"""Errors, array types, progress and cancelling."""
