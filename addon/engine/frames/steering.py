"""What an object's drivable properties must be, for Blender to show it at another moment as Tether does.

Blender then plays its keys and parents again, but under the carrier of the present frame.
"""

from math import atan2, tau
from typing import Any, NamedTuple

import numpy as np
from mathutils import Euler, Matrix, Quaternion, Vector

from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_4, Floats
from ...maths.tolerances import LEAST_SIZE, SAME_VALUE
from ..graph.parenting import follows_channels, read_local_frame

Values = dict[str, Floats]  # By data path, in Blender's order.
_INVERSE = "matrix_parent_inverse"
_TURNS = {"QUATERNION": "delta_rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}  # The last has no delta.


def values_of(owner: Any) -> Values:
    """Read the properties that steer an object. Only a parent inverse can hold shear, and it needs a parent."""
    values = {owner.constraints[-1].path_from_id("influence"): np.ones(1)}
    if owner.parent:
        return values | {_INVERSE: np.array(owner.matrix_parent_inverse).T.ravel()}
    paths = "delta_location", _TURNS.get(owner.rotation_mode, "delta_rotation_euler"), "delta_scale"
    return values | {path: np.array(getattr(owner, path)) for path in paths}


class Stance(NamedTuple):
    """An object at one moment."""

    frame: Floats  # Of its channels.
    basis: Floats
    correction: Floats
    values: Values

    @classmethod
    def of(cls, ref: TransformRef, depsgraph: Any, correction: Floats) -> "Stance":
        evaluated = ref.object.evaluated_get(depsgraph)
        frame, basis = read_local_frame(ref, evaluated), np.array(evaluated.matrix_basis)
        return cls(frame, basis, correction.reshape(4, 4).T.astype(float), values_of(evaluated))


def steered(ref: TransformRef, then: Stance, now: Stance) -> Values:
    """Return the values that show an owner as it stood then, while its carrier holds the correction of now."""
    is_kept = _keeps_carrier(ref, now)
    change = np.linalg.pinv((now.correction if is_kept else IDENTITY_4) @ then.frame) @ then.correction @ then.frame
    influence, *paths = then.values
    if paths == [_INVERSE]:
        values = [(change.T @ then.values[_INVERSE].reshape(4, 4)).ravel()]
    else:
        values = _deltas(ref.object.rotation_mode, then.basis, change @ then.basis, *map(then.values.get, paths))
    return {influence: np.full(1, float(is_kept)), **dict(zip(paths, map(np.array, values), strict=True))}


def _keeps_carrier(ref: TransformRef, now: Stance) -> bool:
    """Native constraints would overrule the whole correction in the channels. And small deltas have no gimbal lock."""
    linear = now.correction[:3, :3]
    is_rigid = np.abs(linear.T @ linear - np.eye(3)).max() < SAME_VALUE
    return bool(not follows_channels(ref) or (is_rigid and not ref.object.parent))


def _deltas(mode: str, basis: Floats, wanted: Floats, *own: Any) -> list[Any]:
    (place, turn, size), (new_place, new_turn, new_size) = (
        Matrix(each.tolist()).decompose() for each in (basis, wanted)
    )
    growth = [new / old if abs(old) > LEAST_SIZE else 1 for old, new in zip(size, new_size, strict=True)]
    between = new_turn @ turn.inverted()
    return [
        own[0] + (new_place - place),
        _turned(mode, own[1], -between if between.w < 0 else between),
        own[2] * growth,
    ]


def _turned(mode: Any, own: Any, turn: Any) -> Any:
    """Return a rotation's values with a turn added, as near to its own as they can be."""
    if mode == "QUATERNION":
        return turn @ Quaternion(own)
    if mode != "AXIS_ANGLE":
        return (turn @ (angles := Euler(own, mode)).to_quaternion()).to_euler(mode, angles)
    w, *rest = turn @ Quaternion(own[1:], own[0])
    sine = Vector(rest).length * (-1 if np.dot(rest, own[1:]) < 0 else 1)
    angle = 2 * atan2(sine, w)
    return angle + tau * round((own[0] - angle) / tau), *(np.divide(rest, sine) if sine else own[1:])
