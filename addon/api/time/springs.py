"""Add Spring and Add Collider."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...data import resting
from ...data.stacks import Owner, TransformRef, stacks_in
from ...engine.graph.relations import ancestors_of, parent_of
from ...engine.helpers.members import chain_members
from ...engine.meshes.followers import Followers
from ...engine.meshes.mesh_reader import positions
from ...engine.meshes.skins import Skin, skin_in, skins_of
from ...engine.meshes.strokes import strokes_in
from ...engine.read.measures import SkinExtent, hanging_at_rest, mesh_readers
from ...engine.results.owner import solved
from ...engine.results.sizes import bone_size
from ...kinds.core.run import CONNECTED_MESSAGE
from ...kinds.core.stored import Constraint
from ...kinds.time.spring import MOST_LINKS, PRESETS, Spring, size_of
from ...maths.arrays import Floats, as_affine, invert, norm, transform
from ...maths.swinging import fitted_radii
from ...maths.tolerances import LARGEST, NOTICEABLE, TINY
from ..arguments import check_editable, checked_settings, constraint_in, entry_for, refs_of
from ..editing import add
from ..limb.pieces import constraints_of
from ..parts import add_snap_points

_COLLIDER = "tether_collider"  # Marks the Empties that a rig's new springs take on.
_ENCLOSED = 90  # The percentage of a skin's points that its capsule is wide enough for.


@resting.rigging()
def add_spring(owners: Iterable[Owner] | Owner, preset: str | None = None, **settings: Any) -> list[Constraint]:
    """Put a Spring on the last link of each chain among these objects or bones, and return those.

    `preset` is TAIL, HAIR, ANTENNA or LAG, and `colliders` a list of objects; without one, the rig's own are taken.
    A Spring that is there already is changed. Raises ValueError, and changes nothing, if any chain cannot have one.
    """
    if not (refs := refs_of(owners)):
        raise ValueError("Choose the bones or objects that are to swing")
    if preset is not None and (not isinstance(preset, str) or preset not in PRESETS):
        raise ValueError(f"preset cannot be {preset!r}; choose from {', '.join(PRESETS)}")
    settings = (PRESETS[preset] if preset else {}) | settings
    colliders = settings.pop("colliders", None)
    checked_settings(entry_for(Spring.kind), settings | {"points": colliders})
    is_moved = settings.get("spring_mode") == "MOVE"
    chains = [chain[:1] if is_moved else chain for chain in _chains(refs)]
    for chain in chains:
        _check(chain, is_moved=is_moved)
    followers = Followers()
    skins = {ref: _own_skins(ref, followers, chain[at : at + 1]) for chain in chains for at, ref in enumerate(chain, 1)}
    with solved(*refs, *(TransformRef(skin.object) for own in skins.values() for skin in own)) as depsgraph:
        fitted = [_fitted(chain, followers, depsgraph) | settings for chain in chains]
        extents = _extents(skins)
        for chain, own in zip(chains, fitted, strict=True):
            if not is_moved and not _springs_of(chain[-1]):
                own |= _girth(chain, own, [extents[ref] for ref in chain], depsgraph) | own
    names = [_put(chain, own, colliders) for chain, own in zip(chains, fitted, strict=True)]
    return [constraint_in(chain[-1], name) for chain, name in zip(chains, names, strict=True)]


def add_collider(bones: Iterable[Owner] | Owner) -> list[Any]:
    """Fit a capsule to each bone's skin, and have the armature's springs keep out of it. Return the new Empties.

    An Empty's Z is its capsule's axis, and its scale the size.
    """
    if not (refs := refs_of(bones, "bones")) or not all(ref.bone for ref in refs):
        raise ValueError("Choose the bones, in Pose Mode, whose skin the springs are to keep out of")
    for ref in refs:
        check_editable(ref, is_posing=True)
    followers = Followers()
    skins = {ref: _own_skins(ref, followers) for ref in refs}
    with solved(*refs, *(TransformRef(skin.object) for own in skins.values() for skin in own)) as depsgraph:
        extents = _extents(skins)
        shapes = [_capsule(extents[ref].points(depsgraph), ref.owner.bone) for ref in refs]
    made = [_new_collider(ref, shape) for ref, shape in zip(refs, shapes, strict=True)]
    for rig in {ref.object for ref in refs}:
        for end in [end for end, *_ in stacks_in(rig) if end.exists()]:
            for spring in _springs_of(end):
                own = [each for each in made if each.parent == rig]
                add_snap_points(end.owner, spring, _apart_from([*chain_members(end, spring), end], own))
    return made


def _springs_of(end: TransformRef) -> list[Constraint]:
    return constraints_of(end, Spring.kind)


def _chains(refs: list[TransformRef]) -> list[list[TransformRef]]:
    """Return the runs from parent to child, base first. One ends where it forks."""
    chosen = set(refs)
    parents = {ref: up for ref in refs if (up := parent_of(ref)) in chosen and up and bool(up.bone) == bool(ref.bone)}
    children = Counter(parents.values())
    following = {parent: child for child, parent in parents.items() if children[parent] == 1}
    chains = [[ref] for ref in refs if ref not in parents or parents[ref] not in following]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains


def _check(chain: list[TransformRef], *, is_moved: bool) -> None:
    base, end = chain[0], chain[-1]
    if len(chain) > MOST_LINKS:
        raise ValueError(f"The chain that ends in {end} has {len(chain)} links; the limit is {MOST_LINKS}")
    if is_moved and base.bone and base.owner.bone.use_connect:
        raise ValueError(f"{base} cannot lag. {CONNECTED_MESSAGE}")
    for ref in chain:
        check_editable(ref)
        if ref.bone and ref.owner.is_in_ik_chain:
            raise ValueError(f"Blender's IK moves {ref}. Put the Spring on its control instead")
    for other in [other for other, *_ in stacks_in(base.object) if other.exists()] if len(chain) > 1 else ():
        for each in constraints_of(other):
            members = chain_members(other, each)
            if members and (other, each.kind) != (end, Spring.kind) and not {other, *members}.isdisjoint(chain):
                raise ValueError(f'"{each.name}" of {other} bends a part of this chain already. Remove that first')


def _fitted(chain: list[TransformRef], followers: Followers, depsgraph: Any) -> dict[str, Any]:
    """Return the settings that follow from a chain's shape."""
    end = chain[-1]
    settings: dict[str, Any] = {"spring_links": len(chain)}
    frame = end.object.matrix_world
    if end.bone:  # The armature's axes at rest, as this bone has carried them.
        frame = frame @ end.owner.matrix @ end.owner.bone.matrix_local.inverted_safe()
    to_frame = np.array(frame.inverted_safe())
    if parts := [transform(to_frame, part) for part in _parts(chain[0], followers, depsgraph)]:
        sizes = np.array([np.ptp(part, axis=0) for part in parts]).max(axis=0)  # Cut-outs lie at different depths.
        if (sizes <= NOTICEABLE * sizes.max()).sum() == 1:
            settings["spring_plane"] = "XYZ"[int(sizes.argmin())]
    if not end.bone and (parts := list(_parts(end, followers, depsgraph))):
        corners = transform(to_frame, np.concatenate(parts))
        middle, sizes = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)
        if norm(middle) > sizes.max() / 8:  # It hangs from one end, so the other one swings.
            settings["spring_tip"] = 2 * middle
        elif sizes.any():
            longest = 2 - int(sizes[::-1].argmax())
            settings["spring_tip"] = np.eye(3)[longest] * sizes / 2
    elif not end.bone and len(chain) > 1:  # It goes on as it came.
        settings["spring_tip"] = (
            -(end.object.matrix_world.inverted_safe() @ chain[-2].object.matrix_world).translation
        )[:]
    return settings


