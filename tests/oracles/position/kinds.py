"""Keep in Volume, Keep on Shape, Orbit and Hold Position."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

import numpy as np
from oracles.rotation_maths import from_euler, from_vectors, to_vectors
from oracles.steps import Poses, Step
from tether.addon.kinds.core import common
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.maths.arrays import IDENTITY_3, Floats, Mask, Points, cross, dot, norm, turn, unit
from tether.addon.maths.tolerances import CLOSE_ENOUGH, LEAST_RATIO, NOISE, NUDGE, TINY

from . import soft
from .arcs import Arc, Sector, circle
from .clearance import Body, Clearance, Field
from .fields import Filled, area_field, volume_field
from .fills import FilledCurve
from .meshes import ClosedMesh, Curve, Mesh, Surface
from .nearest import OBLIQUE
from .normals import side_contact, smooth_normals
from .placement import Placement
from .regions import Clear, Inside, Offset, Outside, inset, own_placement, shifted
from .shape import Everywhere, Shape, Volume
from .shapes import Disc, Line, Plane, Rectangle
from .tracks import ride_along, turns_onto
from .volumes import Box, Capsule, ConvexVolume, Cylinder, Sphere, clamp_to_balls
from .walls import Wall, gradient, straight_wall

_POLISH_STEPS = 20
# Nearest points on meshes are single precision, so slopes are measured over this share of the band.
_POLISH_REACH = 1e-2
_POLISH_SHARES = (1, 0.5, 0.1)


class PositionConstraint:
    """Write `constrain`, and `distance_to_limit` for soft limits. Influence and dragging follow from those.

    Positions are (N, 3) arrays in the stack's space, with a row for each owner. Never write into them.
    """

    @abstractmethod
    def constrain(self, positions: Points, step: Step) -> Points:
        """Return the nearest legal positions."""

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        """Return the room left: positive where legal, negative past the limit, inf where there is none."""
        return np.full(len(positions), np.inf)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        """Return the limits that are eased apart. By default there is one, across the slope of the room."""
        room = self.distance_to_limit(positions, step)
        limited = np.isfinite(room)
        if not limited.any():
            return []
        reach = NUDGE * (1 + norm(positions))
        normal = -unit(gradient(lambda probes: self.distance_to_limit(probes, step), positions, reach), np.zeros(3))
        # Where a band's width inwards has less room than that, the middle of the region lies halfway between.
        band = step.limit_distance
        inner = self.distance_to_limit(positions + normal * np.where(limited, room - band, 0)[:, None], step)
        return [straight_wall(room, np.maximum((band + inner) / 2, 0), normal)]

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        """Return the places on the step's shape under or nearest to rays, or None if it holds owners to no shape.

        Of several such places, the one nearest to `near` wins.
        """
        return None

    def soft_walls(self, positions: Points, step: Step) -> list[tuple[Wall, Floats]]:
        if not (power := soft.POWERS.get(step.limit_behaviour)):
            return []
        bands = [(wall, _band(wall, step)) for wall in self.walls(positions, step)]
        return [
            (wall, soft.ease(np.minimum(wall.room, band), band, step.limit_strength, power)) for wall, band in bands
        ]

    def solve(self, poses: Poses, step: Step) -> Poses:
        shown = self._shown(poses.position, step)
        return poses if shown is poses.position else replace(poses, position=shown)

    def room(self, poses: Poses, step: Step) -> Floats:
        return self.distance_to_limit(poses.position, step)

    def unsolve(self, poses: Poses, step: Step) -> Poses:
        """Return the nearest inputs that show these poses. For a hard stop at full influence, the poses themselves."""
        shown, power = poses.position, soft.POWERS.get(step.limit_behaviour)
        partial = acting(step) & (step.influence < 1)
        if not (power or partial.any()):
            return poses
        inputs = self._uneased(shown, step, power) if power else shown
        if partial.any():
            lever = step.influence / np.where(partial, 1 - step.influence, np.inf)
            unblended = shown + (shown - self.constrain(shown, step)) * lever[:, None]
            inputs = np.where(partial[:, None], unblended, inputs)
        if power:
            inputs = self._polished(inputs, shown, step)
        return replace(poses, position=np.where(acting(step)[:, None], inputs, shown))

    def _shown(self, positions: Points, step: Step) -> Points:
        held = self.constrain(positions, step)
        if power := soft.POWERS.get(step.limit_behaviour):
            eased = held
            for wall in self.walls(positions, step):
                room = soft.ease(wall.room, _band(wall, step), step.limit_strength, power)
                eased = wall.slide(eased, _gain(wall, room))
            if eased is not held:  # In a sharp corner, the way back from one wall may lead through another.
                held = np.where((eased != held).any(axis=1)[:, None], self.constrain(eased, step), held)
        if held is positions or step.influence.min() >= 1:
            return held
        influence = step.influence[:, None]
        return np.where(influence >= 1, held, positions + (held - positions) * influence)

    def _uneased(self, shown: Points, step: Step, power: int) -> Points:
        """Slide up to each wall, then go on past it along its normal there."""
        inputs, overshoots = shown, []
        for wall in self.walls(shown, step):
            room = soft.unease(wall.room, _band(wall, step), step.limit_strength, power)
            inputs = wall.slide(inputs, _gain(wall, room))
            overshoots.append(np.where(room == wall.room, 0, np.maximum(-room, 0)))
        for wall, overshoot in zip(self.walls(inputs, step), overshoots, strict=True):
            inputs = inputs + wall.normal * overshoot[:, None]
        return inputs

    def _polished(self, inputs: Points, shown: Points, step: Step) -> Points:
        """Fix by Newton's method what `_uneased` leaves: walls that act on each other, and partial influence."""
        errors = self._shown(inputs, step) - shown
        reach = _POLISH_REACH * step.limit_distance[:, None] + CLOSE_ENOUGH
        pending = acting(step)
        for _ in range(_POLISH_STEPS):
            pending = pending & (norm(errors) > CLOSE_ENOUGH)
            if not pending.any():
                break
            moves = [self._shown(inputs + axis * reach, step) - shown - errors for axis in IDENTITY_3]
            slopes = np.nan_to_num(np.stack(moves, axis=2) / reach[:, None])
            change = turn(np.linalg.pinv(slopes, 1e-5), errors)
            stuck = pending
            for share in _POLISH_SHARES:
                tried = inputs - share * change
                tried_errors = self._shown(tried, step) - shown
                better = (stuck & (norm(tried_errors) < 0.99 * norm(errors)))[:, None]
                inputs, errors = np.where(better, tried, inputs), np.where(better, tried_errors, errors)
                stuck = stuck & ~better[:, 0]
            pending = pending & ~stuck
        return inputs


