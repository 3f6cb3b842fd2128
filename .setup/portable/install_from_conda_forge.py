"""usage: install_from_conda_forge.py LIST PREFIX

Installs the packages of LIST, one on each line, in the folder PREFIX.
"""
import asyncio
import sys
from pathlib import Path

import rattler  # type: ignore  # only the portable build's own environment has it


async def install(packages: list[str], prefix: Path) -> None:
    # What runs on glibc 2.28 may be chosen, whatever this machine has.
    system = [rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version),
                                            rattler.BuildString("0"))
              for name, version in (("__glibc", "2.28"), ("__linux", "4.18"), ("__unix", "0"))]
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]).read_text().splitlines(), Path(sys.argv[2])))
