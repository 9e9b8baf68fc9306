"""How often plans are made, and for whom. Planning costs as much as a hundred frames."""

import bpy
import pytest
import tether
from scenes import assert_near, at_frame, cube, empty, key, leash, position, rendered
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.plan.plan import Plan
from tether.addon.engine.solver.solver import only_solving
from toolkit import benchmark_rigs as rigs


@pytest.fixture
def plans(monkeypatch):
    """The depsgraph's mode and the names of the owners, for each plan that is made."""
    made, make = [], Plan.__init__

    def counted(plan, *arguments, **options):
        make(plan, *arguments, **options)
        made.append((plan.depsgraph.mode, {ref.object.name for ref in plan.solvers}))

    monkeypatch.setattr(Plan, "__init__", counted)
    return made


def moving_leash():
    post, owner = empty("Post"), empty("Owner", (0, 5, 0))
    for each in (post, owner):
        each.driver_add("location", 0).driver.expression = "frame"
    leash(owner, post)
    return owner


def test_a_scene_where_everything_moves_is_planned_once(scene, plans):
    owner = moving_leash()
    owner.constraints.new("LIMIT_SCALE")
    bpy.context.view_layer.objects.active = cube()
    bpy.ops.rigidbody.object_add()  # Each step of its world updates the scene and a collection.
    at_frame(1)
    plans.clear()
    for frame in range(2, 8):
        assert_near(at_frame(frame, owner)[0, :3, 3], (frame, 1, 0))
    assert plans == []


@pytest.mark.parametrize("keeps_data", [False, True])
def test_a_render_plans_once_and_shows_what_the_viewport_does(scene, plans, keeps_data):
    owner, follower, ground = moving_leash(), empty("Follower"), cube("Ground", 9, location=(0, 0, -8))
    follower.constraints.new("COPY_LOCATION").target = owner
    key(leash(follower), "influence", {1: 0.0, 4: 1.0})
    stander = cube("Stander", parent=follower)
    tether.add(stander, "KEEP_ABOVE", geometry={"type": "MESH", "object": ground}, extent="SKIN")
    key(ground.modifiers.new("Swell", "DISPLACE"), "strength", {1: 0, 4: 2})
    rigs.limbs(True)
    owners = owner, follower, stander, *bpy.data.objects["Rig"].pose.bones
    expected = {frame: at_frame(frame, *owners) for frame in range(1, 5)}
    scene.render.use_persistent_data = keeps_data
    plans.clear()
    for frame, seen in rendered(expected, *owners).items():
        assert_near(seen, expected[frame], 1e-4)
    assert [mode for mode, _ in plans].count("RENDER") == 1


@pytest.mark.parametrize("edit", ["parent", "native", "number", "add"])
def test_a_render_follows_a_script_that_edits_between_frames(scene, edit):
    owner, above = empty("Owner", (0, 5, 0)), empty("Above", (0, -5.5, 0))
    limit = leash(owner, empty("Post"))

    def change(scene, _depsgraph):
        if scene.frame_current == 2 and edit == "parent":
            owner.parent, scene.tag = (
                above,
                True,
            )  # Any script may set that mark, and it must not reach the evaluated copy.
        elif scene.frame_current == 2 and edit == "native":
            owner.constraints.new("COPY_LOCATION").target = above
            owner.constraints.move(1, 0)
        elif scene.frame_current == 2 and edit == "number":
            limit.geometry.radius = 2
        elif scene.frame_current == 2:
            leash(owner, radius=0.25)

    bpy.app.handlers.render_post.append(change)
    try:
        seen = rendered([1, 3], owner)
    finally:
        bpy.app.handlers.render_post.remove(change)
    assert_near(
        [seen[2][0, 1, 3], seen[3][0, 1, 3]], (1, {"parent": -0.5, "native": -1, "number": 2, "add": 0.25}[edit])
    )


def test_an_unrelated_object_keeps_the_plan_and_a_new_parent_does_not(scene, plans):
    owner, post = empty("Owner", (0, 5, 0)), empty("Post")
    leash(owner, post)
    key(post, "location", {1: (0, 0, 0), 9: (0, 1, 0)})
    at_frame(1)
    plans.clear()
    above = empty("Unrelated", (0, -9, 0))
    assert_near(position(owner), (0, 1, 0))
    assert plans == []
    owner.parent, scene.tag = above, True  # Any script may set that mark, and it must not reach the evaluated copy.
    assert_near(position(owner), (0, -1, 0))


def test_a_tool_plans_only_for_what_its_owners_depend_on(scene, plans):
    first, second, other = (empty(name, (0, 9, 0)) for name in ("First", "Second", "Other"))
    between = empty("Between")
    between.constraints.new("COPY_LOCATION").target = first
    leash(first)
    leash(other, radius=3)
    at_frame(1)
    plans.clear()
    with only_solving([TransformRef(second)]):
        leash(second, between)
        other.location.x = 1e-9
        assert_near(position(second), (0, 2, 0))
    assert plans == [("VIEWPORT", {"First", "Second"})]
    assert_near(position(other), (0, 3, 0))
