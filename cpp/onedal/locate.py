"""Find oneDAL for the processor that the argument names, and print CMake commands that say where it is.

It is looked for under DALROOT, then in a conda prefix, then in the wheels ``daal`` and ``daal-include``.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

OLDEST = (2026, 2)
SUFFIX = ".so.4"
LIBRARY_FOLDERS = ("lib", "lib64", "lib/intel64", "lib/arm", "lib/intel64/gcc4.8")
ELF_MACHINES = {"x86_64": 62, "aarch64": 183}
# From the installed module: the lib folder of its prefix, and that of uv's --target.
BESIDE_THE_PACKAGE = ["$ORIGIN/../../..", "$ORIGIN/../lib"]


class Unusable(Exception):
    pass


class OneDAL(NamedTuple):
    include: list[Path]
    libraries: list[Path]


def folders_with(member: str, folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in folders if (folder / member).is_file()]


def release(include: list[Path]) -> tuple[int, ...]:
    member = "services/library_version_info.h"
    text = "".join((folder / member).read_text("utf-8") for folder in folders_with(member, include)[:1])
    return tuple(map(int, re.findall(r"#define\s+__INTEL_DAAL(?:_MINOR)?__\s+(\d+)", text)))


def runs_on(library: Path, processor: str) -> bool:
    with library.open("rb") as file:
        machine = int.from_bytes(file.read(20)[18:], "little")
    return machine == ELF_MACHINES.get(processor, machine)


def examine(header_folders: list[Path], library_folders: list[Path], processor: str) -> OneDAL:
    include = [each for folder in header_folders for each in (folder, folder / "dal") if each.is_dir()]
    if not folders_with("oneapi/dal.hpp", include):
        raise Unusable("it has no include/oneapi/dal.hpp")
    if (found := release(include)) < OLDEST:
        names = (".".join(map(str, each)) or "unknown" for each in (found, OLDEST))
        raise Unusable("its release is {}, and {} or later is needed".format(*names))
    for folder in folders_with(f"libonedal{SUFFIX}", library_folders):
        if runs_on(folder / f"libonedal{SUFFIX}", processor):
            # A build may have put the parameters into libonedal.
            names = ("onedal", "onedal_parameters", "onedal_core", "onedal_thread")
            paths = [folder / f"lib{name}{SUFFIX}" for name in names]
            if missing := [path for path in paths[2:] if not path.is_file()]:
                raise Unusable(f"it has no {missing[0].name}")
            return OneDAL(include, [path for path in paths if path.is_file()])
    raise Unusable(f"it has no libonedal{SUFFIX} for {processor}")


def under(prefix: Path, processor: str) -> tuple[OneDAL, list[object]]:
    """The user's own oneDAL. The module remembers where it is, and where its TBB is."""
    found = examine([prefix / "include"], [prefix / folder for folder in LIBRARY_FOLDERS], processor)
    tbb_roots = [prefix, prefix.parent.parent / "tbb/latest"]  # the second is a release's own layout
    tbb_roots[:0] = [Path(root).resolve()] if (root := os.environ.get("TBBROOT")) else []
    tbb = folders_with("libtbb.so.12", (root / folder for root in tbb_roots for folder in LIBRARY_FOLDERS))
    return found, [*dict.fromkeys([found.libraries[0].parent, *tbb[:1]]), *BESIDE_THE_PACKAGE]


def conda_prefixes() -> list[Path]:
    """That of this Python, the active environment, and the one that conda-build installs into."""
    named = (sys.prefix, os.environ.get("CONDA_PREFIX"), os.environ.get("PREFIX"))
    prefixes = dict.fromkeys(Path(name).resolve() for name in named if name)
    # By conda's own record, since pip puts the wheels' files in the same folders.
    return [prefix for prefix in prefixes if any(prefix.glob("conda-meta/dal-*.json"))]


def wheel_folders(distribution: str, member: str) -> Iterator[Path]:
    for found in metadata.distributions(name=distribution):
        for file in found.files or ():
            path = Path(file.locate()).resolve().as_posix()
            if path.endswith(member):
                yield Path(path.removesuffix(member))


def locate(processor: str) -> tuple[OneDAL, list[object]]:
    """oneDAL, with no libraries if there is none, and the module's RPATH."""
    if root := os.environ.get("DALROOT"):
        try:
            return under(Path(root).resolve(), processor)
        except Unusable as reason:
            sys.exit(f"DALROOT is {root}, but {reason}. Correct DALROOT, or unset it.")
    for prefix in conda_prefixes():
        try:
            return under(prefix, processor)
        except Unusable as reason:
            print(f"The oneDAL in {prefix} is passed over: {reason}.", file=sys.stderr)
    headers = list(wheel_folders("daal-include", "/oneapi/dal.hpp"))[:1]
    libraries = list(wheel_folders("daal", f"/libonedal{SUFFIX}"))
    try:
        return examine(headers, libraries, processor), [*BESIDE_THE_PACKAGE]
    except Unusable:
        return OneDAL([], []), []


if __name__ == "__main__":
    onedal, rpath = locate(sys.argv[1])
    for name, values in {"INCLUDE": onedal.include, "LIBRARIES": onedal.libraries, "RPATH": rpath}.items():
        print(f"set(ONEDAL_{name} [==[{';'.join(map(str, values))}]==])")
