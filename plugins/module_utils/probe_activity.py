"""What a host is doing, and how much room it has. A run asks for this only if it has work."""

from __future__ import annotations

import os
from glob import glob
from pathlib import Path
from typing import Any

from . import layout, probe_gpus
from .processes import processes
from .system import run

SCHEDULERS = {
    "slurmd": "Slurm",
    **dict.fromkeys(("kubelet", "kubelite", "k3s", "k3s-agent", "k3s-server", "rke2", "k0s"), "Kubernetes"),
}
ROOM_IN = (
    "/usr",
    "/usr/local",
    "/boot",
    "/tmp",
    "/var/lib/dkms",
    "/var/cache/apt/archives",
    layout.CACHE,
    layout.STATE,
    layout.ROOT,
)
QUIET: dict[str, Any] = {"jobs": [], "processes": [], "schedulers": [], "has_mig_instances": False, "room": {}}


def activity(gpus: int) -> dict[str, Any]:
    found = list(processes())
    return {
        "jobs": jobs(gpus),
        "processes": [p for p in found if p["devices"] or p["folders"] or p["has_gpus_mounted"]],
        "schedulers": _schedulers({process["name"] for process in found}),
        "has_mig_instances": bool(glob("/proc/driver/nvidia/capabilities/gpu*/mig/gi*")),
        "room": {
            **{folder: _room(Path(folder)) for folder in ROOM_IN},
            "~": _room(Path(os.path.expanduser(f"~{os.environ.get('SUDO_USER', '')}"))),
        },
    }


def jobs(gpus: int) -> list[dict[str, str]]:
    rows = probe_gpus.query("compute-apps", ["gpu_uuid", "pid", "process_name"], probe_gpus.patience(gpus))[1]
    # Some programs put their arguments, secrets included, into their name.
    return [
        {"pid": row["pid"], "name": os.path.basename(row["process_name"].partition(" ")[0]), "gpu": row["gpu_uuid"]}
        for row in rows
    ]


def _schedulers(names: set[str]) -> list[str]:
    """A unit that systemd is about to restart counts too."""
    listing = ["list-units", "--plain", "--no-legend", "--state=active,activating"]
    units = run(["systemctl", *listing, *(f"{name}.service" for name in SCHEDULERS)], 20).stdout.splitlines()
    running = names.union(line.partition(".service")[0] for line in units)
    return list(dict.fromkeys(scheduler for name, scheduler in SCHEDULERS.items() if name in running))


def _room(folder: Path) -> dict[str, int]:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    usage = os.statvfs(nearest)
    has_inodes = usage.f_favail > 1000 or not usage.f_files
    is_usable = has_inodes and not usage.f_flag & os.ST_RDONLY
    return {"device": nearest.stat().st_dev, "free": usage.f_bavail * usage.f_frsize if is_usable else 0}
