"""The GPUs, as the PCI bus and the driver each see them, and who uses them."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .system import NOT_FOUND, Outcome, first_match, link_target, read, read_bytes, run

# Eight GPUs without the persistence daemon can take half a minute to answer.
SMI_TIMEOUT = 45
BAD_ARGUMENT = 2
CORRUPT_INFOROM = 14
NVIDIA_VENDOR = "0x10de"
GPU_CLASSES = ("0x0300", "0x0302")
NVSWITCH_IDS = ("1ac2", "1af1", "22a3")
FIRST_BLACKWELL_ID = "2900"
# They hold the device open without being anybody's work. The kernel cuts process names to 15 characters.
NOT_JOBS = ("nvidia-persiste", "nv-fabricmanage", "nv-hostengine", "nvidia-powerd", "nvidia-smi")


def pci_devices() -> dict[str, Any]:
    gpus, has_switch = [], False
    for device in sorted(Path("/sys/bus/pci/devices").glob("*")):
        if read(device / "vendor").strip() != NVIDIA_VENDOR:
            continue
        device_id = read(device / "device").strip()[2:]
        bound_to = os.path.basename(link_target(device / "driver") or "")
        # A device that is passed through, and a virtual function, belong to guests.
        if bound_to == "vfio-pci" or (device / "physfn").is_symlink():
            continue
        has_switch |= device_id in NVSWITCH_IDS
        if read(device / "class").startswith(GPU_CLASSES):
            gpus.append({"address": device.name, "device_id": device_id, "bound_to": bound_to})
    if has_switch:
        return {"gpus": gpus, "fabric": "nvswitch"}
    return {"gpus": gpus, "fabric": "nvlink5" if _has_nvlink5_switch(gpus) else None}


def _has_nvlink5_switch(gpus: list[dict[str, str]]) -> bool:
    """From Blackwell on, the switches are off the PCI bus, behind a bridge that its product data gives away."""
    if not any(gpu["device_id"] >= FIRST_BLACKWELL_ID for gpu in gpus):
        return False
    return any(b"SW_MNG" in read_bytes(vpd) for vpd in Path("/sys/class/infiniband").glob("*/device/vpd"))


def _query(subject: str, fields: list[str]) -> tuple[Outcome, list[dict[str, str]]]:
    outcome = run(["nvidia-smi", f"--query-{subject}={','.join(fields)}", "--format=csv,noheader"], SMI_TIMEOUT)
    return outcome, parse_rows(outcome.stdout, fields)


def parse_rows(text: str, fields: list[str]) -> list[dict[str, str]]:
    """Read nvidia-smi's CSV, which has no quoting and may be mixed with warnings. The UUID comes first."""
    rows = (line.split(", ", len(fields) - 1) for line in text.splitlines() if line.startswith("GPU-"))
    return [dict(zip(fields, row)) for row in rows if len(row) == len(fields)]


def driver_view() -> dict[str, Any]:
    fields = ["uuid", "pci.bus_id", "driver_version", "compute_cap", "name"]
    outcome, rows = _query("gpu", fields)
    if outcome.code == BAD_ARGUMENT:
        # Branch 470 has no compute_cap.
        outcome, rows = _query("gpu", [field for field in fields if field != "compute_cap"])
    gpus = [
        {
            "uuid": row["uuid"],
            "address": re.sub(r"^0+(?=\w{4}:)", "", row["pci.bus_id"].lower()),
            "name": row["name"],
            "driver": row["driver_version"],
            "capability": first_match(r"^(\d+\.\d+)$", row.get("compute_cap", "")),
        }
        for row in rows
    ]
    error = None if outcome.code in (0, CORRUPT_INFOROM) else outcome.tail(3)
    return {"present": outcome.code != NOT_FOUND, "gpus": gpus, "error": error}


def jobs() -> list[dict[str, str]]:
    outcome, rows = _query("compute-apps", ["gpu_uuid", "pid", "process_name"])
    if outcome.code == 0:
        # Some programs put their arguments, secrets included, into their name.
        return [{"pid": row["pid"], "name": os.path.basename(row["process_name"].partition(" ")[0])} for row in rows]
    # nvidia-smi fails once the libraries are newer than the loaded module, while older jobs run on.
    return _device_holders() if os.path.exists("/dev/nvidia-uvm") else []


def _device_holders() -> list[dict[str, str]]:
    holders = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            name = read(process / "comm").strip()
            if name not in NOT_JOBS and any(link_target(fd) == "/dev/nvidia-uvm" for fd in (process / "fd").iterdir()):
                holders.append({"pid": process.name, "name": name})
    return holders
