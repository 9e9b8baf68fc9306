"""Read Blender's collections into arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def read_all(items: Any, name: str, width: int = 1, dtype: type = np.float32) -> NDArray[Any]:
    """Return one property of every item: a row for each, or with a width of 1 a number."""
    values: NDArray[Any] = np.empty(len(items) * width, dtype=dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values
