"""Two Points, Three Points and Follow End on arrays of owners, to hold the kinds to. All maps are in rig space."""

from dataclasses import replace

import numpy as np
from tether.addon.maths.arrays import affine, invert, transform, turn

EYE = np.eye(3)


def dot(first, second):
    return (first * second).sum(axis=-1)


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def unit(vectors):
    return vectors / np.maximum(norm(vectors), 1e-30)[:, None]


def stored(step, name):
    return step.values[f"rest_{name}"].reshape(-1, 4, 4)


def partial_turns(rotations, shares):
    values, vectors = np.linalg.eig(rotations.astype(complex))
    return (vectors * (values ** shares[:, None])[:, None] @ np.linalg.inv(vectors)).real


def partial_maps(linears, shares):
    """Return shares of linear maps: their turn by slerp, and their stretch and mirror linearly."""
    left, _, right = np.linalg.svd(linears)
    turns = left @ right
    normals = np.linalg.eigh(turns + turns.swapaxes(1, 2))[1][:, :, 0] * (np.linalg.det(turns) < 0)[:, None]
    turns = turns - 2 * turn(turns, normals)[:, :, None] * normals[:, None]
    return partial_turns(turns, shares) @ (EYE + shares[:, None, None] * (turns.swapaxes(1, 2) @ linears - EYE))


class Piece:
    def solve(self, poses, step):
        at_rest, rest_frame = step.frames["at_rest"], stored(step, "frame")
        posed = self.rig_map(step, rest_frame @ invert(at_rest))
        change = at_rest @ invert(rest_frame) @ posed @ rest_frame @ invert(step.frames["local"])
        if step.to_space is not None:
            change = step.to_space @ change @ step.frames["space"]
        position, linear = transform(change, poses.position), change[:, :3, :3] @ poses.linear
        return replace(poses, position=position, linear=linear, counts_turns=np.zeros_like(poses.counts_turns))


class FollowEnd(Piece):
    def rig_map(self, step, to_rig):
        piece = to_rig @ step.frames["local"] @ invert(stored(step, "frame"))
        left, _, right = np.linalg.svd(piece[:, :3, :3])
        linear = piece[:, :3, :3] + step.influence[:, None, None] * (left @ right - piece[:, :3, :3])
        wrist = stored(step, "target")[:, :3, 3]
        return affine(linear, transform(piece, wrist) - turn(linear, wrist))


class ThreePoints(Piece):
    def rig_map(self, step, to_rig):
        names = ("target", "second_target", "third_target")
        rests = np.stack([stored(step, name)[:, :3, 3] for name in names], axis=1)
        points = np.stack([(to_rig @ step.frames[name])[:, :3, 3] for name in names], axis=1)
        linear = partial_maps(self.axes(points) @ np.linalg.inv(self.axes(rests)), step.influence)
        rest_center = rests.mean(axis=1)
        center = rest_center + step.influence[:, None] * (points.mean(axis=1) - rest_center)
        return affine(linear, center - turn(linear, rest_center))

    def axes(self, points):
        first, second = points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]
        return np.stack([first, second, unit(np.cross(first, second))], axis=2)


class TwoPoints(Piece):
    def rig_map(self, step, to_rig):
        longest = np.where(step.distance_max > 0, step.distance_max, np.inf)
        widest = np.where(step.volume_max > 0, step.volume_max, np.inf)
        primary, influence = "target" if step.primary == "FIRST" else "second_target", step.influence
        rest_start, length, rest_axes = self.limb(step, lambda name: stored(step, name), step.rest_orthographic)
        step.report((step.distance_min > longest) | (step.volume_min > widest), "MIN_ABOVE_MAX", "")
        orthographic = step.values["camera.orthographic"]
        start, distance, axes = self.limb(step, lambda name: to_rig @ step.frames[name], orthographic, rest_axes)

        reach = distance / length
        used = np.clip(reach - longest, 0, step.smoothing)
        stretch = np.minimum(reach, longest) + used - used**2 / np.maximum(2 * step.smoothing, 1e-30)
        stretch = np.maximum(stretch, np.maximum(step.distance_min, 0.001))
        start = start + (step.point_balance * (reach - stretch) * length)[:, None] * axes[:, :, 0]

        start, stretch = rest_start + influence[:, None] * (start - rest_start), 1 + influence * (stretch - 1)
        axes = partial_turns(axes @ rest_axes.swapaxes(1, 2), influence) @ rest_axes
        axes[:, :, 1:] += step.skew[:, None, None] * (rest_axes - axes)[:, :, 1:]
        is_round = step.volume_mode == "ROUND"
        narrowest = step.volume_min - (1 - influence) * np.maximum(step.volume_min - 1, 0)
        widest = widest + (1 - influence) * np.maximum(1 - widest, 0)
        width = np.minimum(np.maximum(stretch ** (step.volume * (-0.5 if is_round else -1)), narrowest), widest)
        linear = axes * np.column_stack([stretch, width, width**is_round])[:, None] @ rest_axes.swapaxes(1, 2)
        if step.transform_type != "TRANSLATE":
            change = (to_rig @ step.frames[primary] @ invert(stored(step, primary)))[:, :3, :3]
            change = partial_maps(change, influence)
            linear = change @ linear if step.transform_type == "TRANSFORM" else linear @ change
        return affine(linear, start - turn(linear, rest_start))

    def limb(self, step, frame, orthographic, rest_axes=None):
        """Return the limbs' starts, lengths and axes."""
        start, end = (frame(name)[:, :3, 3] for name in ("target", "second_target"))
        start, end = (start, end) if step.primary == "FIRST" else (end, start)
        depth = EYE["XYZ".index(step.depth_axis)]
        if step.flatten == "PROJECT":
            cameras = frame("camera")[:, :3]
            normals = np.cross(cameras[:, :, 0], cameras[:, :, 1])
            rays = np.where(orthographic[:, None], cameras[:, :, 2], end - cameras[:, :, 3])
            slides = dot(start - end, normals) / dot(rays, normals)
            step.report(~orthographic & (slides <= -1), "BEHIND_CAMERA", "")
            end = end + slides[:, None] * rays
        elif step.flatten == "IGNORE_3D":
            end = end + dot(start - end, depth)[:, None] * depth
        along = unit(end - start)
        if step.roll == "POLE":
            side = np.cross(np.cross(along, unit(frame("pole_target")[:, :3, 3] - start)), along)
        elif step.roll == "SWING" and rest_axes is not None:
            halfway = unit(along + rest_axes[:, :, 0])
            side = rest_axes[:, :, 1] - 2 * dot(rest_axes[:, :, 1], halfway)[:, None] * halfway
        else:
            side = np.cross(depth, along)
        if rest_axes is None and step.roll == "POLE":
            step.report(norm(side) < 1e-3, "POLE_IN_LINE", "")
        elif rest_axes is None and step.volume_mode == "FLAT":
            step.report(norm(side) < 1e-3, "ALONG_DEPTH_AXIS", "")
        return start, norm(end - start), np.stack([along, unit(side), np.cross(along, unit(side))], axis=2)
