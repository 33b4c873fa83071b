import functools
import os
import shutil

import pytest

from tests.installation.workshop import Environment, Workshop


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    return Workshop((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "workshop")


@pytest.fixture
def new_environment(workshop, tmp_path):
    yield functools.partial(Environment, workshop, tmp_path / "environment")
    shutil.rmtree(tmp_path)