def acting(step: Step) -> Mask:
    """Return the rows on which a step has any effect."""
    return step.solvable() & (step.influence > 0)


def _band(wall: Wall, step: Step) -> Floats:
    band: Floats = np.minimum(step.limit_distance, wall.depth)
    return band


def _gain(wall: Wall, room: Floats) -> Floats:
    """Return how far legal points slide to get from the wall's room to this one."""
    same = room == wall.room  # Infinite rooms too, which cannot be subtracted.
    return np.maximum(np.where(same, 0, room), 0) - np.maximum(np.where(same, 0, wall.room), 0)


# Each takes a placement, then the type's other settings by name.
_PRIMITIVES: dict[str, Callable[..., Shape]] = {
    "SPHERE": Sphere,
    "BOX": Box,
    "CYLINDER": Cylinder,
    "CAPSULE": Capsule,
    "PLANE": Plane,
    "RECTANGLE": Rectangle,
    "LINE": Line,
    "CIRCLE": circle,
    "DISC": Disc,
    "ARC": Arc,
    "SECTOR": Sector,
}


def shape_of(step: Step) -> Shape:
    """Return the step's geometry. A primitive is built once for as long as its settings and frames stay."""
    name = step.menus["geometry.type"]
    if name not in _PRIMITIVES:
        return _evaluated(step, name)
    inputs = step.frames.get("geometry"), step.frames.get("space"), *step.values.values()
    return step.kept(name, lambda: _primitive(step, name), *inputs)


