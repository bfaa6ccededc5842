"""Several structures on one image, such as both hips: each is found once."""

from collections.abc import Mapping, Sequence
from itertools import permutations

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.finder.finder import Finder, Search
from napari_shapemodel.finder.proposal import Proposal
from napari_shapemodel.finder.pyramid import Pyramid
from napari_shapemodel.io.structures import side_of


def are_told_apart(structures: Sequence[str]) -> bool:
    """Whether a finder can say which is which. It knows one shape, so only their sides can tell."""
    sides = [side_of(name) for name in structures]
    return len(sides) < 2 or (all(sides) and len(set(sides)) == len(sides))


def sides_named(structures: Sequence[str], mirrored: bool | None = None) -> dict[str, bool | None]:
    """Whether each structure is mirrored: as given, or else if it is a left one. None if nothing says."""
    if isinstance(structures, str) or not all(structures) or not are_told_apart(structures):
        raise InputError(
            f"A finder tells structures apart only by their side, so it cannot seek {listed(structures)}; "
            'name a right and a left one, as in ["right hip", "left hip"].'
        )
    if mirrored is not None:
        if len(structures) > 1:
            raise InputError("The structures' names give their sides; do not say which images are mirrored.")
        return dict.fromkeys(structures, bool(mirrored))
    return {name: side == "left" if (side := side_of(name)) else None for name in structures}


def find_each(finder: Finder, pyramid: Pyramid, sides: Mapping[str, bool | None]) -> list[Proposal]:
    """A proposal for each structure, in order. A bone that two would take goes to the better fit."""
    searches = {name: Search(finder, pyramid, side) for name, side in sides.items()}
    for search in searches.values():
        search.propose()  # shared by all the orders below
    outcomes = []
    for order in permutations(searches):
        found: dict[str, Proposal] = {}
        for name in order:
            taken = [other.points for other in found.values() if not other.absent]
            found[name] = searches[name].avoiding(taken).propose()
        outcomes.append([found[name] for name in sides])
    return min(outcomes, key=lambda outcome: sum(proposal.doubt for proposal in outcome))
