"""Finding a shape in an image."""
