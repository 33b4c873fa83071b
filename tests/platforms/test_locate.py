"""How the build finds oneDAL."""

import re

import pytest

from tests.subprocesses import ROOT, python
from tests.system import only_linux

pytestmark = only_linux("a build with oneDAL")

NAMES = ("onedal", "onedal_parameters", "onedal_core", "onedal_thread")


def stand_in(prefix, lib="lib", include="include", machine=183, release=(2026, 2), names=NAMES):
    """As much of a oneDAL for aarch64 as the search reads."""
    version = "#define __INTEL_DAAL__ {}\n#define __INTEL_DAAL_MINOR__ {}\n".format(*release)
    files = {f"{lib}/lib{name}.so.4": bytes(18) + bytes([machine, 0]) for name in names}
    files |= {
        f"{include}/oneapi/dal.hpp": b"",
        f"{include}/services/library_version_info.h": version.encode(),
    }
    for name, content in {**files, "conda-meta/dal-devel-2026.json": b""}.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_bytes(content)
    return str(prefix)


def locate(status=0, **variables):
    variables = {"DALROOT": "", "CONDA_PREFIX": "", "PREFIX": "", "TBBROOT": "", **variables}
    done = python("-I", ROOT / "cpp/onedal/locate.py", "aarch64", status=status, **variables)
    return dict(re.findall(r"set\(ONEDAL_(\w+) \[==\[(.*)\]==\]\)", done.stdout)), done.stderr


def test_the_wheels_of_another_architecture_are_passed_over():
    assert locate()[0]["LIBRARIES"] == ""


@pytest.mark.parametrize("variable", ["DALROOT", "CONDA_PREFIX", "PREFIX"])
@pytest.mark.parametrize(("lib", "include"), [("lib", "include/dal"), ("lib/arm", "include")])
def test_a_prefix_is_found_and_remembered(tmp_path, variable, lib, include):
    found = locate(**{variable: stand_in(tmp_path, lib, include)})[0]
    assert found["LIBRARIES"].split(";") == [f"{tmp_path}/{lib}/lib{name}.so.4" for name in NAMES]
    assert f"{tmp_path}/{include}" in found["INCLUDE"].split(";")
    assert found["RPATH"].startswith(f"{tmp_path}/{lib};")


def test_dalroot_comes_before_conda_and_needs_no_parameters_library(tmp_path):
    own = stand_in(tmp_path / "own", names=(NAMES[0], *NAMES[2:]))
    found = locate(DALROOT=own, CONDA_PREFIX=stand_in(tmp_path / "conda"))[0]
    assert [path.startswith(own) for path in found["LIBRARIES"].split(";")] == [True] * 3


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"include": "elsewhere"}, "it has no include/oneapi/dal.hpp"),
        ({"release": (2025, 9)}, "its release is 2025.9, and 2026.2 or later is needed"),
        ({"machine": 62}, "it has no libonedal.so.4 for aarch64"),
        ({"names": NAMES[:3]}, "it has no libonedal_thread.so.4"),
    ],
)
def test_a_flaw_stops_the_build_under_dalroot_but_not_in_conda(tmp_path, flaw, reason):
    prefix = stand_in(tmp_path, **flaw)
    assert reason in locate(DALROOT=prefix, status=1)[1]
    found, message = locate(CONDA_PREFIX=prefix)
    assert reason in message and not found["LIBRARIES"]
