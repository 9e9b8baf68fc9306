"""Resting values in the sidebar."""

import bpy
import tether
from hand_support import start_posing, type_in
from scenes import empty, key, leash
from tether.addon.api.resting_values import resting_value
from tether.panels.resting_values import TETHER_PT_resting_values


def register_again(options, draw):
    bpy.utils.unregister_class(TETHER_PT_resting_values)
    TETHER_PT_resting_values.bl_options, TETHER_PT_resting_values.draw = options, draw
    bpy.utils.register_class(TETHER_PT_resting_values)


def test_the_sidebar_lists_resting_values_and_its_buttons_edit_them(window):
    owner, drawn = empty("Owner", (5, 0, 0)), []
    limit = leash(owner, radius=2)
    key(limit.geometry, "radius", {1: 3})
    key(limit.geometry, "rotation", {1: (1, 0, 0)})
    key(limit, "enabled", {1: True})
    key(limit, "when", {1: "DRAG"})
    key(tether.stack(owner), "influence", {1: 0.5})
    options, draw = TETHER_PT_resting_values.bl_options, TETHER_PT_resting_values.draw
    register_again(set(), lambda panel, context: drawn.append(draw(panel, context)))
    try:
        yield from start_posing(window, owner)
        yield from window.open_sidebar("Tether")
        assert drawn
    finally:
        register_again(options, draw)

    def press(setting):
        window.move(window.center)
        yield
        with window.context():
            bpy.ops.tether.set_resting_value(
                "INVOKE_DEFAULT", holder=owner.session_uid, path=limit.path_from_id() + setting
            )
        yield

    yield from press(".enabled")
    assert (resting_value(limit, "enabled"), limit.enabled) == (False, True)
    yield from press(".geometry.radius")
    type_in(window, "4\n")
    yield
    window.tap("RET")
    yield
    assert (resting_value(limit.geometry, "radius"), limit.geometry.radius) == (4, 3)
