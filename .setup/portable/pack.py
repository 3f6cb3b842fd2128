"""usage: pack.py INSTALLATION CONDA_PREFIX OUTPUT_FOLDER

Adds to an installation the libraries that it needs and their notices, checks that it needs no more of a system than
glibc 2.28, and packs it as a tarball and as a wheel.
"""
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

GLIBC_FILES = re.compile(r"(ld-linux-x86-64|libc|libdl|libm|libpthread|librt)\.so\.\d")
NEWEST_GLIBC = (2, 28)
# The library may reach a descendant with an older glibc, whose loader must not reject it.
NEWEST_GLIBC_OF_PRELOADED = (2, 17)
LARGEST_TARBALL = 15_000_000

# The program loads this one by name when it first decodes an instruction.
LOADED_LATER = "libcapstone.so.[0-9]"
# The code of these packages is compiled in, so no library's file leads to them.
COMPILED_IN = {"cli11", "cpp-httplib", "libunwind"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_needed_by(file: Path) -> list[str]:
    names = re.findall(r"NEEDED +(\S+)", output_of("objdump", "--private-headers", file))
    return [name for name in names if not GLIBC_FILES.fullmatch(name)]


def require_glibc_at_most(file: Path, newest: tuple[int, int]) -> None:
    versions = re.findall(r" GLIBC_(\d+)\.(\d+)", output_of("objdump", "--private-headers", file))
    needed = max(((int(major), int(minor)) for major, minor in versions), default=newest)
    if needed > newest:
        sys.exit(f"{file} needs glibc {needed[0]}.{needed[1]}")


def require_no_absolute_search_path(file: Path) -> None:
    for folder in output_of("patchelf", "--print-rpath", file).strip().split(":"):
        if folder and not folder.startswith("$ORIGIN"):
            sys.exit(f"{file} looks for libraries in {folder}")


def add_libraries(installation: Path, conda: Path) -> set[Path]:
    """Returns the files that were copied."""
    folder = installation / "lib/heapscope"
    folder.mkdir()
    originals = set()
    wanted = libraries_needed_by(installation / "bin/heapscope")
    wanted += [file.name for file in conda.glob("lib/" + LOADED_LATER)]
    while wanted:
        name = wanted.pop()
        if not (folder / name).exists():
            originals.add((conda / "lib" / name).resolve())
            subprocess.run(["strip", "--strip-unneeded", "-o", folder / name, conda / "lib" / name], check=True)
            wanted += libraries_needed_by(folder / name)
    return originals


def add_notices(installation: Path, conda: Path, libraries: set[Path]) -> None:
    folder = installation / "share/doc/heapscope/notices/conda-forge"
    folder.mkdir(parents=True)
    lines = ["The libraries in lib/heapscope, and those that are compiled in, are these packages of conda-forge.",
             "Each folder here has a package's licence, and the recipe that names its source and builds it.", ""]
    for record in sorted(conda.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN and libraries.isdisjoint(conda / file for file in package["files"]):
            continue
        files = Path(package["extracted_package_dir"])
        # GCC's libraries have only their exception to the GPL, and among their files.
        licences = files / "info/licenses" if (files / "info/licenses").is_dir() else files / "share/licenses"
        shutil.copytree(licences, folder / package["name"])
        for recipe in ("meta.yaml", "recipe.yaml"):
            if (files / "info/recipe" / recipe).exists():
                shutil.copy(files / "info/recipe" / recipe, folder / package["name"])
        lines.append(f"{package['name']} {package['version']} {package['build']}: {package['license']}")
    shutil.copy("/usr/share/common-licenses/GPL-3", folder)
    (folder / "README").write_text("\n".join(lines) + "\n")


def write_tarball(installation: Path, version: str, output: Path) -> None:
    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    name = f"heapscope-{version}-linux-x86_64"
    path = output / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz") as tarball:
        tarball.add(installation, name, filter=without_owner)
    if path.stat().st_size > LARGEST_TARBALL:
        sys.exit(f"{path} is larger than {LARGEST_TARBALL:,} bytes")


def write_wheel(installation: Path, version: str, output: Path) -> None:
    """pip puts a wheel's data under its prefix, so the installation keeps its shape and no Python runs."""
    with tempfile.TemporaryDirectory() as work:
        shutil.copytree(installation, Path(work, f"heapscope-{version}.data/data"))
        information = Path(work, f"heapscope-{version}.dist-info")
        information.mkdir()
        (information / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: heapscope\nVersion: {version}\n"
            "Summary: A heap profiler that names what keeps memory alive\nDescription-Content-Type: text/markdown\n\n"
            + (installation / "share/doc/heapscope/README.md").read_text())
        (information / "WHEEL").write_text(
            "Wheel-Version: 1.0\nGenerator: heapscope\nRoot-Is-Purelib: false\nTag: py3-none-manylinux_2_28_x86_64\n")
        output_of(sys.executable, "-m", "wheel", "pack", "--dest-dir", output, work)


def main(installation: Path, conda: Path, output: Path) -> None:
    program, preloaded = installation / "bin/heapscope", installation / "lib/libheapscope.so"
    subprocess.run(["strip", program], check=True)
    # conda-forge's compiler adds its own folder to each search path. The older kind of path outranks LD_LIBRARY_PATH,
    # which is meant for the traced program.
    output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib/heapscope", program)
    output_of("patchelf", "--remove-rpath", preloaded)
    add_notices(installation, conda, add_libraries(installation, conda))
    for file in [program, *installation.glob("lib/heapscope/*")]:
        require_glibc_at_most(file, NEWEST_GLIBC)
        require_no_absolute_search_path(file)
    require_glibc_at_most(preloaded, NEWEST_GLIBC_OF_PRELOADED)
    if libraries_needed_by(preloaded):
        sys.exit(f"{preloaded} needs more than libc")
    version = output_of(program, "--version").split()[-1]
    write_tarball(installation, version, output)
    write_wheel(installation, version, output)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:4]))
