"""Checking a MATLAB file before SciPy reads it, since an element of an unknown type crashes that reader.

A file of level 5 is a header and then elements, each a type, a length and data. A matrix is itself a run of
elements: its flags, dimensions and name, and then its numbers or its members.
"""

import struct
import zlib
from collections.abc import Iterator

_HEADER = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _LEAF_CLASSES = 5, range(4, 16)
_COMPLEX = 0x800


def unpacked_size(data: bytes, most: int) -> int:
    """The bytes that a file unpacks to, counted until they pass `most`. Damage raises a ValueError."""
    if 0 in data[:4]:  # level 4, which has no elements
        return len(data)
    order, size = "<" if data[_HEADER - 2 : _HEADER] == b"IM" else ">", 0
    for kind, content in _elements(memoryview(data)[_HEADER:], order):
        elements = [(kind, content)]
        if kind == _COMPRESSED:
            content = memoryview(zlib.decompressobj().decompress(content, most + 1))
        if (size := size + len(content)) > most:
            break
        for inner, matrix in _elements(content, order) if kind == _COMPRESSED else elements:
            if inner != _MATRIX:
                raise ValueError("a variable is no matrix")
            _check_matrix(matrix, order)
    return size


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 8 <= len(data):
        kind, length = struct.unpack_from(order + "II", data, at)
        if kind >> 16:  # up to four bytes share the tag
            kind, length, start, following = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        else:
            start, following = at + 8, at + 8 + length + (0 if kind == _COMPRESSED else -length % 8)
        if start + length > min(following, len(data)):
            raise ValueError("an element is cut short")
        yield kind, data[start : start + length]
        at = following


def _check_matrix(data: memoryview, order: str) -> None:
    if not data:
        return
    elements = list(_elements(data, order))
    flags, _ = struct.unpack(order + "II", elements[0][1])
    is_leaf = flags & 0xFF in _LEAF_CLASSES
    if is_leaf and len(elements) != 4 + 2 * (flags & 0xFF == _SPARSE) + bool(flags & _COMPLEX):
        raise ValueError("a matrix lacks its numbers")
    for kind, content in elements:
        if kind == _MATRIX and not is_leaf:
            _check_matrix(content, order)
        elif kind not in _PLAIN_TYPES:
            raise ValueError("an element is of no known type")
