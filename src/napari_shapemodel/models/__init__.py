"""Shape and appearance models."""
