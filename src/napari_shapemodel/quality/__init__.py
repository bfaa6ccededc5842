"""Finding and repairing mistakes in annotations."""
