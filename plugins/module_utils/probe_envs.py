"""The TensorFlow environments that the collection has built, and the tools that build them."""

from __future__ import annotations

import hashlib
import os
from glob import glob
from pathlib import Path
from typing import Any

from . import layout
from .system import first_match, link_target, read_bytes, read_json


def environments() -> list[dict[str, Any]]:
    return [_environment(folder) for folder in sorted(Path(layout.ENV_BUILDS).glob("tensorflow-*"))]


def _environment(folder: Path) -> dict[str, Any]:
    manifest = read_json(folder / layout.MANIFEST)
    interpreter = folder / "bin/python"
    python = first_match(r"python(\d+\.\d+)$", str(interpreter.resolve())) if interpreter.exists() else None
    site_packages = folder / f"lib/python{python}/site-packages"
    names = (path.name[: -len(".dist-info")].partition("-") for path in site_packages.glob("*.dist-info"))
    return {
        "path": str(folder),
        "live": link_target(layout.ENV_LINK) == str(folder),
        "manifest": manifest,
        "python": python,
        "distributions": {name[0].lower().replace("_", "-").replace(".", "-"): name[2] for name in names},
        "loader_sha256": hashlib.sha256(read_bytes(site_packages / layout.ENV_LOADER)).hexdigest(),
        "missing_libraries": [
            library
            for library in manifest.get("libraries", [])
            if not any(glob(os.path.join(folder, pattern, library)) for pattern in manifest["library_dirs"])
        ],
    }


def tools() -> list[str]:
    return sorted(glob(f"{layout.TOOLS}/*/bin/uv") + glob(f"{layout.TOOLS}/*/bin/micromamba"))
