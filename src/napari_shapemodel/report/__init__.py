"""A whole analysis as one self-contained HTML page."""
