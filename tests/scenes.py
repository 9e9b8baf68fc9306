"""Build small scenes, and read what Blender shows and renders."""

import bpy
import numpy as np
import tether


def link(name, data=None, location=(0, 0, 0), parent=None, collection=None, **attributes):
    made = bpy.data.objects.new(name, data)
    (collection or bpy.context.scene.collection).objects.link(made)
    made.location, made.parent = location, parent
    for attribute, value in attributes.items():
        setattr(made, attribute, value)
    return made


def empty(name="Empty", location=(0, 0, 0), **attributes):
    return link(name, None, location, **attributes)


def mesh(name, vertices, faces=(), **attributes):
    data = bpy.data.meshes.new(name)
    data.from_pydata(vertices, [], faces)
    return link(name, data, **attributes)


def cube(name="Cube", half=1.0, **attributes):
    corners = [(x, y, z) for x in (-half, half) for y in (-half, half) for z in (-half, half)]
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return mesh(name, corners, faces, **attributes)


def armature(bones, name="Rig", **attributes):
    """`bones` maps a name to (head, tail), (head, tail, parent) or (head, tail, parent, connected)."""
    rig = link(name, bpy.data.armatures.new(name), **attributes)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, (head, tail, *hanging) in bones.items():
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = head, tail
        if hanging:
            bone.parent, bone.use_connect = rig.data.edit_bones[hanging[0]], any(hanging[1:])
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def upright(*head):
    """A bone at `head` whose axes are the armature's."""
    return head, (head[0], head[1] + 1, head[2])


def skin(skinned, rig, weights):
    """`weights` maps a bone's name to the vertices that follow it."""
    for bone, vertices in weights.items():
        skinned.vertex_groups.new(name=bone).add(list(vertices), 1, "REPLACE")
    skinned.modifiers.new("Armature", "ARMATURE").object = rig


def key(struct, name, values):
    """Key a property at each frame of `values`, a dictionary."""
    for frame, value in values.items():
        setattr(struct, name, value)
        struct.keyframe_insert(name, frame=frame)


def drive(struct, name, source, path, index=-1):
    """Drive a property by a data path of `source`."""
    driver = struct.driver_add(name, index).driver
    driver.type = "SUM"
    target = driver.variables.new().targets[0]
    target.id, target.data_path = source, path
    return driver


def leash(owner, target=None, radius=1.0, **settings):
    """Keep an owner within a sphere, round a target if there is one."""
    placement = {} if target is None else {"source": "TARGET", "target": target}
    return tether.add(owner, "KEEP_IN_VOLUME", geometry={"type": "SPHERE", "radius": radius}, **placement, **settings)


def shown(owner, depsgraph=None):
    """The world matrix of an object or pose bone, after an update."""
    evaluated = owner.id_data.evaluated_get(depsgraph or bpy.context.evaluated_depsgraph_get())
    matrix = evaluated.matrix_world
    return np.array(
        matrix @ evaluated.pose.bones[owner.name].matrix if isinstance(owner, bpy.types.PoseBone) else matrix
    )


def position(owner):
    return shown(owner)[:3, 3]


def shown_vertices(shaped):
    evaluated = shaped.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])


def at_frame(frame, *owners):
    """The matrices of these owners straight after a frame change, with no further update."""
    bpy.context.scene.frame_set(frame)
    return np.array([shown(owner, bpy.context.view_layer.depsgraph) for owner in owners])


def codes(owner):
    return [problem.code for problem in tether.problems(owner)]


def assert_near(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=0)


def rendered(frames, *owners, read=shown):
    """The matrices, or whatever is read, that a final animation render sees, by frame."""
    scene, seen = bpy.context.scene, {}

    class Recorder(bpy.types.RenderEngine):
        bl_idname = bl_label = "RECORDER"

        def render(self, depsgraph):
            seen[depsgraph.scene.frame_current] = np.array([read(owner, depsgraph) for owner in owners])

    bpy.utils.register_class(Recorder)
    engine = scene.render.engine
    try:
        scene.camera = scene.camera or link("Camera", bpy.data.cameras.new("Camera"))
        scene.render.engine, scene.render.filepath = "RECORDER", bpy.app.tempdir + "recorded"
        scene.render.resolution_x = scene.render.resolution_y = 4
        scene.frame_start, scene.frame_end = min(frames), max(frames)
        bpy.ops.render.render(animation=True)
    finally:
        scene.render.engine = engine
        bpy.utils.unregister_class(Recorder)
    return seen


def save_and_reload(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
