"""The chapters on tests of shape: ANOVA, groups, allometry, asymmetry and change over time."""

from dataclasses import replace
from typing import TypeVar

from napari_shapemodel.base.text import counted
from napari_shapemodel.figures.effects import effects_figure
from napari_shapemodel.figures.groups import allometry_figure, asymmetry_figure, change_figure, groups_figure
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.stats.allometry import Allometry
from napari_shapemodel.stats.asymmetry import Asymmetry
from napari_shapemodel.stats.change import Change
from napari_shapemodel.stats.groups import GroupComparison
from napari_shapemodel.stats.procrustes_anova import Anova

_GOODALL = "Goodall C (1991). Procrustes methods in the statistical analysis of shape."
_FREEDMAN = "Freedman D, Lane D (1983). A nonstochastic interpretation of reported significance levels."
_KLINGENBERG = "Klingenberg, Barluenga and Meyer (2002). Evolution 56:1909."
_MOST_EFFECTS = 4
_Result = TypeVar("_Result", Anova, Change)


def anova_chapter(result: Anova) -> Chapter:
    chapter = _tested("Tests of shape", _unnamed(result).summary, result)
    if effects := list(result.effects.values())[:_MOST_EFFECTS]:
        caption = "Each variable's group means, or the two ends of its trend, adjusted for the others."
        chapter.plates.append(Plate("effects", effects_figure(effects), caption))
    return chapter


def groups_chapter(result: GroupComparison) -> Chapter:
    chapter = _tested("Groups", replace(result, anova=_unnamed(result.anova)).summary, result.anova)
    caption = (
        "Each shape's distance from its fitted one, with the group's mean, and the adjusted mean shapes."
    )
    chapter.plates.append(Plate("groups", groups_figure(result), caption))
    chapter.tables += [
        Table("Each group's Procrustes variance about its fitted shapes.", result.groups),
        Table("The pairs. The effect size is the distance over the pooled spread.", result.table),
    ]
    chapter.methods.append(
        "Groups were compared in pairs, in their adjusted means and in their shapes' distances from the "
        "fitted ones, with Holm's correction."
    )
    return chapter


def allometry_chapter(result: Allometry) -> Chapter:
    chapter = _tested("Allometry", replace(result, anova=_unnamed(result.anova)).summary, result.anova)
    caption = "Each specimen's shape along the common slope, and the fitted shapes at the two ends."
    chapter.plates.append(Plate("allometry", allometry_figure(result), caption))
    within = f" within the groups of {result.by}" if result.by else ""
    chapter.methods.append(
        f"Shape was regressed on {result.effect.name}{within}, and shown as regression scores."
    )
    return chapter


def asymmetry_chapter(result: Asymmetry) -> Chapter:
    chapter = _tested("Asymmetry", replace(result, anova=_unnamed(result.anova)).summary, result.anova)
    caption = "Each subject's asymmetry, whole and less the mean asymmetry, and the sides' mean shapes."
    chapter.plates.append(Plate("asymmetry", asymmetry_figure(result), caption))
    what = "each structure and its relabelled reflection" if result.within_structure else "the two sides"
    chapter.methods.append(
        f"Asymmetry between {what} was split into directional and fluctuating parts, with the subject as a "
        "random effect (Klingenberg, Barluenga and Meyer 2002)."
    )
    chapter.references.append(_KLINGENBERG)
    return chapter


def change_chapter(result: Change) -> Chapter:
    caption = (
        "Each structure's change in the mean direction of change, with the mean slopes in bold, and the mean "
        "shape after the median follow-up."
    )
    return Chapter(
        "Change over time",
        [_unnamed(result).summary + _left_out(result)],
        [Plate("change", change_figure(result), caption)],
        [
            Table("The mean slope: its Procrustes distance a unit of time, and its test.", result.groups),
        ],
        [
            f"Each subject's tangent coordinates were regressed on {result.time}, and the slopes were "
            "averaged with equal weights.",
            _p_values(result.permutations),
        ],
        [_FREEDMAN],
    )


def _tested(title: str, summary: str, anova: Anova) -> Chapter:
    sums = "sequential (type I)" if anova.sums == "sequential" else "type II"
    return Chapter(
        title,
        [summary + _left_out(anova)],
        tables=[Table(f"Procrustes ANOVA, with {sums} sums of squares.", anova.table)],
        methods=[
            f"Shape was tested by Procrustes ANOVA (Goodall 1991) with {sums} sums of squares, in which "
            "subjects weighed equally.",
            _p_values(anova.permutations),
        ],
        references=[_GOODALL, _FREEDMAN],
    )


def _p_values(permutations: int) -> str:
    return (
        f"p-values came from a studentised statistic under {permutations:,} changes of sign, or "
        "permutations, of the subjects' residuals (Freedman and Lane 1983)."
    )


def _unnamed(result: _Result) -> _Result:
    """A report counts the specimens that were left out, and does not name them."""
    return replace(result, left_out=(), estimated=())


def _left_out(result: Anova | Change) -> str:
    reasons = {"lack of a value, a side or a visit": result.left_out, "estimated points": result.estimated}
    return "".join(
        f" Left out for {why}: {counted(len(ids), 'specimen')}." for why, ids in reasons.items() if ids
    )
