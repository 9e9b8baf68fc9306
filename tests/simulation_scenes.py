"""Simulations that hang on an owner, which Tether limits or which is keyed where that shows it."""

import bpy
import numpy as np
from render_scenes import make_linear
from scenes import armature, cube, empty, key, leash, mesh, skin, upright

FRAMES = range(1, 11)


def place_at(frame):
    """Keyed out to x = 3 and back, and limited to 1."""
    return min(0.5 * min(frame - 1, 13 - frame), 1)


def move(owner, how):
    """Have an owner show at `place_at`: by keys, or by one of Tether's routes."""
    if how == "keyed":
        key(owner, "location", {frame: (place_at(frame), 0, 0) for frame in range(14)})
    elif how == "following":  # Nothing in Blender tells that it changes with time.
        key(post := empty("Post"), "location", {frame: (place_at(frame) - 1, 0, 0) for frame in range(14)})
        make_linear(post)
        owner.location.x = 5
        leash(owner, post)
    else:
        key(owner, "location", {-1: (-1, 0, 0), 7: (3, 0, 0), 13: (0, 0, 0)})
        leash(owner)
        if how == "constrained natively":  # Its input takes a pass without its correction.
            owner.constraints.new("LIMIT_SCALE")
    make_linear(owner.id_data)


def sheet(name="Sheet", size=4, **attributes):
    """It hangs in the YZ plane, from its first row."""
    places = [(0, column / size - 0.4, -row / size) for row in range(size) for column in range(size)]
    corners = [row * size + column for row in range(size - 1) for column in range(size - 1)]
    made = mesh(name, places, [(each, each + 1, each + size + 1, each + size) for each in corners], **attributes)
    made.vertex_groups.new(name="Pin").add(list(range(size)), 1, "REPLACE")
    return made


def carrier_for(shaped, is_bone):
    if not is_bone:
        shaped.parent = empty("Owner")
        return shaped.parent
    rig = armature({"Bone": upright(0, 0, 0)})
    skin(shaped, rig, {"Bone": range(len(shaped.data.vertices))})
    return rig.pose.bones[0]


def cloth(how, is_bone=False):
    move(carrier_for(made := sheet(), is_bone), how)
    made.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    return made


def skinned_cloth(how):
    return cloth(how, is_bone=True)


def soft_body(how):
    move(made := sheet(), how)
    made.modifiers.new("Soft", "SOFT_BODY").settings.vertex_group_goal = "Pin"
    return made


def struck_cloth(how):
    move(ram := cube("Ram", 0.3), how)
    ram.modifiers.new("Collision", "COLLISION")
    made = sheet(location=(0.9, 0, 0.5))
    made.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    return made


def spray(emitter):
    bpy.context.view_layer.update()  # Blender places a particle of the first frame once, whatever moves afterwards.
    emitter.modifiers.new("Spray", "PARTICLE_SYSTEM")
    settings = emitter.particle_systems[0].settings
    settings.count, settings.frame_start, settings.frame_end = 23, 1, FRAMES[-1]
    return emitter


def skinned_particles(how):
    move(carrier_for(made := sheet(), is_bone=True), how)
    return spray(made)


def particles(how):
    move(made := sheet(), how)
    return spray(made)


def blown_particles(how):
    bpy.ops.object.effector_add(type="FORCE")
    bpy.context.object.field.strength = 30
    move(bpy.context.object, how)
    return spray(sheet(location=(0.7, 0, 0.3)))


def rigid_body(how, place=1.2):
    ram, ball = cube("Ram", 0.3), cube("Ball", 0.2, location=(place, 0, 0))
    move(ram, how)
    for body, role in ((ram, "PASSIVE"), (ball, "ACTIVE")):
        bpy.context.view_layer.objects.active = body
        bpy.ops.rigidbody.object_add(type=role)
    ram.rigid_body.kinematic, bpy.context.scene.use_gravity = True, False
    return ball


def build(simulation, how, **options):
    """Return the simulated object of a new file."""
    bpy.ops.wm.read_homefile(use_empty=True)
    simulated = simulation(how, **options)
    bpy.context.scene.frame_end = cache_of(simulated).frame_end = FRAMES[-1]
    bpy.context.view_layer.update()
    return simulated


def cache_of(simulated):
    if simulated.rigid_body:
        return bpy.context.scene.rigidbody_world.point_cache
    return (simulated.particle_systems or simulated.modifiers)[-1].point_cache


def points_of(simulated, depsgraph):
    evaluated = simulated.evaluated_get(depsgraph)
    if evaluated.particle_systems:
        found = evaluated.particle_systems[0].particles
        return np.array([each.location[:] if each.alive_state == "ALIVE" else (0, 0, 0) for each in found])
    return np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])


def played(simulated, frames=FRAMES):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(points_of(simulated, bpy.context.view_layer.depsgraph))
    return np.array(found)
