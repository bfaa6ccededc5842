"""The chapter for each kind of result."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.report import association, classification, groups, reliability, two_blocks
from napari_shapemodel.report.page import Chapter
from napari_shapemodel.stats.allometry import Allometry
from napari_shapemodel.stats.association import Association
from napari_shapemodel.stats.asymmetry import Asymmetry
from napari_shapemodel.stats.change import Change
from napari_shapemodel.stats.classification import Classification
from napari_shapemodel.stats.groups import GroupComparison
from napari_shapemodel.stats.partial_least_squares import TwoBlocks
from napari_shapemodel.stats.procrustes_anova import Anova
from napari_shapemodel.stats.reliability import Reliability


def findings_chapters(results: Iterable[object], radiograph: bool) -> list[Chapter]:
    """In the order of a paper. `radiograph` says whether a figure may show part of one."""
    makers: dict[type, Callable[[Any], Chapter]] = {
        Reliability: reliability.chapter,
        Anova: groups.anova_chapter,
        GroupComparison: groups.groups_chapter,
        Allometry: groups.allometry_chapter,
        Asymmetry: groups.asymmetry_chapter,
        Change: groups.change_chapter,
        TwoBlocks: two_blocks.chapter,
        Association: partial(association.chapter, radiograph=radiograph),
        Classification: partial(classification.chapter, radiograph=radiograph),
    }
    results = list(results)
    if unknown := [type(result).__name__ for result in results if type(result) not in makers]:
        raise InputError(f"A report cannot hold a {unknown[0]}; give results such as that of `anova`.")
    return [make(result) for kind, make in makers.items() for result in results if type(result) is kind]
