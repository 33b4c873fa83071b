import os
import platform
import signal

# SciPy reads this when it is imported, and array_api_dispatch demands it.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.awkward", "tests.comparison")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# A shell starts a background job with Ctrl-C ignored, and the tests that send it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

for variable in [name for name in os.environ if name.startswith("SKLEARNEX_UXL")]:
    del os.environ[variable]


def pytest_collection_modifyitems(items):
    """Only the architecture excuses oneDAL: on x86-64 its tests run, and fail if it is missing."""
    if platform.machine() == "x86_64":
        return
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if item.get_closest_marker("onedal") or parameters.get("backend") == "onedal":
            item.add_marker(pytest.mark.skip(f"no oneDAL wheel exists for {platform.machine()}"))
