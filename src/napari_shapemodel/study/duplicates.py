"""Images of a study that show the same exposure."""

from contextlib import suppress

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.fingerprint import duplicate_pairs, fingerprint
from napari_shapemodel.io.radiograph import read_radiograph
from napari_shapemodel.study.catalogue import Catalogue
from napari_shapemodel.study.records import HINTS


def find_duplicates(catalogue: Catalogue) -> list[tuple[int, int]]:
    """The positions of each pair. What has been decoded is saved with the next edit."""
    ledger, images = catalogue.ledger, catalogue.images
    known, changes = ledger.content(HINTS).get("fingerprints", {}), []
    try:
        unseen = [at for at, key in enumerate(images.keys) if key not in known]
        for at in track(unseen, "Looking for duplicate images"):
            with suppress(InputError):  # reported when the image is shown
                images.follow([at])
                images.require_unreplaced([at])
                found = fingerprint(read_radiograph(images.paths[at]).pixels)
                changes.append(ledger.change(HINTS, "fingerprints", images.keys[at], found))
    finally:
        ledger.defer(changes)
    return known_duplicates(catalogue)


def known_duplicates(catalogue: Catalogue) -> list[tuple[int, int]]:
    """The pairs among the images that `find_duplicates` has seen."""
    known, keys = catalogue.ledger.content(HINTS).get("fingerprints", {}), catalogue.images.keys
    seen = [at for at, key in enumerate(keys) if key in known]
    pairs = duplicate_pairs([known[keys[at]] for at in seen]) if seen else []
    return [(seen[first], seen[second]) for first, second in pairs]
