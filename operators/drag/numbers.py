"""Numbers that are typed during a drag."""

import math
from dataclasses import dataclass
from typing import Any

from bpy.utils import units  # type: ignore[attr-defined]

_DIGITS = "ZERO ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE"
# For events that bring no text.
_LETTERS = {
    **{name: str(digit) for digit, word in enumerate(_DIGITS.split()) for name in (word, f"NUMPAD_{digit}")},
    **{
        prefix + name: letter
        for name, letter in (("PERIOD", "."), ("MINUS", "-"), ("SLASH", "/"))
        for prefix in ("", "NUMPAD_")
    },
}
_LONGEST = 12


@dataclass
class _Field:
    text: str = ""
    is_negative: bool = False
    is_inverse: bool = False

    @property
    def value(self) -> float:
        number = float(f"0{self.text}")
        return (1 / number if self.is_inverse and number else number) * (-1 if self.is_negative else 1)

    def __str__(self) -> str:
        return "-" * self.is_negative + "1/" * self.is_inverse + self.text


class TypedNumbers:
    """As in Blender: minus negates, a slash inverts, and Tab goes to the next axis."""

    def __init__(self) -> None:
        self._fields, self._index = [_Field() for _ in range(3)], 0

    def __bool__(self) -> bool:
        return any(map(str, self._fields))

    def take(self, event: Any, count: int) -> bool:
        """Tell whether the event edited one of `count` numbers."""
        if event.value not in ("PRESS", "DOUBLE_CLICK"):
            return False
        self._index %= count
        field, letter = self._fields[self._index], event.unicode or _LETTERS.get(event.type, "")
        if event.type == "TAB":
            self._index = (self._index + (-1 if event.ctrl else 1)) % count
        elif event.type == "BACK_SPACE":
            if field.text and not event.ctrl:
                field.text = field.text[:-1]
            else:
                self._fields[self._index] = _Field()
        elif letter == "-":
            field.is_negative ^= True
        elif letter == "/":
            field.is_inverse ^= True
        elif letter in (".", ","):
            field.text += "." * ("." not in field.text)
        elif letter.isascii() and letter.isdigit():
            field.text = (field.text + letter)[:_LONGEST]
        else:
            return False
        return True

    def values(self, count: int) -> list[float]:
        return [field.value for field in self._fields[:count]]

    def text(self, count: int) -> str:
        fields = enumerate(self._fields[:count])
        return "  ".join(f"[{field}{'|' * (index == self._index)}]" for index, field in fields)


def typed_unit(context: Any, mode: str) -> float:
    """Return the length, or for `ROTATE` the angle, that a typed 1 stands for."""
    settings = context.scene.unit_settings
    if mode == "ROTATE":
        return 1.0 if settings.system_rotation == "RADIANS" else math.radians(1)
    if settings.system == "NONE":
        return 1.0
    usual = "FEET" if settings.system == "IMPERIAL" else "METERS"
    name = usual if settings.length_unit == "ADAPTIVE" else settings.length_unit
    return float(units.to_value(settings.system, "LENGTH", f"1 {name.lower()}") / settings.scale_length)
