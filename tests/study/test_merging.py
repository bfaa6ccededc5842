"""Any changes to a scheme on several copies give a valid scheme that forgets no landmark."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

import napari_shapemodel as sm
from napari_shapemodel.study.merging import replayed
from napari_shapemodel.study.protocol import EMPTY
from napari_shapemodel.study.records import SchemeChange

START = EMPTY.following(sm.Scheme(tuple("abcd"), edges=((2, 3),))).with_contour([0, 1], 3, closed=True)
EDITS = {
    "add": lambda old, at, n: old.with_point("efg"[n]),
    "rename": lambda old, at, n: old.with_name(at, "efg"[n]),
    "remove": lambda old, at, n: old.without([at]),
    "join": lambda old, at, n: old.with_contour(old.unjoined[:2], n, closed=False),
    "resample": lambda old, at, n: old.with_count(old.stretches[at % len(old.stretches)], n + 1),
    "anchor": lambda old, at, n: old.following(
        old.scheme.with_anchors([at, *(end for stretch in old.stretches for end in stretch.ends)])
    ),
    "reverse": lambda old, at, n: old.following(old.scheme.select(range(len(old.keys))[::-1])),
    "derive": lambda old, at, n: old.following(
        replace(old.scheme, kinds=(), derivations=(sm.Derivation(at, (n, n + 1)),))
    ),
}
turns = st.tuples(st.integers(0, 2), st.sampled_from([*EDITS, "sync"]), st.integers(0, 20), st.integers(0, 2))


def landmarks(protocol):
    return {key for key, traced in zip(protocol.keys, protocol.traced, strict=True) if not traced}


def test_a_change_that_arrives_before_the_one_it_builds_on_brings_its_points():
    added = START.with_point("e")
    renamed = added.with_name(len(START.keys), "f")
    assert replayed([SchemeChange(EMPTY, START), SchemeChange(added, renamed)]) == renamed


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.lists(turns, min_size=4, max_size=10))
def test_a_merge_keeps_or_remembers_every_landmark(history):
    changes, copies = [SchemeChange(EMPTY, START)], [START] * 3
    for copy, name, at, number in history:
        old = copies[copy]
        if name == "sync":
            copies[copy] = replayed(changes)
            continue
        try:
            copies[copy] = EDITS[name](old, at % len(old.keys), number)
        except (sm.InputError, ZeroDivisionError):  # not an edit that this scheme allows
            continue
        changes.append(SchemeChange(old, copies[copy]))
    merged = replayed(changes)
    ever_traced = {key for change in changes for key in set(change.after.keys) - landmarks(change.after)}
    clicked = {key for change in changes for key in landmarks(change.after)} - ever_traced
    removed = {key for change in changes for key in change.after.removed_keys}
    assert clicked <= {*merged.keys, *merged.removed_keys}
    if not any(name == "derive" for _, name, _, _ in history):
        assert clicked - removed <= set(merged.keys)