def _girth(
    chain: list[TransformRef], settings: dict[str, Any], extents: list[SkinExtent], depsgraph: Any
) -> dict[str, float]:
    """Return the settings that make a chain as long and as thick as its skin. A radius that is given is even."""
    frames, places = np.array([each.frame(depsgraph) for each in extents]), [each.places(depsgraph) for each in extents]
    found, tip = {}, settings.get("spring_tip", (0, 0, 1))
    if chain[-1].bone:  # Importers guess at a last bone's length.
        length, along = chain[-1].owner.bone.length, transform(invert(frames[-1:]), places[-1])[:, 1]
        found["spring_overhang"] = max(float(np.percentile(along, _ENCLOSED)) - length, 0.0) if len(along) else 0.0
        tip = 0, length + found["spring_overhang"], 0
    joints = np.array([*frames[:, :3, 3], transform(frames[-1], np.array(tip, float))])
    base, radius, end = (fitted_radii(joints, places) / (size_of(as_affine(frames[0])) + TINY)).tolist()
    if radius > 0 and "spring_radius" not in settings:
        found |= {"spring_radius": radius, "spring_at_base": base / radius, "spring_at_tip": end / radius}
    return {name: value for name, value in found.items() if abs(value) < LARGEST}


def _parts(ref: TransformRef, followers: Followers, depsgraph: Any) -> Iterator[Floats]:
    """Yield the points in the world of each shape, stroke and image that an owner carries or deforms."""
    for skin in skins_of(ref, followers):
        shaped = skin.object.evaluated_get(depsgraph)
        if skin.layers:
            yield from (stroke.points for stroke in strokes_in(shaped, depsgraph, skin.layers))
        elif len(points := positions(shaped.data) if shaped.type == "MESH" else np.array(shaped.bound_box)):
            yield transform(np.array(shaped.matrix_world), points)
    for carried in (each.object for each in followers.of([ref], only_rigid=True)):
        if carried.type == "EMPTY" and carried.empty_display_type == "IMAGE" and carried.users_collection:
            yield transform(np.array(carried.evaluated_get(depsgraph).matrix_world), _image_corners(carried))


