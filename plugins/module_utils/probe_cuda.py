"""The CUDA toolkits and the copies of cuDNN on a host."""

from __future__ import annotations

import os
import re
from glob import glob
from pathlib import Path
from typing import Any

from . import layout
from .cudnn_files import header_version, pending_links
from .packages import Package
from .probe_damage import damaged_cudnn
from .probe_envs import conda_builds
from .probe_loader import stray_copy
from .system import first_match, link_target, read, read_bytes, read_json
from .versions import agree, major, series, upstream


def _system_libraries() -> str:
    return f"/usr/lib/{os.uname().machine}-linux-gnu"


def toolkits(packages: list[Package]) -> list[dict[str, Any]]:
    versions = {package.name: upstream(package.version) for package in packages}
    found = []
    for root in sorted(Path("/usr/local").glob("cuda*")):
        suffix = root.name[len("cuda-") :].replace(".", "-")
        if root.is_symlink() or not (root / "bin/nvcc").exists() or not re.fullmatch(r"(\d+-\d+)?", suffix):
            continue
        packaged = versions.get(f"cuda-toolkit-{suffix}")
        runfile = read_json(root / layout.MANIFEST)
        # From 11.0 on, version.txt counts builds and not updates.
        declared = (
            runfile.get("version")
            or read_json(root / "version.json").get("cuda", {}).get("version")
            or first_match(r"^CUDA Version ((?:[89]|10)\.[\d.]+)", read(root / "version.txt"))
        )
        if not (suffix or declared):
            continue
        found.append(
            {
                "version": packaged or declared or suffix.replace("-", "."),
                "source": "nvidia" if packaged else "other",
                "root": str(root),
                "real_root": str(root.resolve()),
                "packaged_nvcc": f"cuda-nvcc-{suffix}" in versions,
                **({"runfile": runfile} if runfile else {}),
                "compiler_link": link_target(root / "nvvm/bin/g++"),
            }
        )
    if "nvidia-cuda-toolkit" in versions:
        found.append({"version": versions["nvidia-cuda-toolkit"], "source": "distro", "root": "/usr"})
    return found


def default_toolkit() -> dict[str, Any]:
    """Return what /usr/local/cuda and the nvcc on everybody's PATH lead to."""
    return {
        "link": os.path.realpath("/usr/local/cuda") if os.path.islink("/usr/local/cuda") else None,
        "has_alternative": link_target("/usr/local/cuda") == "/etc/alternatives/cuda",
        "is_folder": os.path.isdir("/usr/local/cuda") and not os.path.islink("/usr/local/cuda"),
        "alternatives": re.findall(r"(?m)^/usr/local/cuda-[\d.]+$", read("/var/lib/dpkg/alternatives/cuda")),
        "nvcc": os.path.realpath(layout.NVCC_WRAPPER) if os.path.lexists(layout.NVCC_WRAPPER) else None,
    }


def compilers() -> dict[str, Any]:
    names = [os.path.basename(path) for path in glob("/usr/bin/g++-*")]
    default = first_match(r"g\+\+-(\d+)$", os.path.realpath("/usr/bin/g++"))
    return {
        "default": int(default) if default else None,
        "installed": sorted(int(name[4:]) for name in names if name[4:].isdigit()),
    }


def check_compilers() -> dict[str, list[str]]:
    """Return the packages of each nvcc that the collection keeps for its checks."""
    finished = Path(layout.CHECK_COMPILERS).glob("*/conda-meta/cuda-nvcc-[0-9]*.json")
    # A build that broke off leaves its list beside it.
    folders = [record.parents[1] for record in finished if not os.path.exists(f"{record.parents[1]}.txt")]
    return {str(folder): conda_builds(folder) for folder in folders}


def local_repositories() -> list[str]:
    return sorted(os.path.dirname(release) for release in glob(f"{layout.LOCAL_REPOSITORIES}/*/Release"))


def loader_folders() -> list[str]:
    """Return the folders in which the dynamic loader's cache knows a CUDA runtime or a cuDNN."""
    paths = re.findall(rb"\0(/[^\0]*)/libcud(?:art|nn)\.so", read_bytes("/etc/ld.so.cache"))
    return sorted({os.path.realpath(os.fsdecode(path)) for path in paths})


def cudnns(packages: list[Package], installed_toolkits: list[dict[str, Any]], hashes: bool) -> list[dict[str, Any]]:
    found = [_our_cudnn(folder, hashes) for folder in sorted(Path(layout.CUDNN_ROOT).glob("[0-9]*"))]
    found += [
        _foreign_cudnn(f"{toolkit['root']}/include", f"{toolkit['root']}/lib64", series(toolkit["version"]))
        for toolkit in installed_toolkits
        if toolkit["source"] != "distro"
    ]
    debs = " ".join(f"{package.name}={package.version}" for package in packages if package.name.startswith("libcudnn"))
    packaged_for = first_match(r"cuda-?(\d+(?:\.\d+)?)", debs)
    found.append(_foreign_cudnn("/usr/include", _system_libraries(), packaged_for))
    if not os.path.islink("/usr/local/include/cudnn.h"):
        found.append(_foreign_cudnn("/usr/local/include", "/usr/local/lib", None))
    return [cudnn for cudnn in found if cudnn]


def _our_cudnn(folder: Path, hashes: bool) -> dict[str, Any] | None:
    version, manifest = header_version(folder / "include"), read_json(folder / layout.MANIFEST)
    if not version or not manifest or not (folder / f"lib/libcudnn.so.{major(version)}").exists():
        return None
    live = link_target(layout.CUDNN_LINK) == str(folder)
    return {
        # The headers lack the fourth number.
        "version": max(version, manifest["version"], key=len) if agree(version, manifest["version"]) else version,
        "cuda": manifest.get("build", manifest["cuda"]),
        "sha256": manifest["sha256"],
        "include": str(folder / "include"),
        "lib": str(folder / "lib"),
        "real_lib": os.path.realpath(folder / "lib"),
        "live": live,
        # With a RUNPATH, a process that has loaded this copy takes the other parts from it too.
        "finds_its_parts": b"$ORIGIN" in _start_of(folder / f"lib/libcudnn.so.{major(version)}"),
        "linked": live and not pending_links(folder) and not (folder / layout.STAGED).exists(),
        **({"staged": True} if (folder / layout.STAGED).exists() else {}),
        "damaged": damaged_cudnn(folder, manifest, hashes),
        "stray": stray_copy(f"{folder}/lib/libcudnn.so.{major(version)}") if live else None,
    }


def _start_of(library: Path) -> bytes:
    with library.open("rb") as file:
        return file.read(1 << 18)


def _foreign_cudnn(include: str, lib: str, cuda: str | None) -> dict[str, Any] | None:
    version = header_version(Path(include))
    if not version or not os.path.exists(f"{lib}/libcudnn.so.{major(version)}"):
        return None
    return {"version": version, "cuda": cuda, "sha256": None, "include": include, "lib": lib, "live": False}


def config_files() -> dict[str, str]:
    # The limit keeps a copy of the real nvcc out of the facts.
    paths = [*layout.CONFIG_FILES, *glob(f"{layout.KERNELS}/*/kernel.json")]
    return {path: read(path)[:65536] for path in paths if os.path.isfile(path) and not os.path.islink(path)}
