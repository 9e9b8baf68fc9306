"""How a kind declares its settings. The data layer turns each into a Blender property.

Blender saves only values that were set, and saves a menu as its number, so defaults and menu
numbers are part of the stored format.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, Literal, NamedTuple

from ...maths.tolerances import LARGEST


class Off(NamedTuple):
    """For a number whose 0 means "none". The panel then shows this label in its place, beside a checkbox."""

    label: str
    on_value: float  # What the checkbox sets.


@dataclass(frozen=True)
class Setting:
    """What every setting has. A hidden one is stored, but neither shown, keyed nor taken by `add`."""

    label: str
    description: str
    _: KW_ONLY
    hidden: bool = False
    is_structural: bool = False  # It changes what depends on what, so it cannot be keyed.
    # The first stored format that has it, and what older files act as if it were, where that is not its default.
    # Kinds that share a property may differ in these.
    since_format: int = field(default=1, compare=False)
    value_before: object = field(default=None, compare=False)


@dataclass(frozen=True)
class Number(Setting):
    """A float, or a vector of them if the default is a tuple."""

    default: float | tuple[float, ...] = 0.0
    _: KW_ONLY
    unit: Literal["NONE", "LENGTH", "ANGLE", "FACTOR"] = "NONE"
    minimum: float = -LARGEST
    maximum: float = LARGEST
    slider: tuple[float, float] | None = None  # The range of dragging; typing can pass it.
    off: Off | None = None


@dataclass(frozen=True)
class Integer(Setting):
    """A whole number, or a vector of them if the default is a tuple."""

    default: int | tuple[int, ...] = 0
    _: KW_ONLY
    minimum: int = 0
    maximum: int = 2**31 - 1
    off: Off | None = None


@dataclass(frozen=True)
class Toggle(Setting):
    """A checkbox, or one per axis if the default is a tuple."""

    default: bool | tuple[bool, ...] = False


class Option(NamedTuple):
    """One entry of a menu. Its number is what files store, so it can never change."""

    identifier: str
    number: int
    label: str
    description: str = ""
    since_format: int = 1


@dataclass(frozen=True)
class Menu(Setting):
    """A choice among options; the first is the default."""

    options: tuple[Option, ...]

    @property
    def default(self) -> str:
        return self.options[0].identifier


@dataclass(frozen=True)
class Reference(Setting):
    """An object, or one of its bones if `bone` names the setting that holds the bone's name."""

    bone: str | None = None
    _: KW_ONLY
    object_types: tuple[str, ...] = ()  # Empty for any.
    # Left empty it is no problem, and the step has no frame for it. Kinds that share a property may differ in this.
    is_optional: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class VertexGroup(Setting):
    """The name of a vertex group of the object that the `Reference` setting `of` holds. Steps read it as a menu."""

    of: str
    default: ClassVar[str] = ""


class Section(NamedTuple):
    """A sub-panel. Settings that none of a kind's sections names stand in its main panel."""

    label: str
    settings: tuple[str, ...]
    is_closed: bool = False
