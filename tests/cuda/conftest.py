"""Every test here runs on the GPU through CuPy and through PyTorch, or else on the emulator."""

from unittest import mock

import pytest

from sklearnex_uxl.devices import discovery
from tests.cuda import emulator
from tests.devices.places import GPUS, STRICT, Place

EMULATED = Place(STRICT.library, emulator.NAME)


@pytest.fixture(params=GPUS or [EMULATED], ids=lambda place: place.library, scope="module")
def gpu(request):
    """The place of device arrays. Its library also drives the GPU for NumPy input."""
    if not GPUS:
        with emulator.plugged_in():
            yield request.param
        return
    with mock.patch.object(discovery, "_library", lambda: (discovery._kind(request.param.library), 1)):
        yield request.param
