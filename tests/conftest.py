"""What every test shares."""

import os
import signal
import sys
from pathlib import Path

import nbformat
import nbval.kernel
import pytest
from helpers.paths import ROOT
from hypothesis import settings
from nbformat.v4 import new_code_cell, new_notebook

from coursekit.common.settings import load_env, selected_model
from coursekit.running.nbval_session import LIVE_SETTING

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# Containers often set this. uv compiles nothing, so each kernel and each other Python that a test
# starts would compile all that it imports anew, which takes several times as long.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# A background job inherits "ignore", and the tests of Ctrl-C would then wait in vain.
signal.signal(signal.SIGINT, signal.default_int_handler)

MOST_WORKERS = 4  # each one collects every test, and more would wait for the browser's anyway
OWN_SETTINGS = {key: value for key, value in os.environ.items() if LIVE_SETTING.fullmatch(key)}


def start_kernel(*arguments, start=nbval.kernel.start_new_kernel, **options):
    """Jupyter picks a kernel's ports before it starts, and another worker's test can take one."""
    try:
        return start(*arguments, **options)
    except RuntimeError:
        return start(*arguments, **options)


nbval.kernel.start_new_kernel = start_kernel


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """Spread the whole suite over the cores. `-n` in addopts would slow a run of a few tests."""
    option = config.option
    if config.pluginmanager.hasplugin("xdist") and not hasattr(config, "workerinput"):
        if option.numprocesses is None and is_whole_suite(config):
            option.numprocesses = min(os.cpu_count() or 1, MOST_WORKERS)
        if option.numprocesses and option.dist == "no":
            # A notebook's cells need one kernel, and so one worker.
            option.dist, option.loadscopereorder = "loadfile", False
    return (yield)


def is_whole_suite(config):
    option = config.option
    named = config.args_source != pytest.Config.ArgsSource.TESTPATHS
    chosen = option.keyword or option.markexpr not in ("", "not browser")
    watched = option.usepdb or option.trace or option.capture == "no"
    return not (named or chosen or watched or config.getoption("lf", False))


def pytest_collection_modifyitems(config, items):
    if hasattr(
        config, "workerinput"
    ):  # the longest file starts first, so that it does not end last
        items.sort(key=lambda item: not item.get_closest_marker("browser"))
    # These run only when named. With `-m` in addopts, `-m "not browser"` would run them.
    for marker in ("live", "site", "types"):
        if marker not in config.option.markexpr:
            unnamed = [item for item in items if item.get_closest_marker(marker)]
            items[:] = [item for item in items if item not in unnamed]
            config.hook.pytest_deselected(items=unnamed)


@pytest.fixture(autouse=True)
def offline(request, monkeypatch):
    """Hide your own keys and model from every test but the live ones."""
    if not request.node.get_closest_marker("live"):
        monkeypatch.setenv("AGENTKIT_OFFLINE", "1")
        for key, value in OWN_SETTINGS.items():
            if os.environ.get(key) == value:
                monkeypatch.delenv(key)


@pytest.fixture
def live_model_name():
    load_env(ROOT)
    return selected_model()


@pytest.fixture(autouse=True)
def forget_temporary_modules(tmp_path_factory):
    """A module that one test wrote and imported must not stand in for another test's."""
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = getattr(sys.modules[name], "__file__", None)
        if file and Path(file).is_relative_to(tmp_path_factory.getbasetemp()):
            del sys.modules[name]


@pytest.fixture(scope="session")
def shared_data():
    """Public test data that is kept beside the repository, not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data is not in ../shared/data")
    return folder


@pytest.fixture
def small_course(tmp_path, monkeypatch):
    """An empty course in place of the real one. Returns a function that writes its notebooks."""
    root = tmp_path / "clone"
    monkeypatch.setattr("coursekit.common.paths.PACKAGED_COURSE", root / "coursekit" / "course")

    def write(name, *cells):
        cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(new_notebook(cells=cells), root / name)
        return root / name

    return write
