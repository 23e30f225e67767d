"""Takes off a host what the collection put there, and nothing else."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from glob import glob
from itertools import takewhile
from pathlib import Path
from typing import Any, Iterable

from . import apt_sources, driver_reload, layout
from .apt_entries import BACKUP
from .apt_mirror import LAST_MIRROR, moved_to_mirror
from .apt_transaction import TIME_LIMIT, Apt
from .cudnn_files import pending_links, update_links
from .ledger import read_ledger
from .old_versions import additions, is_build
from .packages import CONTAINER_PACKAGES, all_packages, is_driver_package
from .problems import Problem, RefusalError
from .removable_packages import removable
from .runtime_undo import undo_runtime_configuration
from .system import Outcome, link_target, read, read_json, run

APT = Path("/etc/apt")
APT_FILES = (
    *apt_sources.OUR_SOURCES,
    apt_sources.NVIDIA_PRIORITY,
    apt_sources.NVIDIA_KEY,
    apt_sources.LOCAL_PRIORITY,
    apt_sources.LOGINS,
    apt_sources.AUTHORITY,
    apt_sources.AUTHORITY_SETTINGS,
    LAST_MIRROR,
)
# A driver that stays cannot do without these.
DRIVER_FILES = (layout.NOUVEAU_BLACKLIST, layout.FABRIC_MODULES, layout.PERSISTENCE_UNIT, layout.DKMS_SIGNING)
SERVICES = ("nvidia-fabricmanager", "nvidia-persistenced")


class Removal:
    def __init__(self) -> None:
        self.ledger = read_ledger()
        added, installed = self.ledger["packages"], all_packages()
        has_driver = any(is_driver_package(p.name, p.version) for p in installed)
        has_runfile = os.path.exists(layout.RUNFILE_UNINSTALLER)
        # The host's earlier driver cannot be brought back, so the one that took its place stays.
        may_go = self.ledger.get("had_driver") is False
        self.ours = [name for role, names in added.items() if may_go or role != "nvidia_driver" for name in names]
        self.packages, self.needed = removable(self.ours)
        self.drops_runfile = may_go and has_runfile and self.ledger["driver_runfile"]
        drivers = {p.name for p in installed if is_driver_package(p.name, p.version)}
        self.drops_driver = bool(self.drops_runfile or drivers & set(self.packages))
        self.keeps_driver = (has_driver or has_runfile) and not self.drops_driver
        configured = [*layout.CONFIG_FILES, *glob(f"{layout.KERNELS}/*/kernel.json")]
        self.files = [
            *(p for p in configured if layout.MARK in read(p) and not (self.keeps_driver and p in DRIVER_FILES)),
            *(str(APT / name) for name in APT_FILES if (APT / name).exists()),
        ]
        toolkits = [
            Path(root) for root in glob("/usr/local/cuda-*") if read_json(f"{root}/{layout.MANIFEST}").get("ours")
        ]
        built = [*Path(layout.ENV_BUILDS).glob("*-*-*"), *Path(layout.CUDNN_ROOT).glob("[0-9]*")]
        self.trees = [*filter(is_build, built), *toolkits]
        self.runtime_files = undo_runtime_configuration(check_mode=True)
        self.theirs = sorted(path for tree in self.trees for path in additions(tree))

    def summary(self) -> dict[str, Any]:
        state = [folder for folder in (f"{layout.ROOT}/verify", layout.CACHE, layout.LEDGER) if os.path.exists(folder)]
        removed = [*self.packages, *([layout.RUNFILE_UNINSTALLER] if self.drops_runfile else [])]
        kept = ["the driver, as the host had one before"] if self.keeps_driver else []
        kept += [f"{name}, which other packages need" for name in self.needed]
        kept += [f"{folder}, where somebody has added files" for folder in sorted({p.parent for p in self.theirs})[:20]]
        return {
            "removed": [*removed, *self.runtime_files, *self.files, *map(str, self.trees), *state],
            "kept": kept,
            "drops_driver": self.drops_driver,
            "drops_container_toolkit": any(map(CONTAINER_PACKAGES.match, self.packages)),
            "folders": [*map(str, self.trees), *map(_toolkit_root, filter(_toolkit_root, self.packages))],
        }

    def carry_out(self, apt: Apt, services: list[dict[str, str]]) -> None:
        """The ledger goes last, so that another run finishes one that broke off."""
        undo_runtime_configuration()
        if self.drops_driver:
            self._stop_driver(services)
        update_links(pending_links(Path(os.devnull)))
        for root in filter(None, map(_toolkit_root, self.packages)):
            _unlink(link for link in Path(root).glob("nvvm/bin/g[c+][c+]") if link.is_symlink())
        if self.packages:
            _require(apt.get("purge", *self.packages), "apt cannot remove the packages")
        for tree in self.trees:
            _remove_except(tree, set(self.theirs))
        _unlink(
            link for link in Path(layout.ENV_LINKS).glob("*") if (link_target(link) or "").startswith(layout.ENV_BUILDS)
        )
        _unlink([Path(layout.CUDNN_LINK)])
        _restore_cuda_link(*self.ledger.get("cuda_link", [None, None]))
        _restore_sources()
        _unlink(map(Path, self.files))
        run(["ldconfig"], TIME_LIMIT)
        if self.drops_driver:
            run(["systemctl", "daemon-reload"], TIME_LIMIT)
            run(["update-initramfs", "-u", "-k", "all"], TIME_LIMIT)
        self._remove_state()

    def _stop_driver(self, services: list[dict[str, str]]) -> None:
        if os.path.isdir("/sys/module/nvidia"):
            driver_reload.unload(services)
        for service in SERVICES:
            run(["systemctl", "disable", "--now", service], TIME_LIMIT)
        if self.drops_runfile:
            _require(run([layout.RUNFILE_UNINSTALLER, "--silent"], TIME_LIMIT), "The runfile's uninstaller fails")

    def _remove_state(self) -> None:
        keys = [] if self.keeps_driver else [os.path.dirname(layout.SITE_KEY)]
        kept = (layout.LOCAL_REPOSITORIES, layout.WAY_BACK, layout.RUNFILES)
        for folder in (f"{layout.ROOT}/verify", *kept, layout.CACHE, *keys):
            shutil.rmtree(folder, ignore_errors=True)
        _unlink(map(Path, (layout.VERIFY_RESULT, layout.PAUSED, layout.TRANSACTION, layout.LEDGER)))
        _unlink(Path(layout.ENV_BUILDS).glob("*-*-*.txt"))
        emptied = [layout.ENV_BUILDS, layout.ENV_LINKS, layout.CUDNN_ROOT, layout.ROOT, layout.STATE]
        for path in map(Path, self.files):
            # The folders that a package owns stay, even if they are empty.
            made = takewhile(lambda folder: run(["dpkg-query", "--search", str(folder)], 60).code, path.parents)
            emptied += [str(folder) for folder in made if len(folder.parts) > (4 if "local" in folder.parts else 2)]
        for folder in emptied:
            with suppress(OSError):
                os.rmdir(folder)


def _toolkit_root(package: str) -> str:
    match = re.fullmatch(r"cuda-toolkit-(\d+)-(\d+)", package)
    return f"/usr/local/cuda-{match[1]}.{match[2]}" if match else ""


def _require(outcome: Outcome, failure: str) -> None:
    if outcome.code:
        raise RefusalError(Problem("uninstall_failed", f"{failure}:\n{outcome.tail()}", "Mend that, and run again."))


def _unlink(paths: Iterable[Path]) -> None:
    for path in list(paths):
        path.unlink(missing_ok=True)


def _remove_except(tree: Path, theirs: set[Path]) -> None:
    # They tell a later run what was added, and so go last.
    last = [tree / "requirements.txt", tree / layout.MANIFEST]
    for parent, folders, files in os.walk(tree, topdown=False):
        for path in (Path(parent, name) for name in files + folders):
            if path not in theirs and path not in last:
                with suppress(OSError):
                    path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
    if any(tree in path.parents for path in theirs):
        # With no manifest, what is left is somebody else's to every later run.
        _unlink(last)
    else:
        shutil.rmtree(tree)


def _restore_cuda_link(target: str | None, real_root: str | None) -> None:
    choices = re.findall(
        r"Alternative: (.+)\nPriority: (\d+)", run(["update-alternatives", "--query", "cuda"], 60).stdout
    )
    for root in (root for root, priority in choices if priority == layout.CHOICE_PRIORITY):
        run(["update-alternatives", "--remove", "cuda", root], 60)
    if real_root is None:
        return
    if target == "/etc/alternatives/cuda":
        run(["update-alternatives", "--set", "cuda", real_root], 60)
    elif not os.path.exists("/usr/local/cuda"):
        run(["update-alternatives", "--remove-all", "cuda"], 60)
        _unlink([Path("/usr/local/cuda")])
        if target:
            os.symlink(target, "/usr/local/cuda")


def _restore_sources() -> None:
    """Only a file that nothing but the mirror has changed goes back. Entries that were broken stay disabled."""
    mirror = read(APT / LAST_MIRROR).strip()
    for backup in [*APT.glob(f"sources.list{BACKUP}"), *APT.glob(f"sources.list.d/*{BACKUP}")] if mirror else []:
        name = str(backup.relative_to(APT))[: -len(BACKUP)]
        if moved_to_mirror(APT, {name: read(backup)}, mirror).get(name) == read(APT / name):
            backup.replace(APT / name)
