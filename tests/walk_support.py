"""A walker whose heel and toe roll without slipping, grounds with a formula, and the measures of a walk on its skin."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from ground_support import heights
from mathutils import Matrix
from scenes import armature, at_frame, empty, key, mesh, shown_vertices, skin
from tether.addon.data.animation import all_curves

LAP, STRIDE, DOWN = 26, 1.4, 0.6  # Frames, how far they take it along -Y, and the share of them that a foot is down.
SEGMENT, ANKLE, HEEL, TOE = 0.43, 0.08, 0.07, -0.2
SHOE = np.array([(x, y, z) for x in (-0.05, 0.05) for y in np.linspace(HEEL, TOE, 10) for z in (-ANKLE, -0.03)])
BIPED = {"L": (0.1, 0, 0), "R": (-0.1, 0, 0.5)}  # Each hip's X and Y, and the leg's phase.
QUADRUPED = {"L": (0.1, 0.5, 0), "R": (-0.1, 0.5, 0.5), "front.L": (0.1, -0.5, 0.5), "front.R": (-0.1, -0.5, 0)}
_REST = ANKLE + 2 * np.sqrt(SEGMENT**2 - 0.03**2)


def _ankle(phase):
    """Return the ankle's Y against its hip, its height, and the foot's pitch."""
    if phase > DOWN:
        share, lift, land = (phase - DOWN) / (1 - DOWN), _ankle(DOWN), _ankle(0)
        ground = STRIDE * (1 - DOWN)
        eased = lift + (land - lift - (ground, 0, 0)) * share**2 * (3 - 2 * share)
        return np.add(eased, (ground * share, 0.06 * np.sin(np.pi * share), 0))
    pitch = np.interp(phase, (0, 0.1, 0.38, DOWN), (-0.3, 0, 0, 0.8))
    pivot = complex(HEEL if pitch < 0 else TOE, -ANKLE)
    place = complex(STRIDE * phase - 0.3, ANKLE) + pivot * (1 - np.exp(1j * pitch))
    return np.array((place.real, place.imag, pitch))


def walker(legs=BIPED, *, has_ik=False):
    """Return a rig that walks on the spot for ever, and one mesh with `SHOE` for each leg."""
    bones, points, weights = {"Hips": ((0, 0, _REST), (0, 0, 1.2))}, [], {}
    for side, (x, y, _) in legs.items():
        joints = (x, y, _REST), (x, y - 0.03, (_REST + ANKLE) / 2), (x, y, ANKLE), (x, y + TOE, ANKLE)
        names = "Hips", f"Thigh.{side}", f"Shin.{side}", f"Foot.{side}"
        bones |= {name: (*ends, parent) for (parent, name), ends in zip(pairwise(names), pairwise(joints), strict=True)}
        bones |= {f"Control.{side}": joints[2:]} if has_ik else {}
        weights[names[-1]] = range(len(points), len(points) + len(SHOE))
        points += (SHOE + joints[2]).tolist()
    rig = armature(bones)
    skin(body := mesh("Body", points, [(0, 18, 38, 20)], parent=rig), rig, weights)
    for side in legs if has_ik else ():
        for name, kind in (("Shin", "IK"), ("Foot", "COPY_ROTATION")):
            constraint = rig.pose.bones[f"{name}.{side}"].constraints.new(kind)
            constraint.target, constraint.subtarget = rig, f"Control.{side}"
        shin = rig.pose.bones[f"Shin.{side}"]
        shin.constraints[0].chain_count, shin.use_ik_limit_x, shin.ik_min_x = 2, True, 0
    for frame in range(LAP + 1):
        hips = 0.895 - 0.02 * np.cos(4 * np.pi * (frame / LAP - 0.05))
        _key(rig, "Hips", frame, shift=(0, 0, hips - _REST))
        for side, (*_, ahead) in legs.items():
            y, z, pitch = _ankle((frame / LAP + ahead) % 1)
            swing, bend = np.arctan2(y, hips - z), np.arccos(np.hypot(y, hips - z) / 2 / SEGMENT)
            bend -= np.arcsin(0.03 / SEGMENT)
            turns = {"Thigh": swing - bend, "Shin": 2 * bend, "Foot": pitch - swing - bend}
            for name, angle in ({"Control": pitch} if has_ik else turns).items():
                _key(rig, f"{name}.{side}", frame, angle, (0, y, z - ANKLE) if has_ik else (0, 0, 0))
    for curve in all_curves(rig.animation_data.action):
        curve.modifiers.new("CYCLES")
    rig.animation_data.action.update_tag()
    return rig, body


def _key(rig, name, frame, angle=0, shift=(0, 0, 0)):
    bone = rig.pose.bones[name]
    rest = bone.bone.matrix_local.to_3x3().to_4x4()
    bone.matrix_basis = rest.inverted() @ Matrix.Translation(shift) @ Matrix.Rotation(angle, 4, "X") @ rest
    for channel in ("location", "rotation_quaternion"):
        bone.keyframe_insert(channel, frame=frame)


def carry(rig, share=1.0):
    """Move a rig at a share of its clip's speed, and return the parent that does so."""
    rig.parent = rig.parent or empty("Root")
    key(rig.parent, "location", {frame: (0, -share * STRIDE * frame / LAP, 0) for frame in (-500, 500)})
    for point in (each for curve in all_curves(rig.parent.animation_data.action) for each in curve.keyframe_points):
        point.interpolation = "LINEAR"
    return rig.parent


