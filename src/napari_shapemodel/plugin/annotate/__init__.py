"""Annotating a study on the canvas."""

from napari_shapemodel.plugin.annotate.annotator import Annotator, annotator_of

__all__ = ["Annotator", "annotator_of"]
