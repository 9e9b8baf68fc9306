"""A second method for every primitive: dense samples of its surface, and a test for its inside."""

import numpy as np

ALONG = np.linspace(0, 1, 4001)
U, V = (values.ravel() for values in np.meshgrid(np.linspace(0, 1, 161), np.linspace(0, 1, 81)))
PLACED = {"center": (0.2, -0.1, 0.3), "rotation": (0.4, -0.7, 1.1)}
SHAPES = {
    "rectangle": {"type": "RECTANGLE", "size": (2, 1, 5)},
    "line": {"type": "LINE", "start": (-1, 0.3, 0.2), "end": (0.8, -0.4, 0.6)},
    "circle": {"type": "CIRCLE", "radius": 0.9},
    "disc": {"type": "DISC", "radius": 0.9},
    "arc": {"type": "ARC", "radius": 1.1, "angle_start": 2.0, "angle_end": -2.2},
    "long arc": {"type": "ARC", "radius": 1.1, "angle_start": -0.5, "angle_end": 4.3},
    "sector": {"type": "SECTOR", "radius": 1.2, "angle_start": 0.3, "angle_end": 1.3},
    "wide sector": {"type": "SECTOR", "radius": 1.2, "angle_start": 1.0, "angle_end": 5.5},
}
VOLUMES = {
    "sphere": {"type": "SPHERE", "radius": 1.1},
    "box": {"type": "BOX", "size": (2, 1.2, 1.6)},
    "cylinder": {"type": "CYLINDER", "radius": 0.9, "length": 1.5},
    "capsule": {"type": "CAPSULE", "radius": 0.5, "length": 1.2},
}
SCALES = {"even": (1.3, 1.3, 1.3), "uneven": (2, 1, 0.6), "mirrored": (-1, 0.7, 1.5)}
FLATTENING = {"flat": (1.5, 0, 1), "needle": (0, 0, 2), "nothing": (0, 0, 0)}


def frame(scale=(1, 1, 1), rotation=(0, 0, 0), origin=(0, 0, 0)):
    matrix = np.diag([*scale, 1.0])
    for axis, angle in enumerate(rotation):
        turn, a, b = np.eye(4), (axis + 1) % 3, (axis + 2) % 3
        turn[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        matrix = turn @ matrix
    matrix[:3, 3] = origin
    return matrix


def apply(matrix, points):
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def on_target(geometry, scale, turned=True):
    """Return the settings that lay geometry out on a scaled target, and the matrix that this comes to."""
    target = frame(scale, (0.3, 0.5, -0.2), (0.1, 0.2, -0.1))
    settings = {"geometry": {**geometry, **(PLACED if turned else {})}, "frames": {"geometry": target}}
    return settings, target @ frame(rotation=PLACED["rotation"], origin=PLACED["center"]) if turned else target


def scatter(count, spread=1.3, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 3)) * spread


def gaps(points, samples):
    """Return each point's distance to the nearest sample."""
    squares = (samples**2).sum(axis=1) - 2 * points @ samples.T
    return np.linalg.norm(points - samples[squares.argmin(axis=1)], axis=1)


def _ring(angles, radii, heights=0):
    return np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=1)


def _spine(geometry, matrix):
    """Return points along a capsule, and its radius."""
    points = apply(matrix, np.outer(np.linspace(-0.5, 0.5, 401), (0, 0, geometry["length"])))
    return points, geometry["radius"] * np.linalg.norm(matrix[:3, :2], 2)


def samples(geometry, matrix):
    """Return points all over a shape, or over a volume's surface."""
    name, radius, length = geometry["type"], geometry.get("radius"), geometry.get("length")
    start = geometry.get("angle_start", 0)
    span = (geometry["angle_end"] - start) % (2 * np.pi) if "angle_end" in geometry else 2 * np.pi
    ball = _ring(2 * np.pi * U, np.sin(np.pi * V), np.cos(np.pi * V))
    square = np.stack([U - 0.5, V - 0.5, 0 * U], axis=1)
    if name == "CAPSULE":
        spine, radius = _spine(geometry, matrix)
        axis = np.linalg.svd(np.outer(matrix[:3, 2], matrix[:3, 2]))[0].T
        tube = spine[np.rint(400 * V).astype(int)] + _ring(2 * np.pi * U, radius)[:, :2] @ axis[1:]
        caps = np.where((ball @ matrix[:3, 2] > 0)[:, None], spine[-1], spine[0]) + radius * ball
        return np.concatenate([tube, caps])
    own = {
        "RECTANGLE": lambda: square * geometry["size"],
        "LINE": lambda: np.outer(1 - ALONG, geometry["start"]) + np.outer(ALONG, geometry["end"]),
        "ARC": lambda: _ring(start + span * ALONG, radius),
        "SECTOR": lambda: _ring(start + span * U, radius * V),
        "SPHERE": lambda: radius * ball,
        "BOX": lambda: geometry["size"]
        * np.concatenate([np.roll(np.add(square, (0, 0, side)), axis, 1) for axis in range(3) for side in (-0.5, 0.5)]),
        "CYLINDER": lambda: np.concatenate(
            [_ring(span * U, radius, length * (V - 0.5))]
            + [_ring(span * U, radius * V, side * length) for side in (-0.5, 0.5)]
        ),
    }
    return apply(matrix, own[{"CIRCLE": "ARC", "DISC": "SECTOR"}.get(name, name)]())


def inside(geometry, matrix, points, slack=1e-9):
    name = geometry["type"]
    if name == "CAPSULE":
        spine, radius = _spine(geometry, matrix)
        start, span = spine[0], spine[-1] - spine[0]
        along = np.clip((points - start) @ span / (span @ span), 0, 1)
        return np.linalg.norm(points - start - np.outer(along, span), axis=1) <= radius + slack
    own = apply(np.linalg.inv(matrix), points)
    if name == "BOX":
        return (np.abs(own) <= np.divide(geometry["size"], 2) + slack).all(axis=1)
    within = np.linalg.norm(own[:, : 3 if name == "SPHERE" else 2], axis=1) <= geometry["radius"] + slack
    return within & (np.abs(own[:, 2]) <= geometry.get("length", np.inf) / 2 + slack)


def assert_nearest(found, points, dense, spacing=0.06):
    """No sample is nearer than what was found, and what was found lies among the samples."""
    assert np.all(np.linalg.norm(found - points, axis=1) <= gaps(points, dense) + 1e-5)
    assert gaps(found, dense).max() <= spacing


def ray_gaps(points, origin, direction):
    offsets = points - origin
    return np.linalg.norm(offsets - np.outer(np.maximum(offsets @ direction, 0), direction), axis=1)
