"""Kinds from other add-ons, starting with the very example in the docs."""

import re

import bpy
import numpy as np
import pytest
import tether
from scenes import armature, assert_near, at_frame, codes, empty, key, position, save_and_reload, shown, upright
from tether.addon.api import fitting
from tether.addon.kinds.core.kind import Kind
from tether.panels.overlay.outlines import sketch_scene
from toolkit import ROOT


@pytest.fixture
def example(scene):
    namespace = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/reference/extending.md").read_text("utf-8"), re.DOTALL)[1],
        namespace,
    )
    yield namespace["StayAbove"]
    tether.unregister_kind(namespace["StayAbove"])


def test_the_example_has_keyable_settings_and_influence(example):
    bone = armature({"Bone": upright(0, 0, 0)}).pose.bones["Bone"]
    constraint = tether.add(bone, example.kind, height=1, influence=0.5)
    assert_near(position(bone), (0, 0, 0.5))
    key(constraint.kind_studio_stay_above, "height", {1: 2, 2: 4})
    assert_near([at_frame(frame, bone)[0, 2, 3] for frame in (2, 1)], (2, 1))


def test_the_example_gets_soft_limits_and_dragging(example):
    owner = empty("Owner", (0, 0, 1))
    constraint = tether.add(owner, example.kind, height=1, limit_behaviour="ELASTIC", limit_distance=0.2)
    assert_near(position(owner), (0, 0, 1.1))
    assert tether.distance_to_limit(owner, constraint) == pytest.approx(0.1, abs=1e-6)
    constraint.limit_behaviour = "HARD_STOP"
    drag = tether.Drag(owner, (0, -5, 1), (0, 1, 0))
    drag.move((2, -5, -3), (0, 1, 0))
    drag.confirm()
    assert_near(owner.location, (2, 0, 1))


def test_the_example_is_fitted_mirrored_and_outlined(example):
    bones = armature({"Foot.L": upright(2, 0, 0), "Foot.R": upright(-2, 0, 0)}).pose.bones
    left, right = bones["Foot.L"], bones["Foot.R"]
    left.location = (1, 0, -3)
    constraint = tether.add(left, example.kind, slope=0.5)
    fitting.fit(left, constraint)
    assert_near((constraint.kind_studio_stay_above.height, *position(left)), (-3.5, 3, 0, -3))
    assert tether.mirror(left).cautions == []
    left.location, right.location = (3, 0, -9), (-3, 0, -9)
    assert_near((position(left), position(right)), ((5, 0, -2), (-5, 0, -2)))
    bpy.context.window_manager.tether.outlines = "ALL"
    (lines,) = sketch_scene(bpy.context).lines.values()
    x, _, z = np.concatenate(lines).reshape(-1, 3).T
    assert len(x) == 16
    assert_near(z, 0.5 * (np.abs(x) - 2) - 3.5)


def test_the_page_lists_all_that_a_kind_can_declare():
    page = "".join((ROOT / "docs" / each).read_text("utf-8") for each in ("reference/extending.md", "kinds.md"))
    declared = {name for name in (*vars(Kind), *Kind.__annotations__) if not name.startswith("_")}
    assert [name for name in declared if not re.search(rf"`{name}[`(]", page)] == []


def test_an_unregistered_kind_is_kept_skipped_and_reported(example, tmp_path):
    tether.add(empty("Owner"), example.kind, height=3)
    tether.unregister_kind(example)
    save_and_reload(tmp_path / "without.blend")
    owner = bpy.data.objects["Owner"]
    assert codes(owner) == ["UNKNOWN_KIND"]
    assert_near(position(owner), (0, 0, 0))
    tether.register_kind(example)
    assert_near(position(owner), (0, 0, 3))


def test_a_rotation_kind_with_a_reference_and_a_built_in_settings_name(scene):
    class TiltWith(tether.RotationConstraint):
        kind = label = "TILT_WITH"
        settings = {"skew": tether.Number("Gain", "", 0.1), "other": tether.Reference("Other", "", "other_bone")}

        def constrain(self, angles, step):
            return np.minimum(angles, step.skew[:, None] * step.frames["other"][:, :3, 3])

    owner, rig = empty("Owner", rotation_euler=(1, 0, 0)), armature({"Bone": upright(5, 0, 0)})
    tether.register_kind(TiltWith)
    try:
        constraint = tether.add(owner, "TILT_WITH", other=rig.pose.bones["Bone"])
        rig.data.bones["Bone"].name = "Renamed"
        assert_near(shown(owner)[2, 1], np.sin(0.5))
        assert (constraint.kind_tilt_with.other_bone, constraint.skew) == ("Renamed", 0)
    finally:
        tether.unregister_kind(TiltWith)


@pytest.mark.parametrize(
    ("attributes", "named"),
    [
        ({"kind": "lower case"}, "capitals"),
        ({"kind": "ORBIT"}, "already registered"),
        ({"settings": {"height": 3.0}}, "'height'"),
    ],
)
def test_a_bad_kind_is_refused(example, attributes, named):
    with pytest.raises(ValueError, match=named):
        tether.register_kind(type("Bad", (example,), {"kind": "BAD", **attributes}))


def test_the_problem_that_stops_a_kind_is_named_before_its_warning(scene):
    class Fussy(tether.PositionConstraint):
        kind = label = "FUSSY"

        def constrain(self, positions, step):
            step.warn(positions[:, 0] > 1, "FAR", "It is far out.")
            step.report(positions[:, 0] > 2, "TOO_FAR", "It is too far out.")
            return positions / 2

    tether.register_kind(Fussy)
    try:
        tether.add(owner := empty("Owner"), "FUSSY")
        for x, shown_x, expected in ((1.5, 0.75, ["FAR"]), (3, 3, ["TOO_FAR"]), (1, 0.5, [])):
            owner.location.x = x
            assert (position(owner)[0], codes(owner)) == (shown_x, expected)
    finally:
        tether.unregister_kind(Fussy)