def strip(*outlines, name="Ground"):
    """Return one mesh of sheets, each of which runs through some pairs of a distance along -Y and a height."""
    points, faces = [], []
    for outline in outlines:
        faces += [(at, at + 2, at + 3, at + 1) for at in range(len(points), len(points) + 2 * len(outline) - 2, 2)]
        points += [(x, -along, height) for along, height in outline for x in (-2, 2)]
    return mesh(name, points, faces)


LEVEL = [(-20, 0), (30, 0)]
HILL = [
    (-20, 0),
    *((x + 0.5, np.tan(np.radians(20)) * 3 / np.pi * (1 - np.cos(x * np.pi / 3))) for x in np.arange(90) / 10),
]


def stairs(rises=(0.17,) * 6 + (0,) + (-0.17,) * 6, start=0.73):
    levels = pairwise(np.cumsum((0, *rises)))
    steps = [(start + 0.4 * at, level) for at, pair in enumerate(levels) for level in pair]
    return [(-20, 0), *steps, (30, steps[-1][1])]


class Take(NamedTuple):
    soles: np.ndarray  # By frame, leg and point.
    joints: np.ndarray  # By frame and leg: the hip, the knee and the ankle.

    @classmethod
    def of(cls, rig, body, frames, sides=BIPED, names=("Thigh", "Shin", "Foot")):
        bones = [rig.pose.bones[f"{name}.{side}"] for side in sides for name in names]
        joints, soles = zip(*((at_frame(at, *bones)[:, :3, 3], shown_vertices(body)) for at in frames), strict=True)
        return cls(*(np.reshape(each, (len(frames), len(sides), -1, 3)) for each in (soles, joints)))

    @property
    def hips(self):
        return self.joints[:, :, 0, 2].mean(axis=1)

    @property
    def knees(self):
        """How far each is bent, the right way."""
        thighs, shins = np.moveaxis(np.diff(self.joints, axis=2) @ (0, 1j, -1), 2, 0)
        return np.angle(shins / thighs)

    def gaps(self, ground):
        return (self.soles[..., 2] - heights(ground, self.soles).reshape(self.soles.shape[:3])).min(axis=2)

    def slide(self, flat):
        """Return how far the skin that touches in the plain clip goes, in the worst step."""
        worst = 0.0
        for own, plain in zip(self.soles.swapaxes(0, 1), flat.soles.swapaxes(0, 1), strict=True):
            gone = 0.0
            for moves, highest in zip(np.diff(own, axis=0), np.maximum(plain[1:], plain[:-1])[..., 2], strict=True):
                gone = gone + np.hypot(*moves[highest.argmin(), :2]) if highest.min() < 0.002 else 0.0
                worst = max(worst, gone)
        return worst


def assert_walks(take, flat, ground):
    """Hold a walk to its bounds, against the same clip on a flat floor."""
    gaps, lifts = take.gaps(ground), flat.soles[..., 2].min(axis=2)
    assert gaps.min() > -0.01, gaps.min()
    assert gaps[lifts < 0.005].max() < 0.02, gaps[lifts < 0.005].max()
    assert (gaps > lifts / 2 - 0.001).all()
    assert take.slide(flat) < 0.01, take.slide(flat)
    assert np.abs(np.diff(take.hips, 2)).max() < 0.03
    lengths, plain = (np.linalg.norm(np.diff(each.joints, axis=2), axis=3) for each in (take, flat))
    assert np.abs(lengths - plain).max() < 0.001, np.abs(lengths - plain).max()
    assert take.knees.min() > 0, take.knees.min()
    speed, own = (np.abs(np.diff(each.knees, axis=0)).max() for each in (take, flat))
    assert speed < max(2 * own, np.radians(35)), np.degrees([speed, own])
