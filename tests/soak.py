"""Edit a scene at random, and hold it to a fresh load and to a Blender without Tether.

Run a full soak with: python3 tools/run.py tests/soak.py SEED EDITS
"""

import sys
import tempfile
import traceback
from contextlib import contextmanager

import bpy
import numpy as np
import tether
from scenes import assert_near, shown
from soak_edits import Soak, all_constraints, owners
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.graph.relations import ancestors_of
from tether.addon.engine.helpers.carriers import carriers_of
from tether.addon.engine.solver.solver import Solver

EDITS_PER_SCENE = 500
EDITS_PER_LOOK = 20


def poses():
    """What is shown of every object and bone that is not hidden."""
    return np.array([shown(owner) for owner in owners() if not owner.id_data.hide_viewport]).reshape(-1, 4, 4)


@contextmanager
def plain_route():
    Solver.is_plain = True
    try:
        yield
    finally:
        Solver.is_plain = False


def assert_same_poses(actual, expected):
    assert np.isfinite(actual).all()
    assert_near(actual, expected, 1e-3 * max(1, np.abs(expected).max(initial=0)))


def look(frame):
    """For each object and bone at a frame: its pose, and all else that the user has given it."""
    bpy.context.scene.frame_set(frame)
    seen = []
    for owner in owners():
        properties = {name: value for name, value in owner.items() if isinstance(value, float | int)}
        native = [(each.type, each.name, each.max_x) for each in owner.constraints if each not in carriers_of(owner)]
        seen.append((shown(owner), properties, native))
    return seen


def is_unconstrained(owner):
    ref = TransformRef.of(owner)
    return not any(carriers_of(each.owner) for each in (ref, *ancestors_of(ref)))


def looks_without_tether(seed, edits, folder):
    tether.unregister()
    try:
        editor = Soak(seed, folder, with_tether=False)
        return [editor.step() and step % EDITS_PER_LOOK == 0 and look(step % 17 + 1) for step in range(edits)]
    finally:
        tether.register()


def soak(seed, edits, folder):
    """Edit one scene. Return how many constraints it ends with, and how many unconstrained poses were compared."""
    plain_looks, editor, compared = looks_without_tether(seed, edits, folder), Soak(seed, folder), 0
    for step, plain_look in enumerate(plain_looks):
        editor.step()
        if plain_look:
            for owner, (pose, *data), (plain_pose, *plain_data) in zip(
                owners(), look(step % 17 + 1), plain_look, strict=True
            ):
                assert data == plain_data, f"{owner!r} after edit {step}"
                if is_unconstrained(owner) and not owner.id_data.hide_viewport:
                    assert np.allclose(pose, plain_pose, atol=1e-5), f"{owner!r} after edit {step}"
                    compared += 1
        elif editor.random.random() < 0.7:
            assert np.isfinite(poses()).all(), f"After edit {step}"

    def play():
        return np.concatenate([bpy.context.scene.frame_set(frame) or poses() for frame in (3, 17, 9)])

    before = play()
    editor.reload()
    assert_near(play(), before, 1e-5)
    return len(all_constraints()), compared


def main(first_seed, edits):
    """A failure ends only its own scene, whose seed then repeats it."""
    failures = 0
    for seed, done in enumerate(range(0, edits, EDITS_PER_SCENE), first_seed):
        with tempfile.TemporaryDirectory() as folder:
            try:
                left, compared = soak(seed, count := min(EDITS_PER_SCENE, edits - done), folder)
                print(f"Seed {seed}: {count} edits, {left} constraints left, {compared} poses as without Tether")
            except AssertionError:
                print(f"Seed {seed} failed:\n{traceback.format_exc()}")
                failures += 1
        sys.stdout.flush()
    return failures


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