def is_filled(menus: Mapping[str, str]) -> bool:
    """Tell whether a shape is a flat area within an outline."""
    name = menus.get("geometry.type")
    return name in ("RECTANGLE", "DISC", "SECTOR") or (name == "CURVE" and menus.get("curve_part") == "AREA")


def is_flat(menus: Mapping[str, str]) -> bool:
    """Tell whether a shape lies in its own XY plane."""
    return menus.get("geometry.type") in ("PLANE", "CIRCLE", "ARC") or is_filled(menus)


def volume_of(step: Step) -> Volume:
    """Return the geometry of a step that takes only volumes."""
    return cast(Volume, shape_of(step))


def _evaluated(step: Step, name: str) -> Shape:
    """Return the step's curve or mesh. One that cannot serve is reported, and a stand-in limits nothing."""
    surface: Surface = step.surface
    count, is_volume = len(step.active), set(step.kind.geometry_types) <= set(common.VOLUMES)
    placement = _placement(step, np.broadcast_to(surface.center, (count, 3)), np.zeros(3))
    if surface.is_hidden_by_bevel:
        problem = "BEVELLED_CURVE", ""
    elif not len(surface.elements):
        problem = "EMPTY_GEOMETRY", ""
    elif is_volume and not surface.is_closed:
        problem = "OPEN_MESH", ""
    else:
        return (ClosedMesh if is_volume else Curve if name == "CURVE" else Mesh)(placement, surface)
    if all(fault.code != problem[0] for fault in step.faults):
        step.report(True, *problem)
    return Everywhere(placement)


def _primitive(step: Step, name: str) -> Shape:
    sizes = {setting: step.values[f"geometry.{setting}"] for setting in common.GEOMETRY_SETTINGS[name]}
    return _PRIMITIVES[name](_placement(step, sizes.pop("center"), sizes.pop("rotation")), **sizes)


def _placement(step: Step, center: Points, rotation: Points) -> Placement:
    turned = from_euler(rotation, np.full(len(center), EULER_ORDERS.index("XYZ"))) if rotation.any() else None
    frame = step.frames.get("geometry")
    if frame is None:
        return Placement(np.repeat(IDENTITY_3[None], len(center), axis=0) if turned is None else turned, center)
    if step.to_space is not None:
        frame = step.to_space @ frame
    linear, origin = frame[:, :3, :3], frame[:, :3, 3]
    if center.any():
        origin = origin + turn(linear, center)
    return Placement(linear if turned is None else linear @ turned, origin)


def place_under_ray(origins: Points, directions: Points, near: Points, step: Step) -> Points:
    """Return the places on the step's shape, or on its volume's surface, under or nearest to rays."""
    return shape_of(step).under_ray(origins, unit(directions, IDENTITY_3[2]), near)


def onto_shape(positions: Points, shape: Shape) -> Points:
    """Return the nearest points on a shape. Positions that only rounding parts from it stay as they are."""
    nearest = shape.nearest(positions)
    return np.where((norm(nearest - positions) <= LEAST_RATIO * norm(positions))[:, None], positions, nearest)


_FORMS = {"BONE": "BONE", "BOUNDS": "BOX"}
_ORIGIN = np.zeros((1, 3))

FieldOfRow = Callable[[int], Field]


def body_of(step: Step, row: int) -> Body:
    """Return what is tested of one owner, as it was turned when it last reached the step."""
    own = step.measured["extent"][row] if "extent" in step.measured else None
    if own is None or not len(own):
        return Body(_ORIGIN, IDENTITY_3)
    return Body(
        own, IDENTITY_3 if step.owner_linear is None else step.owner_linear[row], _FORMS.get(step.extent, "POINTS")
    )


def clearances(step: Step, rows: Mask, field_of: FieldOfRow) -> dict[int, Clearance]:
    return {
        row: Clearance(body_of(step, row), field_of(row), float(step.margin[row]))
        for row in np.flatnonzero(rows).tolist()
    }


