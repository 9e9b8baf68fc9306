"""Match, Bake, Unbake and Clamp Keys in random order, on random files."""

import pytest
from clip_soak import soak


@pytest.mark.parametrize("seed", [2, 4, 11])
def test_a_short_soak_of_the_tools_that_write_actions(scene, seed, tmp_path):
    assert any(step.startswith("bake") and "refused" not in step for step in soak(seed, tmp_path))
