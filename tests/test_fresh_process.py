import subprocess

import bpy
import pytest
from fresh_process import run_in_fresh_blender

REPORT = "import sys, bpy; print(bpy.app.version, hasattr(bpy.data.objects['Cube'], 'tether'), sys.argv[1:])"
FAULTY_HANDLER = """
    import bpy
    bpy.app.handlers.frame_change_post.append(lambda *_: 1 / 0)
    bpy.context.scene.frame_set(2)
"""


@pytest.mark.parametrize("tether", [True, False])
def test_starts_the_same_blender_with_or_without_tether(tether):
    assert f"{bpy.app.version} {tether} ['a b', '3']" in run_in_fresh_blender(REPORT, "a b", 3, tether=tether)


@pytest.mark.parametrize(
    ("source", "message"), [(FAULTY_HANDLER, "ZeroDivisionError"), ("import sys; sys.exit(3)", "status 3")]
)
def test_fails_when_the_process_does(source, message):
    with pytest.raises(AssertionError, match=message):
        run_in_fresh_blender(source, tether=False)


def test_gives_up_at_the_time_limit():
    with pytest.raises(subprocess.TimeoutExpired):
        run_in_fresh_blender("import time; time.sleep(60)", tether=False, timeout=0.2)
