"""Delete frees an object that only Tether still points to, also when undo brings that step back."""

import bpy
from scenes import assert_near, codes, empty, leash, position


def test_a_deleted_target_lets_go_of_its_children_after_undo_and_redo_too(window):
    post = empty("Post", (5, 0, 0))
    empty("Child", parent=post)
    leash(empty("Owner"), post)
    post.select_set(True)
    with window.context():
        bpy.ops.ed.undo_push()
    yield
    window.tap("DEL")
    yield
    for is_redo in (None, False, True):
        if is_redo is not None:
            window.tap("Z", ctrl=True, shift=is_redo)
            yield
        objects, is_deleted = bpy.data.objects, is_redo is not False
        assert (objects["Child"].parent is None) == is_deleted
        assert_near(position(objects["Child"])[0], 0 if is_deleted else 5)
        assert codes(objects["Owner"]) == ["MISSING_TARGET"] * is_deleted
