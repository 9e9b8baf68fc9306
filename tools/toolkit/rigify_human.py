"""Runs inside Blender: generate Rigify's human, as a production rig to test and time against."""

import io
from contextlib import redirect_stdout

import addon_utils
import bpy


def generate_human() -> bpy.types.Object:
    """Add the generated rig to the scene, in Object Mode, and return it. This takes several seconds."""
    was_on = addon_utils.check("rigify")[1]
    with redirect_stdout(io.StringIO()):  # Rigify prints every step.
        addon_utils.enable("rigify", default_set=True)
    try:
        bpy.ops.object.armature_human_metarig_add()
        metarig = bpy.context.object
        with redirect_stdout(io.StringIO()):
            bpy.ops.pose.rigify_generate()
        rig = metarig.data.rigify_target_rig
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.data.objects.remove(metarig)
    finally:
        if not was_on:
            addon_utils.disable("rigify", default_set=True)
    return rig
