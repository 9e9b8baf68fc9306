"""Blender prints what a handler, a panel or a draw callback raises, and carries on."""


def assert_no_errors(printed):
    for sign in ("Traceback", "Dependency cycle"):
        assert sign not in printed, f"Blender printed an error:\n{printed}"
