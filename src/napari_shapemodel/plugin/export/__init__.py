"""Saving results."""
