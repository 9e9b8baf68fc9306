"""How often plans are made, and for whom. Planning costs as much as a hundred frames."""

import bpy
import pytest
from scenes import assert_near, at_frame, cube, empty, key, leash, position
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.plan.plan import Plan
from tether.addon.engine.solver.solver import only_solving


@pytest.fixture
def plans(monkeypatch):
    """The names of the owners in each plan that is made."""
    made, make = [], Plan.__init__

    def counted(plan, *arguments, **options):
        make(plan, *arguments, **options)
        made.append({ref.object.name for ref in plan.solvers})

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


def test_an_unrelated_object_keeps_the_plan_and_a_new_parent_does_not(scene, plans):
    owner, post = empty("Owner", (0, 5, 0)), empty("Post")
    leash(owner, post)
    key(post, "location", {1: (0, 0, 0), 9: (0, 1, 0)})
    at_frame(1)
    plans.clear()
    above = empty("Unrelated", (0, -9, 0))
    assert_near(position(owner), (0, 1, 0))
    assert plans == []
    owner.parent = above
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
    assert plans == [{"First", "Second"}]
    assert_near(position(other), (0, 3, 0))
