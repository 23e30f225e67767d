"""One look at everything that matters on a host. It changes nothing."""

from __future__ import annotations

import os
import pwd
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from . import (
    claim,
    layout,
    probe_activity,
    probe_cuda,
    probe_driver,
    probe_envs,
    probe_gpus,
    probe_health,
    probe_kernels,
    probe_runtimes,
    secure_boot,
)
from .apt_entries import has_clashing_entries
from .dpkg_state import has_unmerged_updates
from .ledger import read_ledger
from .packages import Package, all_packages, is_driver_package, is_toolkit_package
from .probe_damage import damaged_packages
from .probe_next_boot import module_bars
from .system import first_match, read, read_json, sha256_of
from .versions import upstream

SUPPORT_PACKAGES = re.compile(
    r"linux-(image|headers)-|(python3|ca-certificates|nvlsm|dkms|gcc|make|libc6-dev|perl|libxml2|xz-utils|openssl|mokutil)$"
)
CONTAINER_SIGNS = ("/run/systemd/container", "/run/.containerenv", "/.dockerenv", "/run/secrets/kubernetes.io")


def probe(with_activity: bool, hashes: bool = False, user: str = "root") -> dict[str, Any]:
    with ThreadPoolExecutor(4) as pool:
        system, pci = _operating_system(), probe_gpus.pci_devices()
        kernels, services = pool.submit(probe_kernels.kernels), pool.submit(probe_driver.services)
        addresses = [gpu["address"] for gpu in pci["gpus"]]
        gpus = pool.submit(_gpus, addresses, lambda: probe_driver.keeps_gpus_awake(services.result()))
        everything = all_packages()
        packages = [package for package in everything if not package.is_broken]
        toolkits = probe_cuda.toolkits(packages)
        found = {
            **system,
            **_packages(packages),
            "pci": pci,
            "driver": {**probe_driver.driver_packages(packages), **probe_driver.driver_state()},
            "toolkits": toolkits,
            "default_toolkit": probe_cuda.default_toolkit(),
            "compilers": probe_cuda.compilers(),
            "cudnns": probe_cuda.cudnns(packages, toolkits, hashes),
            "loader_folders": probe_cuda.loader_folders(),
            "containers": probe_runtimes.containers(packages),
            "files": probe_cuda.config_files(),
            "environments": probe_envs.environments(hashes),
            "damaged_packages": damaged_packages(filter(_is_of_the_stack, packages), hashes),
            "module_bars": module_bars([gpu["device_id"] for gpu in pci["gpus"]]),
            "taken_env_names": probe_envs.taken_names(),
            "check_compilers": probe_cuda.check_compilers(),
            "local_repositories": probe_cuda.local_repositories(),
            "verify_sources": {path.name: sha256_of(path) for path in Path(layout.VERIFY_SOURCES).glob("*.*")},
            "verification": read_json(layout.VERIFY_RESULT),
            "secure_boot": secure_boot.state(system["os"]["id"]),
            "dpkg_interrupted": len(packages) < len(everything) or has_unmerged_updates(),
            "apt_entries_clash": has_clashing_entries(Path("/etc/apt")),
            "has_user": _has_user(user),
            "claim": claim.holder(),
            "ledger": read_ledger(),
            "unfinished_role": read_json(layout.TRANSACTION).get("role"),
            "way_back": read_json(layout.WAY_BACK_RECORD),
            "roll": read_json(layout.ROLL),
            "paused": read_json(layout.PAUSED),
            "kernels": kernels.result(),
            "services": services.result(),
            **gpus.result(),
        }
    if system["container"]:
        # A container sees the whole bus, and may use only the GPUs that it was given.
        given = [gpu["address"] for gpu in found["smi"]["gpus"]]
        found["pci"] = {**pci, "gpus": [gpu for gpu in pci["gpus"] if gpu["address"] in given], "fabric": None}
    # Reading a process that is stuck in the driver can hang too.
    may_look = with_activity and found["smi"]["hung"] is None
    return {**found, **(probe_activity.activity(len(addresses)) if may_look else probe_activity.QUIET)}


def _gpus(addresses: list[str], are_awake: Callable[[], bool]) -> dict[str, Any]:
    smi = probe_gpus.driver_view(addresses, are_awake)
    return {"smi": smi, "health": probe_health.health(smi["gpus"], probe_gpus.patience(len(smi["gpus"])))}


def _has_user(name: str) -> bool:
    with suppress(KeyError, ValueError):
        return bool(pwd.getpwnam(name))
    return False


def _is_of_the_stack(package: Package) -> bool:
    return is_driver_package(package.name, package.version) or is_toolkit_package(package.name, package.source)


def _operating_system() -> dict[str, Any]:
    release = dict(re.findall(r"^(\w+)=[\"']?(.*?)[\"']?$", read("/etc/os-release"), re.MULTILINE))
    with open("/proc/cpuinfo") as cpuinfo:
        flags = next((line.split() for line in cpuinfo if line.startswith("flags")), [])
    return {
        "os": {"id": release.get("ID", "unknown"), "version": release.get("VERSION_ID", "")},
        "architecture": os.uname().machine,
        "avx": "avx" in flags,
        "hostname": os.uname().nodename,
        "running_kernel": os.uname().release,
        # The start time of process 1 tells the boots of a container apart.
        "boot": [
            read("/proc/sys/kernel/random/boot_id").strip(),
            read("/proc/1/stat").rpartition(")")[2].split()[19:20],
        ],
        "container": any(map(os.path.exists, CONTAINER_SIGNS)) or "microsoft" in os.uname().release.lower(),
        "gpu_operator": any(map(os.path.exists, (layout.OPERATOR_ROOT, "/run/nvidia/validations"))),
        "root": os.geteuid() == 0,
        "display_manager": os.path.exists("/etc/systemd/system/display-manager.service"),
    }


def _packages(packages: list[Package]) -> dict[str, Any]:
    support = {package.name: package.version for package in packages if SUPPORT_PACKAGES.match(package.name)}
    return {
        "support_packages": sorted(support),
        "python": first_match(r"^(\d+\.\d+\.\d+)", upstream(support.get("python3", ""))),
        "toolkit_packages": {p.name: p.version for p in packages if is_toolkit_package(p.name, p.source)},
    }
