"""The colours of an observer study, in its figure and on the radiograph alike."""

from napari_shapemodel.figures.palette import GREEN, ORANGE, PINK, SKY, VERMILION, YELLOW

SCATTER_COLOURS = {"between": SKY, "within": ORANGE}
OBSERVER_COLOURS = (VERMILION, GREEN, PINK, YELLOW)
