"""Tests, agreement between observers, and validation."""
