"""Keeping the names of specimens, subjects and images out of a report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeVar

from pandas import DataFrame, Series

from napari_shapemodel.report.page import Chapter, without_folders
from napari_shapemodel.shapes.pseudonyms import SPECIMEN, SUBJECT, Pseudonyms
from napari_shapemodel.workflow.dataset import Dataset

_Key = TypeVar("_Key")


class Disguise:
    """A `dataset` under neutral numbers, and their key. Those of its specimens are the rows of its scores."""

    def __init__(self, original: Dataset) -> None:
        self.pseudonyms = pseudonyms = Pseudonyms.by_row(original.shapes.ids)
        everything = pseudonyms.renamed(original.everything, original.settings.subject)
        others = None if original.other_repeats is None else pseudonyms.renamed(original.other_repeats)
        absent = pseudonyms.of(SPECIMEN, original.absent)
        paths = [
            *filter(None, original.everything.images),
            *map(PurePath, (name for _, name in pseudonyms.key)),
        ]
        self._parts = {part for path in set(paths) for part in (path.name, path.stem)}
        self._parts |= {part for path in set(paths) if not path.is_absolute() for part in path.parts}
        self.dataset = replace(
            original,
            everything=everything,
            other_repeats=others,
            absent=self._reasons(absent, original.absent.values()),
            excluded=self._reasons(original.excluded, original.excluded.values()),
            unfinished=self._reasons(original.unfinished, original.unfinished.values()),
            notes=tuple(self.scrubbed(original.notes)),
        )

    def scrubbed(self, texts: Sequence[str]) -> list[str]:
        """Sentences that may name specimens or files, without those names."""
        distinct = list(set(texts))
        clean = self.pseudonyms.scrubbed(distinct, self._parts) if distinct else []
        swaps = dict(zip(distinct, map(without_folders, clean), strict=True))
        return [swaps[text] for text in texts]

    def chapter(self, chapter: Chapter) -> Chapter:
        """A chapter that was made from the original data, in the same disguise."""
        tables = [
            table._replace(columns=table.columns.apply(self._column))
            if isinstance(table.columns, DataFrame) and len(table.columns)
            else table
            for table in chapter.tables
        ]
        return replace(chapter, paragraphs=self.scrubbed(chapter.paragraphs), tables=tables)

    def _column(self, values: "Series[Any]") -> "Series[Any]":
        if values.name not in (SPECIMEN, SUBJECT):
            return values
        key = self.pseudonyms.key
        return values.map(lambda name: key.get((str(values.name), name)) or key.get((SPECIMEN, name), "…"))

    def _reasons(self, keys: Iterable[_Key], reasons: Iterable[str]) -> dict[_Key, str]:
        return dict(zip(keys, self.scrubbed(list(reasons)), strict=True))
