"""The groups of options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from napari_shapemodel.base.errors import InputError, MirroredError, MissingPointsError, SpecimenError, listed

if TYPE_CHECKING:
    from napari_shapemodel.shapes.landmarks import Landmarks
    from napari_shapemodel.study.exchange import Selection

_Result = TypeVar("_Result")
_MOST_ROUNDS = 5


class Mirrored(StrEnum):
    REFUSE = "refuse"
    MIRROR = "mirror"
    LEAVE_OUT = "leave-out"


class Incomplete(StrEnum):
    REFUSE = "refuse"
    ESTIMATE = "estimate"
    LEAVE_OUT = "leave-out"


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a group of options, such as `Inputs`, by the group's own options."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [part for name, each in own.items() for part in members.get(name, {name: each}).values()]
    # Help lists the many options for reading last.
    reading = inspect.signature(DataFlags).parameters
    flat.sort(key=lambda each: each.default is not each.empty and each.name in reading)

    @wraps(command)
    def expanded(**given: Any) -> None:
        built = {
            name: groups[name](**{key: given.pop(key) for key in keys}) for name, keys in members.items()
        }
        command(**given, **built)

    vars(expanded)["__signature__"] = inspect.Signature(
        [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    )
    expanded.__annotations__ = {each.name: each.annotation for each in flat}
    return expanded


@dataclass(frozen=True)
class DataFlags:
    """The data, and what their file cannot say about itself."""

    data: Annotated[Path, Argument(help="A landmark file, a folder of them, or a study.")]
    outline: Annotated[
        str | None,
        Option(
            metavar="CONTOURS",
            help="The contours: closed, open, or ranges such as '1-40 closed; 41-60 open'.",
        ),
    ] = None
    anchors: Annotated[
        str | None,
        Option(
            metavar="POINTS",
            help="True landmarks, such as 1,26; other contour points become pseudo-landmarks.",
        ),
    ] = None
    scheme: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A study, or a landmark, sliders, links or curve file."),
    ] = None
    covariates: Annotated[Path | None, Option(metavar="FILE", help="A table with one row a specimen.")] = None
    images: Annotated[
        Path | None, Option(metavar="FOLDER", help="The radiographs' folder, if not beside the data.")
    ] = None
    observer: Annotated[
        str | None, Option(metavar="NAME", help="Whose annotations to take. Default: everyone's.")
    ] = None
    layout: Annotated[str | None, Option(help="A table's layout: long, interleaved or blocks.")] = None
    columns: Annotated[
        list[str] | None, Option(metavar="ROLE=NAME", help="A column's role, such as specimen=Bone.")
    ] = None
    dims: Annotated[int | None, Option(help="2 or 3, if the file does not say.")] = None
    unit: Annotated[str | None, Option(help="px or mm, if the file does not say.")] = None
    origin: Annotated[float | None, Option(help="The number of the first pixel: 0 or 1.")] = None
    y_up: Annotated[bool | None, Option("--y-up/--y-down", help="Which way y grows.")] = None
    missing: Annotated[float | None, Option(help="The number that marks a missing point.")] = None
    curves: Annotated[bool, Option(help="Whether to take the curves listed apart from landmarks.")] = True
    ragged: Annotated[str, Option(help="Specimens with other points: refuse, skip or pad.")] = "refuse"
    decimal: Annotated[str | None, Option(help="The decimal mark, if a table is ambiguous.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.")] = None

    @property
    def files(self) -> list[Path | None]:
        """What is read, and so must not be written over."""
        return [self.data, self.covariates, *(self.scheme or ())]

    def read(self) -> "Landmarks":
        """The data, with their contours, anchors and covariates."""
        from napari_shapemodel.shapes.notation import parse_contours, parse_points
        from napari_shapemodel.workflow.files import read

        plain = "scheme images observer layout dims unit origin y_up missing curves ragged decimal sheet"
        columns = dict(pair.partition("=")[::2] for pair in self.columns or ())
        shapes = read(self.data, columns=columns, **{name: getattr(self, name) for name in plain.split()})
        scheme = shapes.scheme
        if self.outline is not None:
            scheme = scheme.with_contours(parse_contours(self.outline, scheme))
        if self.anchors is not None:
            if not scheme.contours:
                raise InputError("Anchors lie on a contour, and the data have none; add --outline.")
            scheme = scheme.with_anchors(parse_points(self.anchors, scheme))
        shapes = shapes.replace(scheme=scheme)
        if self.covariates is None:
            return shapes
        from napari_shapemodel.io.tables.covariates import attach_covariates

        return attach_covariates(shapes, self.covariates)


@dataclass(frozen=True)
class Inputs(DataFlags):
    """The data, and what to do with specimens that an analysis refuses."""

    mirrored: Annotated[Mirrored, Option(help="What to do with mirror images.")] = Mirrored.REFUSE
    incomplete: Annotated[
        Incomplete | None,
        Option(help="What to do with missing points. Default: refuse, but leave out a study's."),
    ] = None

    def usable(self, allow_mirrored: bool = False) -> tuple["Landmarks", dict[str, str]]:
        """The shapes that can be aligned, and why each other one was left out."""
        from napari_shapemodel.shapes.alignment import align

        return self.attempt(lambda shapes: align(shapes, allow_mirrored=allow_mirrored))[:2]

    def attempt(self, work: Callable[["Landmarks"], _Result]) -> tuple["Landmarks", dict[str, str], _Result]:
        """Call `work`, mending the shapes as the options say until it takes them, and print what was done."""
        shapes = self.read()
        left_out = self._announce(shapes)
        for _ in range(_MOST_ROUNDS):
            try:
                return shapes, left_out, work(shapes)
            except (MirroredError, MissingPointsError) as error:
                shapes = self._mended(shapes, error, left_out)
        return shapes, left_out, work(shapes)

    @cached_property
    def selection(self) -> "Selection | None":
        """What a study has to say about the work of the observer who has finished most."""
        from napari_shapemodel.study.catalogue import observers_of, study_folder

        if (folder := study_folder(self.data)) is None:
            return None
        from napari_shapemodel.study.study import Study

        observers = [self.observer] if self.observer else observers_of(folder)
        selections = (Study.open(folder, observer).finished(keep_skipped=True) for observer in observers)
        return max(selections, key=lambda selection: len(selection.shapes), default=None)

    def _announce(self, shapes: "Landmarks") -> dict[str, str]:
        """Print what the count of specimens hides, and return why images of a study are not among them."""
        from napari_shapemodel.workflow.captions import describe_left_out

        ids = set(shapes.ids)
        if shapes.repeats is not None:
            typer.echo(f"The data are {len(shapes):,} annotations of {len(ids):,} images.")
        if self.selection is None:
            return {}
        left_out = {name: reason for name, reason in self.selection.left_out.items() if name not in ids}
        for line in filter(None, [describe_left_out(left_out), *self.selection.notes]):
            typer.echo(line)
        return left_out

    def _mended(self, shapes: "Landmarks", error: SpecimenError, left_out: dict[str, str]) -> "Landmarks":
        from napari_shapemodel.models.missing import fill_missing

        rows, names = list(error.indices), [shapes.ids[index] for index in error.indices]
        if isinstance(error, MirroredError):
            reason, action, remedy = "mirrored", self.mirrored.value, "mirror"
        else:
            usual = Incomplete.LEAVE_OUT if self.selection else Incomplete.REFUSE
            reason, action, remedy = "incomplete", (self.incomplete or usual).value, "estimate"
        if action == "refuse":
            hint = f"--{reason} {remedy} or --{reason} leave-out"
            raise InputError(f"{str(error).removesuffix('.')} ({hint}).") from error
        done = {"mirror": "Mirrored", "estimate": "Estimated the missing points of"}
        typer.echo(f"{done.get(action, f'Left out as {reason}:')} {listed(names, 20)}.")
        if action == "leave-out":
            left_out.update(dict.fromkeys(names, reason))
            return shapes.without(rows)
        return shapes.mirror(rows) if action == "mirror" else fill_missing(shapes)


@dataclass(frozen=True)
class Fitting:
    """The choices of `fit`."""

    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="pca (the default), qmaf, rmaf or weighted. Repeat it to compare methods."
        ),
    ] = None
    modes: Annotated[int | None, Option("--modes", "--n-modes", help="How many modes to keep.")] = None
    variance: Annotated[float | None, Option(help="Or the share of variance to keep, such as 0.98.")] = None
    subspace: Annotated[str | None, Option(help="MAF: how many components to search, or full.")] = None
    cyclic: Annotated[bool, Option("--cyclic", help="R-MAF: the last shape leads to the first.")] = False
    order: Annotated[
        str | None, Option(metavar="COLUMN", help="R-MAF: the column to sort by. Default: file order.")
    ] = None
    series: Annotated[
        str | None, Option(metavar="COLUMN", help="R-MAF: the column that tells series apart.")
    ] = None
    noise: Annotated[str | None, Option(help="Weighted: estimate it from repeats or residuals.")] = None
    keep_size: Annotated[bool, Option("--keep-size", help="Model size along with shape.")] = False
    tangent: Annotated[str, Option(help="The tangent projection: partial or full.")] = "partial"
    allow_mirrored: Annotated[bool, Option("--allow-mirrored", help="Keep mirror images as they are.")] = (
        False
    )

    @property
    def methods(self) -> list[str]:
        """Each method once, however it was spelt: "Q-MAF", or "pca,qmaf"."""
        names = ",".join(self.method or ()).casefold().replace("-", "").replace(",", " ").split()
        return list(dict.fromkeys(names)) or ["pca"]

    def options(self, method: str) -> dict[str, Any]:
        """The keyword arguments of `fit`."""
        plain = ("variance", "cyclic", "order", "series", "noise", "keep_size", "tangent", "allow_mirrored")
        subspace = int(self.subspace) if self.subspace and self.subspace.isdecimal() else self.subspace
        chosen = {"method": method, "n_modes": self.modes, "subspace": subspace}
        return chosen | {name: getattr(self, name) for name in plain}
