"""The small picture that shows where the next point lies."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform
from qtpy.QtWidgets import QWidget

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.palette import SKY, YELLOW
from napari_shapemodel.plugin.annotate.annotator import Annotator
from napari_shapemodel.plugin.annotate.state import Tool
from napari_shapemodel.plugin.jobs import Jobs
from napari_shapemodel.plugin.widgets.controls import set_tip
from napari_shapemodel.study.guide import thumbnail, visible_reference

_HEIGHT = 130


class ReferencePicture(QWidget):
    """The study's reference image with the step's points ringed, mirrored for an image of the other side."""

    def __init__(self, annotator: Annotator, jobs: Jobs) -> None:
        super().__init__()
        self._annotator, self._jobs = annotator, jobs
        self._source: object = None
        self._image, self._stride = QImage(), 1
        self.points: Floats | None = None
        self._mirrored = False
        self.setFixedHeight(_HEIGHT)
        set_tip(
            self,
            "Where this step lies on a finished image; a trace starts at the ring. "
            "The image is blurred while the points are not your own.",
        )

    def follow(self) -> None:
        annotator = self._annotator
        wanted = annotator.state.is_open and annotator.state.tool is not Tool.DEFINE
        reference = visible_reference(annotator.state.study, annotator.state.position) if wanted else None
        self.points = reference and reference.points
        self.setVisible(reference is not None)
        if reference is not None:
            study = annotator.state.study
            self._mirrored = study.side(reference.position) != study.side(annotator.state.position)
            if (source := (study, reference.position, reference.sitting)) != self._source:
                self._source, self._image = source, QImage()
                work = partial(thumbnail, study, reference)
                self._jobs.run("Reading the reference", work, self._take, quiet=True)
            self.update()

    def paintEvent(self, event: Any) -> None:
        points, step = self.points, self._annotator.state.step
        if points is None:
            return
        to_widget = self._fitted(points[np.isfinite(points[:, 0])])
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.setTransform(to_widget)
            size = self._image.size() * self._stride
            painter.drawImage(QRectF(-0.5, -0.5, size.width(), size.height()), self._image)
            painter.resetTransform()

            def mapped(indices: Any) -> list[QPointF]:
                return [to_widget.map(QPointF(x, y)) for x, y in points[indices].tolist() if np.isfinite(x)]

            painter.setPen(_pen(SKY, 3))
            painter.drawPoints(QPolygonF(mapped(slice(None))))
            if step is not None:
                along = [*step.ends[:1], *step.points, *step.ends[1:]]
                painter.setPen(_pen(YELLOW, 2))
                painter.drawPolyline(QPolygonF(mapped(along)))
                for centre in mapped(along[:1]):
                    painter.drawEllipse(centre, 6, 6)

    def _fitted(self, points: Floats) -> QTransform:
        extent = np.maximum(
            np.ptp(points, axis=0), 1 if len(points) > 2 else self._image.height() * self._stride / 2
        )
        scale = float((np.array([self.width(), self.height()]) / np.maximum(1.25 * extent, 1)).min())
        x, y = (points.min(axis=0) + points.max(axis=0)) / 2
        centred = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        return centred.scale(-scale if self._mirrored else scale, scale).translate(-x, -y)

    def _take(self, result: tuple[Any, int]) -> None:
        pixels, self._stride = result
        rows, columns = pixels.shape
        self._image = QImage(pixels.tobytes(), columns, rows, columns, QImage.Format.Format_Grayscale8).copy()
        self.update()


def _pen(colour: str, width: float) -> QPen:
    return QPen(QColor(colour), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)
