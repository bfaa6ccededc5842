"""Finding mistakes, and comparing observers."""
