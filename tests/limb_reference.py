"""Two Points for one limb, written plainly from its definition, to check the solver against.

It shares no code with the add-on, and builds each roll from turns about axes instead of from frames.
Everything is in rig space.
"""

import numpy as np

DEFAULTS = {
    "primary": "FIRST",
    "distance_min": 0,
    "distance_max": 0,
    "smoothing": 0,
    "point_balance": 0,
    "volume": 0.75,
    "volume_min": 0.25,
    "volume_max": 2,
    "volume_mode": "FLAT",
    "skew": 0,
    "flatten": "ALLOW_3D",
    "depth_axis": "Y",
    "roll": "PLANE",
    "transform_type": "TRANSLATE",
}


def normalised(vector):
    return vector / np.linalg.norm(vector)


def about(axis, angle):
    """Return the rotation about an axis."""
    axis = normalised(np.asarray(axis, dtype=float))
    turned = [
        v * np.cos(angle) + np.cross(axis, v) * np.sin(angle) + axis * (axis @ v) * (1 - np.cos(angle))
        for v in np.eye(3)
    ]
    return np.column_stack(turned)


def angle_round(axis, start, end):
    """Return the angle from one vector to another, seen along a unit axis."""
    return np.arctan2(axis @ np.cross(start, end), start @ end - (start @ axis) * (end @ axis))


def shortest_arc(start, end):
    axis = np.cross(start, end)
    return about(axis, np.arctan2(np.linalg.norm(axis), start @ end)) if axis.any() else np.eye(3)


def share_of_turn(rotation, share):
    """Return the principal power of a rotation, which is its slerp from none."""
    values, vectors = np.linalg.eig(rotation.astype(complex))
    return (vectors @ np.diag(values**share) @ np.linalg.inv(vectors)).real


def share_of_map(linear, share):
    values, vectors = np.linalg.eigh(linear.T @ linear)
    stretch = vectors @ np.diag(np.sqrt(values)) @ vectors.T
    return share_of_turn(linear @ np.linalg.inv(stretch), share) @ ((1 - share) * np.eye(3) + share * stretch)


def flattened(a, b, flatten, depth, frames):
    if flatten == "IGNORE_3D":
        return b + depth * (depth @ (a - b))
    if flatten == "ALLOW_3D":
        return b
    camera = frames["camera"]
    seen_a, seen_b = (np.linalg.solve(camera, [*point, 1])[:3] for point in (a, b))
    seen = [*seen_b[:2], seen_a[2]] if frames.get("orthographic") else seen_b * seen_a[2] / seen_b[2]
    return (camera @ [*seen, 1])[:3]


def limb_matrix(rest, now, influence=1, **settings):
    """Return the matrix that takes a resting piece to its pose.

    `rest` and `now` hold the matrices "target" and "second_target" and, where they act, "pole_target", "camera"
    and the flag "orthographic".
    """
    s = {**DEFAULTS, **settings}
    primary, other = ("target", "second_target")[:: 1 if s["primary"] == "FIRST" else -1]
    depth = np.eye(3)["XYZ".index(s["depth_axis"])]
    a0, a = rest[primary][:3, 3], now[primary][:3, 3]
    b0 = flattened(a0, rest[other][:3, 3], s["flatten"], depth, rest)
    b = flattened(a, now[other][:3, 3], s["flatten"], depth, now)

    length = np.linalg.norm(b0 - a0)
    k = r = np.linalg.norm(b - a) / length
    if 0 < s["distance_max"] < r:
        k = s["distance_max"]
        if s["smoothing"]:
            e = min(r - s["distance_max"], s["smoothing"])
            k += e - e**2 / (2 * s["smoothing"])
    k = max(k, s["distance_min"], 0.001)
    u0 = normalised(b0 - a0)
    u = normalised(b - a) if r else u0
    start = a + s["point_balance"] * (r - k) * length * u

    across = normalised(np.cross(depth, u0))
    if s["roll"] == "PLANE":
        turn = about(depth, angle_round(depth, u0, u))
        roll = shortest_arc(turn @ u0, u) @ turn
    else:
        roll = shortest_arc(u0, u)
    if s["roll"] == "POLE":
        across = normalised(np.cross(np.cross(u0, rest["pole_target"][:3, 3] - a0), u0))
        roll = about(u, angle_round(u, roll @ across, now["pole_target"][:3, 3] - a)) @ roll
    change = now[primary][:3, :3] @ np.linalg.inv(rest[primary][:3, :3])
    if influence != 1:
        start, k = a0 + influence * (start - a0), 1 + influence * (k - 1)
        roll, change = share_of_turn(roll, influence), share_of_map(change, influence)

    width = max(k ** (-s["volume"] / (1 if s["volume_mode"] == "FLAT" else 2)), s["volume_min"])
    width = min(width, s["volume_max"] or np.inf)
    widths = [(across, width), (np.cross(u0, across), 1 if s["volume_mode"] == "FLAT" else width)]
    linear = np.outer(k * roll @ u0, u0)
    for c, scale in widths:
        linear += np.outer(scale * ((1 - s["skew"]) * roll @ c + s["skew"] * c), c)
    linear = {"TRANSLATE": linear, "TRANSFORM": change @ linear, "LOCAL_TRANSFORM": linear @ change}[
        s["transform_type"]
    ]

    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, start - linear @ a0
    return matrix
