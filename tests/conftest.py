import os
import signal

# SciPy reads this when it is imported, and array_api_dispatch demands it.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

import pytest
from hypothesis import HealthCheck, settings

from tests.system import CONFIG_VARIABLE, IS_LINUX, IS_X86

pytest.register_assert_rewrite("tests.awkward", "tests.comparison", "tests.tables")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=500)
settings.register_profile("emulated", settings.get_profile("seeded"), max_examples=4)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# A shell starts a background job with Ctrl-C ignored, and the tests that send it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

for variable in [name for name in os.environ if name.startswith("SKLEARNEX_UXL")]:
    del os.environ[variable]
os.environ.pop("SKLEARNEX_VERBOSE", None)
# The workers share the cores, so an idle thread of OpenMP's or OpenBLAS's must not spin.
os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_THREAD_TIMEOUT="4")
# A table that --tune has saved for this machine would change which backend takes a call.
os.environ[CONFIG_VARIABLE] = os.path.join(os.path.dirname(__file__), "no-configuration")


def _why_no_onedal():
    import onedal_bindings

    try:
        onedal_bindings.version()
    except onedal_bindings.OneDALUnavailable as reason:
        return str(reason)


def pytest_collection_modifyitems(items):
    """Only the platform excuses oneDAL: on Linux for x86-64 its tests run, and fail if it is missing."""
    if IS_LINUX and IS_X86:
        return
    no_onedal = _why_no_onedal()
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if marker := item.get_closest_marker("x86_64"):
            item.add_marker(pytest.mark.skip(f"{marker.args[0]} is set up only on Linux for x86-64"))
        elif no_onedal and (item.get_closest_marker("onedal") or parameters.get("backend") == "onedal"):
            item.add_marker(pytest.mark.skip(no_onedal))
