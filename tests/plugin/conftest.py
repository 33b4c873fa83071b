import pytest

from tests.plugin.environment import Environment


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "un environnement à part")
