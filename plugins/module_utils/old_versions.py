"""Removes environments and cuDNNs that have been replaced, once nothing needs them."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Iterable

from . import layout
from .processes import folders_in_use
from .system import link_target, read_json
from .versions import numbers
from .way_back import folders_on_record


def is_build(folder: Path) -> bool:
    """One that broke off has its list of wheels in it or beside it."""
    signs = (folder / layout.MANIFEST, folder / "requirements.txt", Path(f"{folder}.txt"))
    return any(map(os.path.exists, signs))


def additions(folder: Path) -> list[Path]:
    """Return what somebody has put into a finished environment or cuDNN."""
    finished = next((path for path in (folder / "requirements.txt", folder / layout.MANIFEST) if path.exists()), None)
    if not finished:
        return []
    since, found = finished.stat().st_ctime, []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        # A file's own time of change also moves when a cache that shares it is cleared.
        if os.stat(parent).st_mtime > since:
            links = [name for name in folders if os.path.islink(f"{parent}/{name}")]
            entries = (Path(parent, name) for name in files + links if not name.startswith("gpufleet"))
            found += [entry for entry in entries if entry.lstat().st_ctime > since and entry.lstat().st_nlink == 1]
    return [entry for entry in found if not _is_our_link(entry, found)]


def _is_our_link(entry: Path, added: list[Path]) -> bool:
    """The collection links a compiler into a toolkit, and ldconfig links libraries to their names."""
    target = link_target(entry) or ""
    if entry.match("nvvm/bin/g??"):
        return target.startswith(f"/usr/bin/{entry.name}-")
    return target.startswith(f"{entry.name}.") and entry.match("lib*.so.*") and entry.with_name(target) not in added


def discard(folder: Path) -> None:
    """Without its manifest, a folder that is half removed passes for nothing."""
    (folder / layout.MANIFEST).unlink(missing_ok=True)
    shutil.rmtree(folder)


def prune(keep: int) -> list[str]:
    builds: dict[str, list[Path]] = {}
    for build in Path(layout.ENV_BUILDS).glob("*-*-*"):
        builds.setdefault(build.name.rsplit("-", 2)[0], []).append(build)
    in_use = folders_in_use() | folders_on_record()
    removed = [
        folder for name, own in builds.items() for folder in _prune(own, f"{layout.ENV_LINKS}/{name}", keep, in_use)
    ]
    for manifest in Path(layout.ENV_BUILDS).glob(f"*/{layout.MANIFEST}"):
        in_use.update(map(os.path.dirname, read_json(manifest).get("library_dirs", [])))
    cudnns = list(Path(layout.CUDNN_ROOT).glob("[0-9]*"))
    # Programs that were linked against an earlier major need one of those.
    in_use.update(newest_of_each_major(map(str, _oldest_first(cudnns))))
    return removed + _prune(cudnns, layout.CUDNN_LINK, keep, in_use)


def newest_of_each_major(cudnn_folders: Iterable[str]) -> list[str]:
    ranked = sorted((numbers(os.path.basename(folder)), folder) for folder in cudnn_folders)
    return list({version[0]: folder for version, folder in ranked}.values())


def _oldest_first(folders: list[Path]) -> list[Path]:
    finished = [folder for folder in folders if (folder / layout.MANIFEST).exists()]
    return sorted(finished, key=lambda folder: (folder / layout.MANIFEST).stat().st_mtime)


def _prune(folders: list[Path], link: str, keep: int, in_use: set[str]) -> list[str]:
    earlier = [folder for folder in _oldest_first(folders) if str(folder) != link_target(link)]
    unneeded = [f for f in earlier[: max(len(earlier) - keep, 0)] if str(f) not in in_use and not additions(f)]
    for folder in unneeded:
        discard(folder)
    return list(map(str, unneeded))
