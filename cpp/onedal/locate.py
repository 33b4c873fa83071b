"""Print the folders that hold the oneDAL wheels' headers and libraries, as a CMake list."""

from collections.abc import Iterator
from importlib import metadata
from pathlib import Path


def folders(distribution: str, member: str) -> Iterator[str]:
    for found in metadata.distributions(name=distribution):
        for file in found.files or ():
            path = Path(file.locate()).resolve().as_posix()
            if path.endswith(member):
                yield path.removesuffix(member)


print(";".join([*folders("daal-include", "/oneapi/dal.hpp"), *folders("daal", "/libonedal.so.4")]))
