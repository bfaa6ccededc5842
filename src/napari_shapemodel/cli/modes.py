"""Where a command that tests modes takes them from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.cli.options import method_names
from napari_shapemodel.models.settings import ModelOptions


@dataclass(frozen=True)
class ModeSource:
    """A saved model, or how to fit one."""

    fitting: ModelOptions
    method: Annotated[str, Option(metavar="NAME", help="pca, qmaf, rmaf or weighted.")] = "pca"
    model: Annotated[Path | None, Option(metavar="FILE", help="Use the modes of this saved model.")] = None

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments of `associate` and `classify`."""
        from napari_shapemodel.models.model import load_model

        method, *others = self.fitting.for_methods(method_names([self.method]))
        if others:
            raise InputError("Several methods are given; test the modes of one at a time.")
        return {"method": method, "model": self.model and load_model(self.model)}
