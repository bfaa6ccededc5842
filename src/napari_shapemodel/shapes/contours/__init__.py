"""Curves through the points, and sliding along them."""