def turned_clear(poses: Poses, step: Step, field_of: FieldOfRow) -> Poses:
    """Return the poses swung about their origins until they are clear, with soft limits and influence."""
    if step.extent == "ORIGIN":
        step.report(True, "NOTHING_TO_TURN", "")
        return poses
    step.owner_linear = poses.linear
    turns, misfits = np.zeros_like(poses.position), np.zeros(len(poses.position), dtype=bool)
    for row, clearance in clearances(step, acting(step), field_of).items():
        origin = poses.position[row]
        turns[row], overlap = _eased_swing(clearance, origin, step, row)
        if step.extent == "BONE":
            overlap = max(overlap, clearance.margin - float(clearance.limit.measure(origin[None])[0].min()))
        misfits[row] = not clearance.is_slight(overlap, origin)
    step.warn(misfits, "CANNOT_FIT", "")
    return turned(poses, turns * step.influence[:, None])


def room_to_turn(positions: Floats, step: Step, field_of: FieldOfRow) -> Floats:
    """Return the least room of the points that a turn can move."""
    rooms = np.full(len(positions), np.inf)
    for row, clearance in clearances(step, step.active, field_of).items():
        rooms[row] = clearance.room(positions[row], swings=True)[0]
    return rooms


def turned(poses: Poses, turns: Floats) -> Poses:
    """Return the poses turned about their origins by rotation vectors."""
    rows = turns.any(axis=1)
    if not rows.any():
        return poses
    linear = np.where(rows[:, None, None], from_vectors(turns) @ poses.linear, poses.linear)
    return replace(poses, linear=linear, counts_turns=poses.counts_turns & ~rows)


def _eased_swing(clearance: Clearance, origin: Floats, step: Step, row: int) -> tuple[Floats, float]:
    """A soft limit is a margin that widens by the room which the input would be left with."""
    extra = 0.0
    if power := soft.POWERS.get(step.limit_behaviour):
        room, band = clearance.room(origin, swings=True)[0], step.limit_distance[row]
        if room >= band:
            return np.zeros(3), 0.0
        extra = float(soft.ease(np.array([room]), band, step.limit_strength[row], power)[0])
    move = clearance.swing(origin, extra)
    if not (extra and move.overlap):
        return np.array(move.vector), move.overlap
    # The limit itself may still be met where the band cannot.
    first = from_vectors(np.array([move.vector]))
    rest = Clearance(
        replace(clearance.body, linear=first[0] @ clearance.body.linear), clearance.limit, clearance.margin
    )
    move = rest.swing(origin)
    return to_vectors(from_vectors(np.array([move.vector])) @ first)[0], move.overlap


_COLUMNS = {
    prefix + name: (index, sign) for index, name in enumerate("XYZ") for prefix, sign in (("", 1), ("NEG_", -1))
}


def aligned(poses: Poses, inputs: Points, shape: Shape, step: Step) -> Poses:
    """Return poses that stand on a shape turned to it. They came from `inputs`."""
    name, shares = step.align_axis, step.align * step.influence
    if isinstance(shape, Arc | Curve) and not isinstance(shape, FilledCurve):
        axes = _axes(poses, name)
        turns = to_vectors(turns_onto(ride_along(shape, poses.position), axes))
        return turned(poses, turns * (shares * axes.any(axis=1) * (norm(turns) > LEAST_RATIO))[:, None])
    if isinstance(shape, Line):
        directions = turn(shape.placement.linear, shape.end - shape.start)
    elif isinstance(shape, Mesh) and not isinstance(shape, FilledCurve):
        directions = smooth_normals(shape, inputs) if shape.surface.has_faces else np.zeros_like(inputs)
    elif isinstance(shape, Volume):  # Seen from outside, a box's normal turns smoothly round its edges.
        directions = shape.contact(inputs).normal
    else:
        directions = shape.placement.normals[:, 2]
    return facing(poses, name, directions, shares)


