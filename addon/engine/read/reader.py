"""Read an owner's stack into rules: which kind runs, with which menus, settings and frames."""

from collections.abc import Hashable, Mapping
from functools import cache, cached_property
from operator import methodcaller
from typing import Any

import bpy

from ...data.animation import animated_paths
from ...data.presence import has_data
from ...data.registry import Entry, entries
from ...data.stacks import TransformRef, has_shared_geometry, is_newer, stacks_in
from ...kinds.core import common
from ...kinds.core.chain import ChainConstraint
from ...kinds.core.settings import Menu, Reference, Setting, VertexGroup
from ...kinds.core.step import UnsolvableError
from ...kinds.core.stored import Constraint
from ..helpers.members import chain_members
from ..model.measure import Measure
from ..model.rules import WORLD, Cell, Problem, Rule, cell_path, plain
from .cameras import scene_camera
from .conditions import SceneReader
from .measures import MEASURES, measure_surface

MAX_NESTING = 16
MAX_STEPS = 1_000
MAX_SNAP_POINTS = 10_000


class TooLargeError(UnsolvableError):
    """Unlike other problems inside a composite, this one ends the outermost."""


class StackReader(SceneReader):
    """Reads stacks as one depsgraph has evaluated them."""

    def __init__(self, depsgraph: Any, earlier_measures: Mapping[Hashable, Measure] | None = None) -> None:
        super().__init__(depsgraph, earlier_measures)
        # With each problem, the toggles that must all be on for it to matter.
        self.problems: dict[TransformRef, list[tuple[Problem, list[Cell]]]] = {}
        self.animated_paths = cache(lambda holder: set(map(cell_path, animated_paths(holder))))
        self.stack_paths = cache(lambda holder: {ref.bone: path for ref, path, _ in stacks_in(holder)})
        self._steps = 0

    def report(self, owner: TransformRef, problem: Problem, toggles: list[Cell]) -> None:
        self.problems.setdefault(owner, []).append((problem, toggles))

    def is_on(self, rule: Rule) -> bool:
        """Tell whether a rule and its stack are enabled, and have the plan made again when that changes."""
        states = [self.assume(cell.holder, methodcaller("path_resolve", cell.path)) for cell in rule.toggles]
        return all(states)

    def refuse(self, owner: TransformRef, rule: Rule, code: str, message: str) -> None:
        """Report why a rule is left out."""
        self.report(owner, Problem(code, rule.name, message), rule.toggles)

    def read_stack(self, owner: TransformRef) -> tuple[str, list[Rule]]:
        """Return the space and the solvable rules of an owner's stack."""
        path = self.stack_paths(owner.object)[owner.bone]
        stack = self.evaluated(owner.object).path_resolve(path)
        enabled = Cell(owner.object, f"{path}.enabled", stack.enabled)
        self._steps = 0
        rules = self._read_rules(owner, (owner,), "", [enabled])
        meet_all = Cell(owner.object, f"{path}.meet_all", stack.meet_all)
        for rule in rules:
            rule.cells |= {"stack.enabled": enabled, "stack.meet_all": meet_all}
        return self._menu(owner.object, f"{path}.space", stack.space), rules

    def _read_rules(
        self, owner: TransformRef, nesting: tuple[TransformRef, ...], outer: str, toggles: list[Cell]
    ) -> list[Rule]:
        holder = nesting[-1].object
        stack_path = self.stack_paths(holder)[nesting[-1].bone]
        stack = self.evaluated(holder).path_resolve(stack_path)
        rules = []
        for index, constraint in sorted(enumerate(stack.slots), key=lambda slot: slot[1].order):
            if not constraint.kind:
                continue
            path, name = f"{stack_path}.slots[{index}].", outer or constraint.name
            enabled = Cell(holder, path + "enabled", constraint.enabled)
            steps = self._steps
            try:
                rule = self._read_rule(name, owner, holder, path, constraint)
                rule.cells["enabled"] = enabled
                rule.cells["stack.influence"] = Cell(holder, f"{stack_path}.influence", stack.influence)
                if outer and rule.kind.reads_time:
                    raise UnsolvableError("NESTED_TIME", "It cannot read other frames from here. Add it to the owner.")
                if outer and rule.moved_parents:
                    raise UnsolvableError(
                        "NESTED_CHAIN", "It cannot bend a chain from here. Add it to the owner itself."
                    )
                if rule.kind.has_inner_stack:
                    rule.frames.clear()  # It needs its target's stack, not its pose.
                    inner = self._nest(nesting, self.target_of(constraint))
                    rule.inner = self._read_rules(owner, inner, name, [*toggles, enabled])
                rules.append(rule)
            except UnsolvableError as error:
                if outer and isinstance(error, TooLargeError):
                    raise
                self._steps = steps  # What is left out takes no room from the constraints below.
                code, message = error.args
                place = f'In "{constraint.name}" of {nesting[-1]}: ' if outer else ""
                self.report(owner, Problem(code, name, place + message), [*toggles, enabled])
        return rules

    def _nest(self, nesting: tuple[TransformRef, ...], target: TransformRef) -> tuple[TransformRef, ...]:
        if target in nesting:
            raise TooLargeError("COMPOSITE_LOOP", f"The stack of {target} contains itself. Choose another target.")
        if len(nesting) > MAX_NESTING:
            raise TooLargeError("TOO_DEEP", f"Composites nest more than {MAX_NESTING} deep. Flatten some of them.")
        path = self._stack_path(target)
        if not path or not self.evaluated(target.object).path_resolve(path).constraints:
            raise UnsolvableError(
                "NO_STACK", f"{target} has no Tether constraints. Add some, or choose another target."
            )
        return (*nesting, target)

    def _read_rule(self, name: str, owner: TransformRef, holder: Any, path: str, constraint: Constraint) -> Rule:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooLargeError("TOO_MANY_STEPS", f"The stack expands to more than {MAX_STEPS} steps. Remove some.")
        entry = entries.get(constraint.kind)
        if entry is None:
            raise UnsolvableError("UNKNOWN_KIND", f"The kind {constraint.kind} is not registered. Enable its add-on.")
        rule = Rule(name, entry.kind)
        rule.menus["when"] = self._menu(holder, path + "when", constraint.when)
        rule.cells["influence"] = Cell(holder, path + "influence", constraint.influence)
        rule.cells["switch.influence"] = self._switch(constraint)
        for key, setting in entry.settings.items():
            self._read_setting(rule, key, setting, holder, path + entry.path(key), entry.group(constraint, key))
        for key in entry.kind.references(rule.menus):
            self._read_reference(rule, key, entry, constraint)
        if entry.kind.geometry_types:
            self._read_geometry(rule, owner, holder, path, constraint)
        if entry.kind.has_points:
            self._read_points(rule, holder, path, constraint)
        if isinstance(entry.kind, ChainConstraint):
            rule.moved_parents = entry.kind.moved_parents(entry.view(constraint))
            rule.members = chain_members(owner, constraint)
        for key in entry.kind.measures(rule.menus):
            rule.measures[key] = MEASURES[key](self, owner, rule, constraint)
        return rule

    def _read_setting(self, rule: Rule, key: str, setting: Setting, holder: Any, path: str, group: Any) -> None:
        if not isinstance(setting, Reference):
            value = getattr(group, key.rpartition(".")[2])
            if isinstance(setting, Menu | VertexGroup):
                rule.menus[key] = self._menu(holder, path, value) or setting.default
            else:
                rule.cells[key] = Cell(holder, path, plain(value))

    def _menu(self, holder: Any, path: str, value: Any) -> Any:
        if path in self.animated_paths(holder):
            self.assume(holder, lambda evaluated: evaluated.path_resolve(path))
        return value

    def _read_reference(self, rule: Rule, key: str, entry: Entry, constraint: Constraint) -> None:
        setting: Any = entry.settings[key]
        group = entry.group(constraint, key)
        target = getattr(group, key)
        if setting.is_optional and target is None:
            return
        if setting.object_types == ("CAMERA",):
            target = target or self.assume(self.depsgraph.scene, scene_camera)
        ref = self._referred(setting, target, getattr(group, setting.bone) if setting.bone else "")
        rule.frames[key] = ref
        if setting.object_types == ("CAMERA",):
            orthographic = self.assume(ref.object.data, lambda camera: camera.type == "ORTHO")
            rule.cells[f"{key}.orthographic"] = Cell(None, "", orthographic)

    def _read_geometry(self, rule: Rule, owner: TransformRef, holder: Any, path: str, constraint: Constraint) -> None:
        source, geometry, path = rule.menus.get("source", "INLINE"), constraint.geometry, path + "geometry."
        if source == "SHARED":
            holder, path = self.target_of(constraint).object, "tether.geometry."
            _refuse_newer(TransformRef(holder))
            if not self.assume(holder, has_shared_geometry):
                message = f'"{holder.name}" has no shared geometry. Give it some, or choose another target.'
                raise UnsolvableError("NO_GEOMETRY", message)
            geometry = self.evaluated(holder).tether.geometry
        rule.menus["geometry.type"] = shape = self._menu(holder, path + "type", geometry.type)
        if shape not in rule.kind.geometry_types:
            choices = ", ".join(each.lower() for each in rule.kind.geometry_types)
            message = f"{rule.kind.label} cannot use a {shape.lower()}. Choose one of: {choices}."
            raise UnsolvableError("WRONG_GEOMETRY", message)
        if "object" in common.GEOMETRY_SETTINGS[shape]:
            wanted = Reference(f"{shape.title()} object", "", object_types=common.OBJECT_TYPES[shape])
            rule.frames["geometry"] = self._referred(wanted, geometry.object, "")
            rule.measures["surface"] = measure_surface(self, owner, rule, geometry)
            return
        for key in common.GEOMETRY_SETTINGS[shape]:
            self._read_setting(rule, f"geometry.{key}", common.GEOMETRY[key], holder, path + key, geometry)
        if source == "TARGET":
            rule.frames["geometry"] = self.target_of(constraint)
        elif source == "SHARED":
            follows = self.assume(holder, lambda evaluated: evaluated.tether.geometry_follows)
            rule.frames["geometry"] = TransformRef(holder) if follows else WORLD
        elif rule.kind.is_in_world:
            rule.frames["geometry"] = WORLD

    def _read_points(self, rule: Rule, holder: Any, path: str, constraint: Constraint) -> None:
        if len(constraint.points) > MAX_SNAP_POINTS:
            raise UnsolvableError("TOO_MANY_POINTS", f"It has more than {MAX_SNAP_POINTS} snap points. Remove some.")
        path += "points"
        listed = self.assume(
            holder, find=lambda evaluated: [(each.object, each.subtarget) for each in evaluated.path_resolve(path)]
        )
        rule.cells["points"] = Cell(holder, path, plain(constraint.points))
        for index, (target, bone) in enumerate(listed):
            is_followed = target or rule.kind.least_points
            rule.points.append(
                self._referred(Reference(f"Point {index + 1}", ""), target, bone) if is_followed else None
            )

    def _switch(self, constraint: Constraint) -> Cell:
        if constraint.switch:
            switch = self._referred(common.CONSTRAINT["switch"], constraint.switch, constraint.switch_subtarget)
            if path := self._stack_path(switch):
                path += ".influence"
                return Cell(switch.object, path, self.evaluated(switch.object).path_resolve(path))
        return Cell(None, "", 1.0)

    def target_of(self, constraint: Constraint) -> TransformRef:
        return self._referred(common.TARGET, constraint.target, constraint.subtarget)

    def _stack_path(self, ref: TransformRef) -> str | None:
        _refuse_newer(ref)
        return self.stack_paths(ref.object).get(ref.bone) if has_data(ref.object) else None

    def _referred(self, setting: Any, target: Any, bone: str) -> TransformRef:
        label, types = setting.label, setting.object_types
        if target is None:
            code = "MISSING_CAMERA" if types == ("CAMERA",) else "MISSING_TARGET"
            raise UnsolvableError(code, f"{label} is not set. Choose one.")
        ref = TransformRef.referred(target.original, bone)
        if is_lost(ref.object, self._placed):
            raise UnsolvableError("MISSING_TARGET", f'{label} "{target.name}" was deleted. Choose another.')
        if types and target.type not in types:
            wanted = types[0].lower()
            raise UnsolvableError("WRONG_TARGET", f'{label} "{target.name}" is not a {wanted}. Choose one that is.')
        if not ref.exists():
            raise UnsolvableError("MISSING_BONE", f'{label} "{target.name}" has no bone "{bone}". Choose another.')
        return ref

    @cached_property
    def _placed(self) -> set[Any]:
        return placed_objects()


def placed_objects() -> set[Any]:
    """Return the objects that are in some collection."""
    collections = [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]
    return {placed for collection in collections for placed in collection.objects}


def is_lost(target: Any, placed: set[Any]) -> bool:
    """Tell whether a target was deleted. Our pointer keeps it in the file, but in no collection."""
    return bool(target.is_missing or (target not in placed and not target.library))


def _refuse_newer(ref: TransformRef) -> None:
    if is_newer(ref.object):
        raise UnsolvableError("NEWER_FORMAT", f"{ref} was saved by a newer Tether. Update the add-on.")
