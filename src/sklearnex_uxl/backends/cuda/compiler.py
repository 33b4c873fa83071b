"""Compiles a source file for one architecture with NVRTC, and keeps the machine code on disk."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from sklearnex_uxl.operations.contract import Declined

SOURCES = Path(__file__).with_name("kernels")
# A multiplication is fused with an addition only where the source says so, since stock's last bits count.
_OPTIONS = ("--std=c++17", "--fmad=false", "--generate-line-info")

Macros = tuple[tuple[str, str], ...]


@functools.cache
def _nvrtc() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    try:
        return ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)
    except RuntimeError:
        raise Declined("NVRTC, which comes with CuPy and with PyTorch for CUDA, is not installed") from None


def version() -> tuple[int, int]:
    major, minor = ctypes.c_int(), ctypes.c_int()
    _nvrtc().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return major.value, minor.value


def _strings(texts: list[bytes]) -> Any:
    return (ctypes.c_char_p * len(texts))(*texts)


def _output(program: ctypes.c_void_p, kind: str) -> bytes:
    getattr(_nvrtc(), f"nvrtcGet{kind}Size")(program, ctypes.byref(size := ctypes.c_size_t()))
    getattr(_nvrtc(), f"nvrtcGet{kind}")(program, buffer := ctypes.create_string_buffer(size.value))
    return buffer.raw


def _compiled(name: bytes, source: bytes, headers: dict[bytes, bytes], options: list[bytes]) -> bytes:
    nvrtc, program = _nvrtc(), ctypes.c_void_p()
    included = len(headers), _strings([*headers.values()]), _strings([*headers])
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, name, *included)
    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), _strings(options)):
            log = _output(program, "ProgramLog").decode(errors="replace").strip("\0\n")
            raise Declined(f"NVRTC cannot compile {name.decode()}: {log}")
        return _output(program, "CUBIN")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def machine_code(name: str, macros: Macros, architecture: int) -> bytes:
    """A cached file starts with the digest of the rest, so that a damaged one is compiled again."""
    source = (SOURCES / f"{name}.cu").read_bytes()
    headers = {path.name.encode(): path.read_bytes() for path in sorted(SOURCES.glob("*.cuh"))}
    options = [*_OPTIONS, f"--gpu-architecture=sm_{architecture}", *(f"-D{key}={to}" for key, to in macros)]
    key = hashlib.sha256(repr((version(), source, headers, options)).encode()).hexdigest()
    path = platformdirs.user_cache_path("sklearnex-uxl", appauthor=False) / "cuda" / f"{name}-{key[:32]}"
    with suppress(OSError):
        if (kept := path.read_bytes())[:32] == hashlib.sha256(kept[32:]).digest():
            return kept[32:]
    code = _compiled(f"{name}.cu".encode(), source, headers, [each.encode() for each in options])
    with suppress(OSError):  # a read-only home costs only the time to compile
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(code).digest() + code)
        Path(file.name).replace(path)
    return code
