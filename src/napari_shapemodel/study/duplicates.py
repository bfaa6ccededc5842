"""Images of a study that show the same exposure."""

from contextlib import suppress

from napari_shapemodel.base.errors import InputError, SaveError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.fingerprint import duplicate_pairs, fingerprint
from napari_shapemodel.io.radiograph import read_radiograph
from napari_shapemodel.study.catalogue import Catalogue

_DOCUMENT = "fingerprints.json"


def find_duplicates(catalogue: Catalogue) -> list[tuple[int, int]]:
    """The positions of each pair. An image is decoded only once, even if the search is cancelled."""
    ledger, known = catalogue.ledger, catalogue.ledger.content(_DOCUMENT).get("fingerprints", {})
    unseen = [
        (key, path) for key, path in zip(catalogue.keys, catalogue.paths, strict=True) if key not in known
    ]
    changes = []
    try:
        for key, path in track(unseen, "Looking for duplicate images"):
            with suppress(InputError):  # reported when the image is shown
                changes.append(
                    ledger.change(_DOCUMENT, "fingerprints", key, fingerprint(read_radiograph(path).pixels))
                )
    finally:
        if changes:
            with suppress(SaveError):
                ledger.commit(changes, checked=False)
    return known_duplicates(catalogue)


def known_duplicates(catalogue: Catalogue) -> list[tuple[int, int]]:
    """The pairs among the images that `find_duplicates` has seen."""
    known = catalogue.ledger.content(_DOCUMENT).get("fingerprints", {})
    seen = [at for at, key in enumerate(catalogue.keys) if key in known]
    pairs = duplicate_pairs([known[catalogue.keys[at]] for at in seen]) if seen else []
    return [(seen[first], seen[second]) for first, second in pairs]
