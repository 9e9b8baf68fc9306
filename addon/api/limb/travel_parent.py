"""The Empty that Travel hangs a character from, and its keys."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...data import animation as shim
from ...data.stacks import TransformRef
from ...engine.graph.relations import ancestors_of
from ...engine.results.owner import solved
from ...maths.arrays import Floats
from ...maths.laps import Moves
from ...maths.tolerances import SAME_POSE
from ..arguments import check_editable
from ..bake.digests import curve_digest
from .carried import bones_skinning
from .changes import change, copy_parent, link_beside
from .clips import moves_itself
from .controls import free_name

MARK = "tether_travel"  # On the parent, where it stands at rest; on its action, the digest of the keys as made.


def parent_for(rig: Any, feet: list[TransformRef], path: Any, rollback: ExitStack) -> Any:
    """Return the Empty that carries the character: the one from before, or a new one."""
    above = [ref.object for ref in ancestors_of(TransformRef(rig))]
    parent = next((each for each in above if MARK in each), None)
    with solved(TransformRef(rig)):
        tops = _tops(rig, path)
        if parent is None:
            parent = link_beside(rollback, free_name(rig.name, "Travel", bpy.data.objects.keys()), None, rig)
            parent.empty_display_type = "PLAIN_AXES"
            parent.location = parent[MARK] = rig.matrix_world.translation[:]
            if tops[0].parent:
                copy_parent(tops[0], parent)
                parent.matrix_parent_inverse = tops[0].matrix_parent_inverse @ _hung(tops[0]).inverted_safe()
        check_editable(TransformRef(parent), is_posing=True)
        for top in (each for each in tops if parent not in (ref.object for ref in ancestors_of(TransformRef(each)))):
            check_editable(TransformRef(top), is_posing=True)
            inverse = Matrix.Translation(parent[MARK]).inverted() @ _hung(top)
            rollback.callback(setattr, top, "matrix_parent_inverse", top.matrix_parent_inverse.copy())
            kind = "ARMATURE" if top.parent_type == "ARMATURE" else "OBJECT"
            change(rollback, top, parent_type=kind, parent=parent, matrix_parent_inverse=inverse)
    return parent


def _hung(child: Any) -> Matrix:
    """Return the frame of an object's channels."""
    if child.parent and child.parent_type == "OBJECT":
        return Matrix(child.parent.matrix_world @ child.matrix_parent_inverse)
    return Matrix(child.matrix_world @ child.matrix_basis.inverted_safe()) if child.parent else Matrix()


def _tops(rig: Any, path: Any) -> list[Any]:
    """Return the objects from which all of a character hangs, the armature's first.

    The character is its skins, the targets of its IK, and the still Empties that hold nothing else.
    """
    scene: Any = bpy.context.scene
    parts = {rig, *(each for each in scene.objects if any(bone.object == rig for bone in bones_skinning(each)))}
    solvers = [each for bone in rig.pose.bones for each in bone.constraints if each.type == "IK"]
    parts |= {each for solver in solvers for each in (solver.target, solver.pole_target) if each and each != path}
    parts |= {child for each in parts for child in each.children_recursive}
    for holder in (ref.object for ref in ancestors_of(TransformRef(rig))):
        if holder.data or MARK in holder or moves_itself(TransformRef(holder)) or set(holder.children) - parts:
            break
        parts.add(holder)
    line = [rig, *(ref.object for ref in ancestors_of(TransformRef(rig)))]
    return sorted((each for each in parts if each.parent not in parts), key=lambda each: (each not in line, each.name))


def key_parent(parent: Any, times: Floats, moves: Moves) -> None:
    """Give the parent a new action. The last one is deleted, unless the user has edited it."""
    animation = parent.animation_data_create()
    if earlier := animation.action:
        is_untouched, animation.action = earlier.get(MARK) == _digest(earlier), None
        if is_untouched and not earlier.users:
            bpy.data.actions.remove(earlier)
        elif not earlier.users:
            earlier.use_fake_user = True
    action = animation.action = bpy.data.actions.new(parent.name)
    places = np.array([moves.shifts.real, moves.shifts.imag, moves.rises]) + np.reshape(parent[MARK], (3, 1))
    channels = {("location", axis): values for axis, values in enumerate(places)} | {("rotation_euler", 2): moves.turns}
    parent.rotation_mode, parent.rotation_euler = "XYZ", (0, 0, 0)
    for (name, index), values in channels.items():
        kept = _corners(times, values)
        curve = shim.new_curve(parent, name, index, "Object Transforms")
        curve.keyframe_points.add(len(kept))
        curve.keyframe_points.foreach_set("co", np.array([times, values], np.float32).T[kept].ravel())
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
        curve.update()
    action[MARK] = _digest(action)


def _corners(times: Floats, values: Floats) -> list[int]:
    """Return which values are needed for straight lines to give them all, so that a steady walk has two keys."""
    kept, pending = {0, len(times) - 1}, [(0, len(times) - 1)]
    for first, last in pending:
        misses = np.abs(values[first:last] - np.interp(times[first:last], times[[first, last]], values[[first, last]]))
        if misses.max() > SAME_POSE / 2:
            kept.add(worst := first + int(misses.argmax()))
            pending += [(first, worst), (worst, last)]
    return sorted(kept)


def _digest(action: Any) -> str:
    return " ".join(str(curve_digest(curve)) for curve in shim.all_curves(action))
