import gc
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from explorer.demo.kit import CONFIG_FILE, TOKENS
from explorer.demo.server import serving


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a server, which leaves a core idle."""
    return min(2 * os.cpu_count(), 8)


def pytest_collection_finish():
    """Otherwise the collector walks every imported library again and again, which stalls the UI's tests."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@pytest.fixture(autouse=True)
def isolation(request):
    """Not for the tests that the demo saves in a clone, which need the variables that it printed."""
    if not request.path.is_relative_to(Path(__file__).with_name("regression")):
        request.getfixturevalue("no_ambient_settings")
        request.getfixturevalue("folder")


@pytest.fixture
def no_ambient_settings(monkeypatch):
    """No test may find a real model key or a developer's config, or leave a variable behind."""
    before = set(os.environ)
    for name in before:
        if name.startswith(("ANTHROPIC_", "OPENAI_", "EXPLORER_", "AWS_", "GOOGLE_", "CLOUD_ML_")):
            monkeypatch.delenv(name)
    yield
    for name in set(os.environ) - before:
        del os.environ[name]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, since commands write to the one that they run in."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def earlier_folders(tmp_path_factory):
    return tmp_path_factory.mktemp("earlier")


@pytest.fixture
def once_per_module(folder, earlier_folders):
    """Fills the working folder by calling `fill`. A module's later tests get a copy of what it left under `name`."""

    def run(name, fill):
        if (earlier := earlier_folders / name).exists():
            shutil.copytree(earlier, folder, dirs_exist_ok=True)
        else:
            fill()
            shutil.copytree(folder, earlier)

    return run


@pytest.fixture
def library(folder, monkeypatch):
    """Starts the demo API with the given bugs, configured as `explorer demo --serve` would leave it."""
    with ExitStack() as servers:

        def start(*bugs):
            url = servers.enter_context(serving(bugs))
            for name, value in {"EXPLORER_BASE_URL": url, "EXPLORER_CONFIG": CONFIG_FILE, **TOKENS}.items():
                monkeypatch.setenv(name, str(value))
            return url

        yield start
