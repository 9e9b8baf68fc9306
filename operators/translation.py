"""Keep all of Tether's labels in a translation context of their own."""

from functools import cache
from typing import Any, TypeVar

from bpy.types import UILayout

from ..addon.data.properties import TRANSLATION_CONTEXT

Registered = TypeVar("Registered", bound=type)


def in_own_context(registered: Registered) -> Registered:
    """Give an operator, panel, menu or group the context, and its properties too. Call it before registering."""
    setattr(registered, "bl_translation_context", TRANSLATION_CONTEXT)  # noqa: B010
    for base in registered.__mro__:
        for annotation in getattr(base, "__annotations__", {}).values():
            if hasattr(annotation, "keywords"):
                annotation.keywords.setdefault("translation_context", TRANSLATION_CONTEXT)
    return registered


class Layout:
    """Stands in for a UILayout, and passes the context with every text. So do the layouts that it returns."""

    def __init__(self, layout: Any) -> None:
        vars(self)["_layout"] = layout

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._layout, name)
        if not callable(found):
            return found
        return lambda *arguments, **options: _wrapped(found(*arguments, **_contexts(name) | options))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._layout, name, value)


@cache
def _contexts(function: str) -> dict[str, str]:
    layout_type: Any = UILayout
    parameters = layout_type.bl_rna.functions[function].parameters.keys()
    return {name: TRANSLATION_CONTEXT for name in parameters if name.endswith("_ctxt")}


def _wrapped(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_wrapped, result))
    return Layout(result) if isinstance(result, UILayout) else result
