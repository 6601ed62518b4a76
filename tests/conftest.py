"""What every test shares."""

from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def offline(request, monkeypatch):
    if not request.node.get_closest_marker("live"):
        monkeypatch.setenv("AGENTKIT_OFFLINE", "1")
        monkeypatch.delenv("AGENTKIT_MODEL", raising=False)


@pytest.fixture(scope="session")
def shared_data():
    """Public test data that is kept beside the repository, not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data is not in ../shared/data")
    return folder
