"""The data files, and look-ups in them.

They are read on import, which Ansible does once, before it forks a worker for each host.
"""

from __future__ import annotations

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ..module_utils.versions import agree, at_least, major, numbers, series

DATA = Path(__file__).with_name("data")


def load_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / name).read_text().splitlines()))


def within(version: str, first: str | None, last: str | None) -> bool:
    return (not first or at_least(version, first)) and (not last or at_least(last, version))


def first_row(rows: Iterable[dict[str, Any]], version: str, **keys: str) -> dict[str, Any] | None:
    """Return the first row that covers the version and contradicts none of the keys."""
    for row in rows:
        if within(version, row.get("from"), row.get("to")) and all(row.get(k, v) == v for k, v in keys.items()):
            return row
    return None


RULES = load_yaml(DATA / "rules.yml")
GPUS = load_yaml(DATA / "gpus.yml")
PLATFORMS = load_yaml(DATA / "platforms.yml")
CUDA = {row["version"]: row for row in _table("cuda.csv")}
CUDNN = _table("cudnn.csv")


@dataclass(frozen=True)
class Release:
    """A TensorFlow release."""

    version: str
    package: str
    pythons: tuple[str, ...]
    megabytes: int
    cuda: str
    cudnn: str
    windows_cudnn: str
    lowest_capability: str
    constraints: tuple[str, ...]
    lowest_cudnn: str | None = None
    exact_cudnn_minor: bool = False
    needs_avx: bool = False
    wheels: Any = None

    def tested_cudnn(self, platform: str) -> str:
        return self.windows_cudnn if platform == "windows" else self.cudnn


def _release(row: dict[str, str]) -> Release:
    traits: dict[str, Any] = {"constraints": ()}
    for rule in RULES["tensorflow"]:
        if within(row["version"], rule.get("from"), rule.get("to")):
            constraints = (*traits["constraints"], *rule.get("constraints", ()))
            traits.update(
                {key: value for key, value in rule.items() if key not in ("from", "to")}, constraints=constraints
            )
    minors = range(numbers(row["python_max"])[1], numbers(row["python_min"])[1] - 1, -1)
    return Release(
        version=row["version"],
        pythons=tuple(f"3.{minor}" for minor in minors),
        megabytes=int(row["megabytes"]),
        cuda=row["cuda"],
        cudnn=row["cudnn"],
        windows_cudnn=row["windows_cudnn"],
        **traits,
    )


TENSORFLOW = {row["version"]: _release(row) for row in reversed(_table("tensorflow.csv"))}


@cache
def cuda_libraries(cuda: str) -> tuple[str, ...]:
    row = next(row for row in reversed(RULES["cuda_libraries"]) if at_least(cuda, row["from"]))
    return tuple(f"lib{name}.so.{version}" for name, version in row["sonames"].items())


def driver_floor(cuda: str, platform: str) -> str:
    """Return the oldest driver that runs this CUDA."""
    listed = CUDA.get(series(cuda), {}).get(f"{platform}_driver")
    return str(RULES["driver_floors"][platform].get(str(major(cuda))) or listed or "0")


def cudnn_build_fits(build: str, cuda: str) -> bool:
    """Before CUDA 11.1 a cuDNN is built for one CUDA minor. Later ones run on their whole major."""
    if major(build) != major(cuda):
        return False
    return agree(build, cuda) or (at_least(build, "11.1") and at_least(cuda, "11.1"))


@cache
def cudnn_archives(cuda: str, architecture: str) -> list[dict[str, str]]:
    return [row for row in CUDNN if row["architecture"] == architecture and cudnn_build_fits(row["cuda"], cuda)]


def known_versions(part: str) -> list[str]:
    if part == "cudnn":
        tested = {release.cudnn for release in TENSORFLOW.values()}
        return sorted({row["version"] for row in CUDNN} | tested | set(RULES["wheels"]["cudnn"]), key=numbers)
    if part == "python":
        return sorted({python for release in TENSORFLOW.values() for python in release.pythons}, key=numbers)
    return sorted({"driver": RULES["driver"]["branches"], "cuda": CUDA, "tensorflow": TENSORFLOW}[part], key=numbers)


def tested_cudnn(cuda: str) -> str:
    """Return the cuDNN that the default TensorFlow, or the last one for this CUDA, was tested with."""
    default = RULES["default"]["tensorflow"]
    return next(r.cudnn for r in TENSORFLOW.values() if at_least(default, r.version) and at_least(cuda, r.cuda))


def library_cudas(release: Release, source: str) -> list[str]:
    """Return the CUDA releases that wheels or conda have for this TensorFlow."""
    if source == "conda" or release.wheels == "any":
        return list(RULES[source]["cuda"])
    return [release.wheels["cuda"]] if release.wheels else []


def library_cudnns(release: Release, source: str, cuda: str) -> list[str]:
    if source == "conda":
        return next((list(cudnns) for build, cudnns in RULES["conda"]["cudnn"].items() if agree(build, cuda)), [])
    return list(RULES["wheels"]["cudnn"]) if release.wheels == "any" else [release.wheels["cudnn"]]