def _image_corners(empty: Any) -> Floats:
    """Return them in an Image Empty's own space. Its Size is that of the longer side."""
    pixels = np.maximum(empty.data.size[:] if empty.data else (1, 1), 1)
    corners = np.add([(0, 0), (1, 0), (0, 1), (1, 1)], empty.empty_image_offset[:]) * pixels / pixels.max()
    return np.column_stack([corners * empty.empty_display_size, np.zeros(4)])


def _put(chain: list[TransformRef], settings: dict[str, Any], colliders: Any) -> str:
    end = chain[-1]
    if not (found := _springs_of(end)):
        own = [each for each in end.object.children if _COLLIDER in each and each.users_collection]
        points = _apart_from(chain, own) if colliders is None else colliders
        return add(end.owner, Spring.kind, **{"points": points, **settings}).name
    spring = found[0]
    known = [point.object for point in spring.points]
    add_snap_points(end.owner, spring, [each for each in colliders or () if each not in known])
    for name, value in checked_settings(entry_for(Spring.kind), settings).items():
        if name != "points":
            setattr(spring, name, value)
    return spring.name


def _apart_from(chain: list[TransformRef], colliders: list[Any]) -> list[Any]:
    return [each for each in colliders if chain[0] not in ancestors_of(TransformRef(each))]


def _own_skins(ref: TransformRef, followers: Followers, later: Sequence[TransformRef] = ()) -> list[Skin]:
    """Return what an owner itself deforms or carries, without the parts of its child bones and of the next link."""
    children = [TransformRef(ref.object, each.name) for each in ref.owner.children] if ref.bone else []
    moved = followers.of([ref], only_rigid=True) - followers.of([*children, *later], only_rigid=True)
    skins = (skin_in(skin.object, moved, followers.look) for skin in skins_of(ref, followers))
    return [skin for skin in skins if skin.is_carried or skin.own]


def _extents(skins: dict[TransformRef, list[Skin]]) -> dict[TransformRef, SkinExtent]:
    """A bone of a smoothly weighted spine has no vertex to itself, so its share counts against its greatest."""
    readers = cache(mesh_readers)
    return {ref: SkinExtent(ref, own, is_relative=True, readers=readers) for ref, own in skins.items()}


def _capsule(points: Floats, bone: Any) -> Matrix:
    """Return the frame, in a bone's own, that the capsule round these points fills."""
    if len(points) < 3:
        points = np.array([(x, y, 0) for x in (-0.25, 0.25) for y in (0, 1)]) * bone_size(bone)
    axes = np.linalg.eigh(np.cov(points.T))[1]  # The last is the longest.
    axes[:, 0] *= np.linalg.det(axes)
    own = points @ axes
    middle = (own.min(axis=0) + own.max(axis=0)) / 2
    radius = float(np.percentile(norm((own - middle) * (1, 1, 0)), _ENCLOSED))
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = axes * (radius, radius, max(np.ptp(own[:, 2]) / 2, radius)), axes @ middle
    return Matrix(frame.tolist())


def _new_collider(ref: TransformRef, shape: Matrix) -> Any:
    collider: Any = bpy.data.objects.new(f"Collider {ref.bone}", None)
    own = [each for each in ref.object.users_collection if not (each.library or each.override_library)]
    (own[0] if own else bpy.context.scene.collection).objects.link(collider)
    collider.empty_display_type, collider[_COLLIDER] = "SPHERE", True
    collider.parent, collider.parent_type, collider.parent_bone = ref.object, "BONE", ref.bone
    collider.matrix_parent_inverse = hanging_at_rest(ref.owner.bone).inverted() @ ref.owner.bone.matrix_local
    collider.matrix_basis = shape
    return collider
