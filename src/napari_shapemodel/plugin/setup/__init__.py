"""Opening the data."""