def facing(poses: Poses, name: str, directions: Points, shares: Floats) -> Poses:
    """Return the poses with the named axis turned these shares of the shortest way to some directions."""
    axes, wanted = _axes(poses, name), unit(directions, np.zeros(3))
    normal = cross(axes, wanted)
    angle = np.arctan2(norm(normal), dot(axes, wanted)) * shares
    turns = (angle > LEAST_RATIO) & (norm(directions) > LEAST_RATIO) & axes.any(axis=1)
    # Facing away, every way round is as short, so the owner turns about its own up axis.
    up = poses.linear[:, :, 1 if name.endswith("Z") else 2]
    up = unit(cross(cross(axes, up), axes), unit(cross(axes, OBLIQUE), IDENTITY_3[2]))
    hinges = np.where(norm(normal)[:, None] > NOISE, unit(normal, up), up)
    return turned(poses, np.where(turns[:, None], hinges * angle[:, None], 0))


def _axes(poses: Poses, name: str) -> Points:
    index, sign = _COLUMNS[name]
    return unit(poses.linear[:, :, index], np.zeros(3)) * sign


class ContactConstraint(PositionConstraint):
    """A limit with an inside takes a margin and an extent; one that is a surface, an offset and alignment."""

    @abstractmethod
    def has_inside(self, menus: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def has_surface(self, menus: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def region_of(self, step: Step) -> Shape:
        """Return where the origins may be, when they are moved."""

    @abstractmethod
    def field_of(self, step: Step, row: int) -> Field:
        """Return the inside of one row's limit."""

    def geometry_of(self, step: Step) -> Shape:
        return shape_of(step)

    def swings(self, step: Step) -> bool:
        """Tell whether the step turns its owners, and leaves their origins alone."""
        is_usable = step.response == "TURN" and not isinstance(self.geometry_of(step), Everywhere)
        return is_usable and self.has_inside(step.menus)

    def solve(self, poses: Poses, step: Step) -> Poses:
        inputs, aligns = poses.position, self.has_surface(step.menus) and step.align.any()
        is_flat = self.has_inside(step.menus)
        if aligns and is_flat:  # Its normal is the same everywhere, and the extent must be tested as it will stand.
            poses = self._aligned(poses, inputs, step)
        step.owner_linear = poses.linear
        if self.swings(step):
            return turned_clear(poses, step, lambda row: self.field_of(step, row))
        poses = super().solve(poses, step)
        return self._aligned(poses, inputs, step) if aligns and not is_flat else poses

    def room(self, poses: Poses, step: Step) -> Floats:
        step.owner_linear = poses.linear
        return super().room(poses, step)

    def constrain(self, positions: Points, step: Step) -> Points:
        if self.swings(step):
            return positions
        region = self.region_of(step)
        held = onto_shape(positions, region) if self.has_surface(step.menus) else region.nearest(positions)
        if isinstance(region, Clear | Offset):
            misfits = np.isin(np.arange(len(held)), list(region.misfits))
            step.warn(misfits, "CANNOT_FIT", "")
        return held

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        if self.swings(step):
            return room_to_turn(positions, step, lambda row: self.field_of(step, row))
        return self.region_of(step).room(positions)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        return [] if self.swings(step) else self.region_of(step).walls(positions, step.limit_distance)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        if self.swings(step) or not self.has_surface(step.menus):
            return None
        return self.region_of(step).under_ray(origins, unit(directions, np.eye(3)[2]), near)

    def cleared(self, shape: Shape, step: Step, rows: Mask, others: Shape) -> Shape:
        """Return where these rows' bodies are clear of the limit. The rest keep to `others`."""
        rows = rows & step.active
        found = clearances(step, rows, lambda row: self.field_of(step, row))
        return Clear(shape.placement, others, found) if found else others

    def shrunk(self, shape: Shape, step: Step) -> tuple[Shape, Mask]:
        """Return a primitive less each margin and extent, and the rows for which that is not exact."""
        low = high = np.zeros_like(shape.placement.origin)
        if step.extent != "ORIGIN":
            to_own = own_placement(shape).inverse.transpose(0, 2, 1)
            owns = [body_of(step, row).offsets @ each for row, each in enumerate(to_own)]
            low, high = np.array([own.min(axis=0) for own in owns]), np.array([own.max(axis=0) for own in owns])
        smaller, is_exact, is_empty = inset(shape, step.margin, low, high)
        step.warn(is_empty, "CANNOT_FIT", "")
        return smaller, ~is_exact & tests_more(step)

    def _aligned(self, poses: Poses, inputs: Points, step: Step) -> Poses:
        shape = self.geometry_of(step)
        return poses if isinstance(shape, Everywhere) else aligned(poses, inputs, shape, step)


def tests_more(step: Step) -> Mask:
    """Return the rows on which more than the bare origin is tested."""
    rows: Mask = (step.margin > 0) | (step.extent != "ORIGIN")
    return rows


class KeepInVolume(ContactConstraint):
    geometry_types = common.VOLUMES

    def has_inside(self, menus: Mapping[str, str]) -> bool:
        return menus["region"] != "ON_SURFACE"

    def has_surface(self, menus: Mapping[str, str]) -> bool:
        return menus["region"] == "ON_SURFACE"

    def region_of(self, step: Step) -> Shape:
        volume = volume_of(step)
        if isinstance(volume, Everywhere):
            return Inside(volume.placement, volume)
        if step.region == "ON_SURFACE":
            return Offset(volume.placement, _solid(volume), step.offset) if step.offset.any() else volume
        rows = tests_more(step)
        if step.region == "INSIDE":
            if rows.any():
                smaller, rows = self.shrunk(volume, step)
                return self.cleared(volume, step, rows, Inside(volume.placement, cast(Volume, smaller)))
            return Inside(volume.placement, volume)
        if isinstance(volume, ClosedMesh) or step.extent not in ("ORIGIN", "TAIL"):
            return self.cleared(volume, step, rows, Outside(volume.placement, volume, np.zeros_like(step.margin)))
        if step.extent == "TAIL":
            volume = shifted(volume, -np.array([body_of(step, row).offsets[0] for row in range(len(rows))]))
        return Outside(volume.placement, volume, step.margin)

    def field_of(self, step: Step, row: int) -> Field:
        return volume_field(_solid(volume_of(step)), row, is_inside=step.region == "INSIDE")

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        if step.region == "ON_SURFACE":
            return np.full(len(positions), np.inf)
        return super().distance_to_limit(positions, step)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        return [] if step.region == "ON_SURFACE" else super().walls(positions, step)


def _solid(volume: Volume) -> ConvexVolume | ClosedMesh:
    return cast(ConvexVolume | ClosedMesh, volume)


class KeepOnShape(ContactConstraint):
    geometry_types = common.SHAPES

    def has_inside(self, menus: Mapping[str, str]) -> bool:
        return is_filled(menus)

    def has_surface(self, menus: Mapping[str, str]) -> bool:
        return True

    def geometry_of(self, step: Step) -> Shape:
        shape = shape_of(step)
        if isinstance(shape, Curve) and is_filled(step.menus):
            shape = FilledCurve(shape.placement, shape.surface)
            if not shape.is_fillable:
                step.report(step.solvable(), "NO_AREA", "")
                return Everywhere(shape.placement)
        return shape

    def region_of(self, step: Step) -> Shape:
        shape = self.geometry_of(step)
        if isinstance(shape, Everywhere):
            return shape
        if step.offset.any() and (mesh := _sided_mesh(shape)):
            return Offset(shape.placement, mesh, step.offset)
        if step.offset.any() and is_flat(step.menus):
            shape = shifted(shape, shape.placement.normals[:, 2] * step.offset[:, None])
        if isinstance(shape, FilledCurve):
            return self.cleared(shape, step, tests_more(step) | (step.limit_behaviour != "HARD_STOP"), shape)
        if is_filled(step.menus) and tests_more(step).any():
            smaller, rows = self.shrunk(shape, step)
            return self.cleared(shape, step, rows, smaller)
        return shape

    def field_of(self, step: Step, row: int) -> Field:
        return area_field(cast(Filled, self.geometry_of(step)), row)

    def solve(self, poses: Poses, step: Step) -> Poses:
        if step.one_sided.any() or step.offset.any() or step.align.any():
            shape = self.geometry_of(step)
            if not (is_flat(step.menus) or _sided_mesh(shape) or isinstance(shape, Everywhere)):
                step.warn((step.one_sided & (step.max_distance > 0)) | (step.offset != 0), "NO_SIDES", "")
                step.warn((step.align > 0) & (step.menus["geometry.type"] == "MESH"), "NO_NORMAL", "")
        return super().solve(poses, step)

    def constrain(self, positions: Points, step: Step) -> Points:
        if not step.max_distance.any() or self.swings(step):
            return super().constrain(positions, step)
        lifted = _lifted(positions, self._floor(positions, step))
        return clamp_to_balls(lifted, super().constrain(lifted, step), step.max_distance)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        thick = step.max_distance > 0
        walls = [] if thick.all() else [wall.only(~thick) for wall in super().walls(positions, step)]
        return [*walls, *self._thick_walls(positions, step)]

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        is_thick = (step.max_distance > 0) & (not self.swings(step))
        along = np.where(is_thick, np.inf, super().distance_to_limit(positions, step))
        return np.min([along, *(wall.room for wall in self._thick_walls(positions, step))], axis=0)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        return self.geometry_of(step).progress(poses.position)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        return None if step.max_distance.all() else super().under_ray(origins, directions, near, step)

    def _floor(self, positions: Points, step: Step) -> Wall | None:
        """Return the surface of a one-sided shape as a wall."""
        if not step.one_sided.any():
            return None
        shape = self.geometry_of(step)
        if mesh := _sided_mesh(shape):
            _, up, depth = side_contact(mesh, positions)
            height = -depth
        elif is_flat(step.menus) and not isinstance(shape, Everywhere):
            up = shape.placement.normals[:, 2]
            height = dot(positions - shape.placement.origin, up)
        else:
            return None
        floor = straight_wall(height - step.offset, step.max_distance / 2, -up)
        return floor.only(step.one_sided & (step.max_distance > 0))

    def _thick_walls(self, positions: Points, step: Step) -> list[Wall]:
        """Return the walls of the tube or slab round the shape."""
        reach = step.max_distance
        if not reach.any() or self.swings(step):
            return []
        floor = self._floor(positions, step)
        lifted = _lifted(positions, floor)
        offsets = lifted - super().constrain(lifted, step)
        depth = reach if floor is None else np.where(step.one_sided, reach / 2, reach)
        skin = straight_wall(reach - norm(offsets), depth, unit(offsets, np.zeros(3))).only(reach > 0)
        if floor is None:
            return [skin]
        # Past the shape's edge the slab gets thinner, and so must the floor's band.
        sideways = norm(cross(offsets, floor.normal)) * reach / np.maximum(norm(offsets), np.maximum(reach, TINY))
        return [skin, floor._replace(depth=np.maximum(floor.depth - sideways / 2, 0))]


def _sided_mesh(shape: Shape) -> Mesh | None:
    return shape if isinstance(shape, Mesh) and shape.surface.has_faces else None


def _lifted(positions: Points, floor: Wall | None) -> Points:
    """Return the positions, with those under a one-sided shape raised to it."""
    return positions if floor is None else floor.slide(positions, np.maximum(-floor.room, 0))


class Orbit(PositionConstraint):
    geometry_types = ("SPHERE", "CIRCLE")

    def constrain(self, positions: Points, step: Step) -> Points:
        return onto_shape(positions, shape_of(step))

    def solve(self, poses: Poses, step: Step) -> Poses:
        poses = super().solve(poses, step)
        if not step.face_center.any():
            return poses
        inwards = shape_of(step).placement.origin - poses.position
        return facing(poses, step.face_axis, inwards, step.influence * step.face_center)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        return shape_of(step).progress(poses.position)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points:
        return place_under_ray(origins, directions, near, step)


class HoldPosition(PositionConstraint):
    def constrain(self, positions: Points, step: Step) -> Points:
        return step.values["position"]
