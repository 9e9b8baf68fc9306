"""Broken numbers, broken kinds and oversized stacks: a named problem, and nothing on the console."""

import bpy
import numpy as np
import pytest
import tether
from scenes import assert_near, codes, cube, drive, empty, leash, position, shown

pytestmark = pytest.mark.usefixtures("scene")


def source_of(value):
    source = empty("Source")
    source["value"] = value
    return source


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -float("inf"), 1e30])
@pytest.mark.parametrize("driven", ["radius", "center", "influence", "target", "target scale"])
def test_a_broken_driver_gives_a_finite_pose_and_recovers(value, driven):
    owner, target, source = empty("Owner", (5, 0, 0)), empty("Target"), source_of(value)
    constraint = leash(owner, target, limit_behaviour="DAMPED", limit_strength=0.5)
    good = 0.0 if driven in {"center", "target"} else 1.0
    struct, name, index = {
        "radius": (constraint.geometry, "radius", -1),
        "center": (constraint.geometry, "center", 1),
        "influence": (constraint, "influence", -1),
        "target": (target, "location", 1),
        "target scale": (target, "scale", 1),
    }[driven]
    drive(struct, name, source, '["value"]', index)
    assert np.isfinite(shown(owner)).all()
    assert set(codes(owner)) <= {"BAD_SETTING", "BAD_TRANSFORM", "BAD_RESULT"}
    if codes(owner):
        assert_near(position(owner), (5, 0, 0))
    source["value"] = good
    source.update_tag()
    assert codes(owner) == []
    assert_near(position(owner), (1, 0, 0))


def test_a_nan_setting_is_named_and_spares_its_neighbours():
    broken, sound = empty("Broken", (5, 0, 0)), empty("Sound", (5, 0, 0))
    leash(sound)
    leash(broken).geometry.radius = float("nan")
    (problem,) = tether.problems(broken)
    assert (problem.code, problem.constraint) == ("BAD_SETTING", "Keep in Volume")
    assert "radius" in problem.message
    assert_near([position(broken), position(sound)], [(5, 0, 0), (1, 0, 0)])


def test_a_target_at_nan_is_named():
    owner, target = empty("Owner", (5, 0, 0)), empty("Target", (float("nan"), 0, 0))
    leash(owner, target)
    assert codes(owner) == ["BAD_TRANSFORM"]
    assert_near(position(owner), (5, 0, 0))


def test_a_wrong_kind_of_object_is_named():
    owner = empty("Owner")
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "CURVE", "object": cube("Block")})
    (problem,) = tether.problems(owner)
    assert problem.code == "WRONG_TARGET"
    assert '"Block" is not a curve' in problem.message


def rule_sets(depth, fan):
    inner = empty("Innermost")
    leash(inner)
    for level in range(depth):
        outer = empty(f"Level {level}", (5, 0, 0))
        outer.tether.enabled = level == depth - 1
        for _ in range(fan):
            tether.add(outer, "COMPOSITE", target=inner)
        inner = outer
    return inner


@pytest.mark.parametrize(("depth", "fan", "code"), [(16, 1, None), (17, 1, "TOO_DEEP"), (14, 3, "TOO_MANY_STEPS")])
def test_composites_are_refused_past_their_limits(depth, fan, code):
    owner = rule_sets(depth, fan)
    assert set(codes(owner)) == {code} - {None}
    assert_near(position(owner), (5 if code else 1, 0, 0))


def test_a_composite_that_contains_itself_is_named():
    owner, rules = empty("Owner", (5, 0, 0)), empty("Rules")
    tether.add(owner, "COMPOSITE", target=rules)
    tether.add(rules, "COMPOSITE", target=owner)
    leash(owner)
    assert codes(owner) == ["COMPOSITE_LOOP"]
    assert_near(position(owner), (1, 0, 0))


def test_too_many_snap_points_are_named():
    owner = empty("Owner")
    points = tether.add(owner, "SNAP_TO_POINTS", points=[(1, 0, 0)] * 10_000).points
    assert_near(position(owner), (1, 0, 0))
    points.add().location = (2, 0, 0)
    assert codes(owner) == ["TOO_MANY_POINTS"]


def test_a_point_added_by_a_script_is_used():
    owner = empty("Owner", (3, 0, 0))
    points = tether.add(owner, "SNAP_TO_POINTS", points=[(1, 0, 0)]).points
    assert_near(position(owner), (1, 0, 0))
    points.add().location = (2, 0, 0)
    assert_near(position(owner), (2, 0, 0))
    points.remove(1)
    owner.update_tag()
    assert_near(position(owner), (1, 0, 0))


def fail(_positions):
    raise RuntimeError("out of order")


@pytest.mark.parametrize(
    ("answer", "code"),
    [(fail, "KIND_FAILED"), (lambda _: None, "KIND_FAILED"), (lambda positions: positions * np.nan, "BAD_RESULT")],
)
def test_another_add_ons_broken_kind_is_named_quietly(answer, code, capfd):
    class Broken(tether.PositionConstraint):
        kind = label = "BROKEN"

        def constrain(self, positions, step):
            return answer(positions)

    owner = empty("Owner", (5, 0, 0))
    tether.register_kind(Broken)
    try:
        tether.add(owner, "BROKEN")
        leash(owner)
        bpy.context.scene.frame_set(2)
        assert codes(owner) == [code]
        assert_near(position(owner), (1, 0, 0))
    finally:
        tether.unregister_kind(Broken)
    assert capfd.readouterr() == ("", "")
