"""Annotating a study on the canvas."""
