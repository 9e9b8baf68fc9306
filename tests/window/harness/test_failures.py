"""A scenario that goes wrong in any way must fail its test."""

from pathlib import Path

import pytest
from printed import assert_no_errors
from toolkit.window_process import ScenarioError

FAULTY = Path(__file__).with_name("faulty_scenarios.py")


def test_a_crash_fails(window_process):
    with pytest.raises(ScenarioError, match="Blender crashed"):
        window_process.play(FAULTY, "crashes")


def test_a_failed_assertion_fails_and_shows_its_variables(window_process):
    with pytest.raises(ScenarioError, match="answer = 41"):
        window_process.play(FAULTY, "wrong")


def test_an_error_in_a_draw_callback_is_caught(window_process):
    printed = window_process.play(FAULTY, "raises_while_drawing")
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        assert_no_errors(printed)
