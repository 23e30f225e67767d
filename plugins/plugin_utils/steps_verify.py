"""What the verify role must check, and whether its last result still holds."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from ..module_utils import layout
from .hardware import nvcc_flags
from .host import Host
from .stack import Stack
from .steps_cuda import toolkit_root


def verification_job(host: Host, stack: Stack) -> dict[str, Any]:
    probe, toolkit, live = host.probe, stack.toolkit, host.live_environment
    job = {
        "has_gpu": bool(host.gpus),
        "gpus": [gpu["uuid"] for gpu in probe["smi"]["gpus"]],
        "inventory_faults": _inventory_faults(host),
        "nvcc": f"{toolkit_root(toolkit)}/bin/nvcc" if toolkit else None,
        "nvcc_flags": nvcc_flags(host.gpus, toolkit.version) if toolkit else [],
        "cudnn": stack.cudnn.version if stack.cudnn else None,
        "python": f"{layout.ENV_LINK}/bin/python" if stack.environment else None,
        "user": host.settings["verify_user"],
    }
    state = [
        job,
        live,
        host.loaded_driver,
        probe["driver"]["packages"],
        [gpu["address"] for gpu in probe["pci"]["gpus"]],
        [probe[key] for key in ("boot", "toolkits", "toolkit_packages", "cudnns")],
    ]
    fingerprint = hashlib.sha256(json.dumps(state, sort_keys=True).encode())
    return {**job, "timeout": host.settings["verify_timeout"], "fingerprint": fingerprint.hexdigest()}


def _inventory_faults(host: Host) -> list[str]:
    smi, expected = host.probe["smi"], host.settings["verify_expected_gpus"]
    seen = [gpu["address"] for gpu in smi["gpus"]]
    faults = [
        f"The GPU at {gpu['address']} is on the PCI bus, but the driver does not see it."
        for gpu in host.probe["pci"]["gpus"]
        if gpu["address"] not in seen
    ]
    if expected is not None and expected != len(seen):
        faults.append(f"The driver sees {len(seen)} GPUs, and verify_expected_gpus is {expected}.")
    return faults + ([f"nvidia-smi: {smi['error']}"] if smi["error"] else [])


def standing_result(host: Host, job: dict[str, Any]) -> dict[str, Any] | None:
    """Return the stored result, if the stack, the GPUs and the boot are still the ones that it is about."""
    stored = host.probe["verification"]
    return (
        dict(stored)
        if stored.get("format") == layout.FORMAT and stored.get("fingerprint") == job["fingerprint"]
        else None
    )
