"""Moved."""

from ..arrays.rotation import RotationConstraint
from .kind import REFERENCE

__all__ = ["REFERENCE", "RotationConstraint"]
