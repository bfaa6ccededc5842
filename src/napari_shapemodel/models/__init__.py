"""Shape models, and the checks and statistics built on them."""
