"""Each `test_` generator in this folder's test files is a scenario, played in one shared Blender window.

pytest reads their names without importing the files, so the files can import bpy and tether.
"""

import ast
from pathlib import Path

import pytest
from printed import assert_no_errors
from toolkit.window_process import ScenarioError, WindowProcess

PROCESS = pytest.StashKey[WindowProcess]()


def shared_process(config):
    program = config.getoption("--window")
    if not program:
        pytest.skip("needs a Blender with a window: python3 tools/test.py --window PATH")
    if PROCESS not in config.stash:
        config.stash[PROCESS] = WindowProcess(program)
        config.add_cleanup(config.stash[PROCESS].close)
    return config.stash[PROCESS]


@pytest.fixture
def window_process(pytestconfig):
    return shared_process(pytestconfig)


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent == Path(__file__).parent:
        return ScenarioFile.from_parent(parent, path=module_path)
    return None


class ScenarioFile(pytest.File):
    def collect(self):
        for node in ast.parse(self.path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                yield Scenario.from_parent(self, name=node.name, line=node.lineno)


class Scenario(pytest.Item):
    def __init__(self, *, line, **details):
        super().__init__(**details)
        self.line = line

    def runtest(self):
        printed = shared_process(self.config).play(self.path, self.name)
        print(printed)
        assert_no_errors(printed)

    def repr_failure(self, excinfo):
        if excinfo.errisinstance((ScenarioError, AssertionError)):
            return str(excinfo.value)
        return super().repr_failure(excinfo)

    def reportinfo(self):
        return self.path, self.line - 1, self.name
