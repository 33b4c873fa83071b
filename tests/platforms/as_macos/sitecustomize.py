"""With this folder on PYTHONPATH, each Python lacks the calls that macOS lacks, and spawns its children."""

import os
import posix
from multiprocessing import context

_LINUX_ONLY = ("sched_getaffinity", "sched_setaffinity", "memfd_create", "eventfd", "pidfd_open", "pipe2")
for name in (
    *_LINUX_ONLY,
    "getrandom",
    "posix_fadvise",
    "posix_fallocate",
    "fdatasync",
    "getxattr",
    "listxattr",
):
    for module in os, posix:
        vars(module).pop(name, None)
os.process_cpu_count = os.cpu_count
context._default_context._default_context = context._concrete_contexts["spawn"]
