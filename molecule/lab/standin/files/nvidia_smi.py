"""Answers nvidia-smi's CSV queries from /etc/standin."""

import json
import sys
from pathlib import Path

STANDIN = Path("/etc/standin")


def leave(code, message):
    print(message)
    sys.exit(code)


module = Path("/sys/module/nvidia/version")
library = Path("/usr/lib/x86_64-linux-gnu/libcuda.so.1").resolve().name.partition(".so.")[2]
if not module.exists():
    leave(9, "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
if module.read_text().strip() != library:
    leave(18, "Failed to initialize NVML: Driver/library version mismatch")
gpus = json.loads((STANDIN / "gpus.json").read_text())
if (STANDIN / "faults/gpu-lost").exists():
    gpus.pop()
subject, _, fields = sys.argv[1].partition("=")
if subject == "--query-gpu":
    rows = [
        {
            **gpu,
            "pci.bus_id": f"0000{gpu['address'].upper()}",
            "driver_version": library,
            "compute_cap": gpu["capability"],
        }
        for gpu in gpus
    ]
else:
    busy = (STANDIN / "faults/busy").exists()
    rows = [{"gpu_uuid": gpus[0]["uuid"], "pid": "4242", "process_name": "/usr/bin/train"}] if busy else []
for row in rows:
    print(", ".join(row[field] for field in fields.split(",")))
