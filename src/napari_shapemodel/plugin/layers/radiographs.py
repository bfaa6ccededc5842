"""Radiographs read ahead of the user, and kept for a short while."""

from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from napari_shapemodel.io.radiograph import Radiograph, read_radiograph

_KEPT = 6
_READERS = ThreadPoolExecutor(max_workers=2, thread_name_prefix="radiographs")


class Radiographs:
    """The last few radiographs asked for. Use it from the interface thread."""

    def __init__(self) -> None:
        self._reads: OrderedDict[Path, Future[Radiograph]] = OrderedDict()

    def fetch(self, path: Path, ahead: Sequence[Path] = ()) -> Future[Radiograph]:
        """Start to read `path` and then those `ahead`, giving up reads that have not begun."""
        wanted = [path, *ahead[: _KEPT - 1]]
        for known, read in list(self._reads.items()):
            if read.cancel() or (read.done() and read.exception()):
                del self._reads[known]
        for each in wanted:
            if each not in self._reads:
                self._reads[each] = _READERS.submit(read_radiograph, each)
            self._reads.move_to_end(each)
        while len(self._reads) > _KEPT:
            self._reads.popitem(last=False)
        return self._reads[path]

    def clear(self) -> None:
        """Forget what was read, in case the files have changed."""
        self._reads.clear()
