"""Puts the question to the resolver: what a host has, what it could get, and what is pinned."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from ..module_utils.problems import Problem, RefusalError
from ..module_utils.versions import agree, at_least, series
from . import catalogue
from .catalogue import CUDA, RULES
from .hardware import Gpu, required_flavour
from .host import Host
from .installed import default_toolkit
from .stack import LAYERS, PLAIN_NAMES, Cudnn, Environment, Part, Request

LAYER_OF_ROLE = {
    "nvidia_driver": "driver",
    "cuda": "cuda",
    "cudnn": "cudnn",
    "tensorflow": "tensorflow",
    "verify": "tensorflow",
}
LIBRARY_SOURCES = ("system", "wheels", "conda")
SOURCES = ("nvidia", "distro")
TARBALL_NAMES = (
    r"cudnn-linux-\w+-(?P<version>[\d.]+)_cuda(?P<cuda>[\d.]+)-archive",
    r"cudnn-(?P<cuda>\d+\.\d+)-linux-\w+-v(?P<version>\d+(?:\.\d+)*)",
)


def hostless_request(pins: dict[str, str], platform: str, capabilities: list[str]) -> Request:
    gpus = tuple(map(Gpu, capabilities))
    return Request(
        pins=pins,
        drivers=tuple(Part(branch, "nvidia") for branch in RULES["driver"]["branches"]),
        toolkits=tuple(Part(version, "nvidia") for version in CUDA),
        gpus=gpus,
        platform=platform,
        flavour=required_flavour(gpus) if platform == "linux" else None,
        names=PLAIN_NAMES,
    )


def host_request(host: Host, roles: Collection[str]) -> Request:
    settings, probe, top = host.settings, host.probe, top_layer(host, roles)
    driver_source, cuda_source, libraries = (
        settings["nvidia_driver_source"],
        settings["cuda_source"],
        settings["tensorflow_cuda"],
    )
    drivers, toolkits = _drivers(host, driver_source), _toolkits(host, cuda_source)
    pins = {part: pin for part, pin in settings.pins.items() if LAYERS.index(_layer(part)) <= LAYERS.index(top)}
    offers = {"driver": _offer_text(host, drivers), "cuda": _offer_text(host, toolkits)}
    if host.installed_driver and not {"nvidia_driver", "verify"} & set(roles):
        drivers = (Part(host.installed_driver, probe["driver"]["source"] or "preinstalled", installed=True),)
        offers["driver"] = "on the host, and the nvidia_driver role is not in this run"
    live = host.live_environment
    alternatives: dict[str, dict[str, Any]] = {
        **{f"nvidia_driver_source: {source}": {"drivers": _drivers(host, source)} for source in SOURCES},
        **{f"cuda_source: {source}": {"toolkits": _toolkits(host, source)} for source in SOURCES},
        **{f"tensorflow_cuda: {source}": {"libraries": (source,)} for source in LIBRARY_SOURCES[1:]},
    }
    if settings["cudnn_tarball"]:
        alternatives["cudnn_tarball to one that fits"] = {"own_tarball": None}
    managed = {LAYER_OF_ROLE[role] for role in roles}
    return Request(
        pins=pins,
        drivers=drivers,
        toolkits=toolkits,
        gpus=host.gpus,
        top=top,
        architecture=probe["architecture"],
        avx=probe["avx"],
        flavour=required_flavour(host.gpus, settings["nvidia_driver_kernel_modules"]),
        preferred_source="distro" if driver_source == "distro" else "nvidia",
        libraries=LIBRARY_SOURCES if libraries == "auto" else (libraries,),
        installed_cudnns=_installed_cudnns(host),
        own_tarball=_own_tarball(host) if top in ("cudnn", "tensorflow") else None,
        cudnn_sha256=host.pinned_cudnn_hash,
        environment=Environment(**{f.name: live["manifest"]["spec"][f.name] for f in fields(Environment)})
        if live
        else None,
        host_python=probe["python"] if settings["tensorflow_env_manager"] == "venv" else None,
        oldest_python=RULES["tools"]["uv"]["oldest_python"],
        frozen=frozenset(LAYERS) - managed if "tensorflow" in roles else frozenset(),
        offers=offers,
        alternatives=alternatives,
    )


def _layer(part: str) -> str:
    return "tensorflow" if part == "python" else part


def top_layer(host: Host, roles: Collection[str]) -> str:
    """Return how much of the stack to resolve. A role that runs alone still heeds the pins of the layers above it."""
    if host.settings["gpu_stack"]:
        return str(host.settings["gpu_stack"])
    wanted = {LAYER_OF_ROLE[role] for role in roles}
    if host.whole_stack:
        # TensorFlow publishes no GPU build for ARM.
        wanted = {"tensorflow" if host.probe["architecture"] == "x86_64" else "cudnn"}
    elif "verify" in roles:
        present = {"cuda": host.probe["toolkits"], "cudnn": host.probe["cudnns"], "tensorflow": host.live_environment}
        wanted = {"driver", *(layer for layer, found in present.items() if found)}
    return max(wanted | {_layer(part) for part in host.settings.pins}, key=LAYERS.index)


def _offer_text(host: Host, parts: tuple[Part, ...]) -> str:
    by_source: dict[str, list[str]] = {}
    for part in parts:
        by_source.setdefault("installed" if part.installed else part.source, []).append(part.version)
    spans = [f"{source}: {v[0] + ' to ' + v[-1] if v[2:] else ', '.join(v)}" for source, v in by_source.items()]
    return f"in the chosen sources on {host.release.title()} ({'; '.join(spans) or 'they have none'})"


def _offer_table(host: Host, source: str) -> dict[str, Any]:
    table = host.platform[source]
    return {**table, **table.get(host.probe["architecture"], {})}


def _drivers(host: Host, source: str) -> tuple[Part, ...]:
    installed, packaged_by = host.installed_driver, host.probe["driver"]["source"]
    unpackaged = host.probe["driver"]["runfile"] or (
        installed and not packaged_by and not host.probe["driver"]["packages"]
    )
    if source == "preinstalled" or (source == "auto" and unpackaged):
        # An image build may have no driver at all.
        return (Part(installed or "", "preinstalled", installed=True),) if installed or not host.gpus else ()
    sources = [source] if source != "auto" else [packaged_by] if packaged_by else SOURCES
    parts = [Part(installed, packaged_by, installed=True)] if installed and packaged_by in sources else []
    for name in sources:
        table = _offer_table(host, name)
        branches = table.get("drivers") or [
            b for b in RULES["driver"]["branches"] if at_least(b, table["drivers_from"])
        ]
        parts += [
            Part(b, name)
            for b in branches
            if not host.probe["pci"]["fabric"] or host.driver_row("fabric_packages", name, b)
        ]
    return tuple(parts)


def _toolkits(host: Host, source: str) -> tuple[Part, ...]:
    default = default_toolkit(host.probe)
    installed = sorted(host.probe["toolkits"], key=lambda toolkit: toolkit != default)
    parts = [
        Part(toolkit["version"], toolkit["source"], installed=True, location=toolkit["root"])
        for toolkit in installed
        if source in ("auto", toolkit["source"])
    ]
    if source != "distro":
        parts += [
            Part(version, "nvidia") for version in CUDA if at_least(version, _offer_table(host, "nvidia")["cuda_from"])
        ]
    if source != "nvidia" and "cuda" in host.platform["distro"]:
        parts.append(Part(host.platform["distro"]["cuda"], "distro"))
    return tuple(parts)


def _installed_cudnns(host: Host) -> tuple[Cudnn, ...]:
    found = sorted(host.probe["cudnns"], key=lambda cudnn: not cudnn["live"])
    return tuple(Cudnn(c["version"], str(c["cuda"]), c["sha256"], lib=c["lib"]) for c in found if c["cuda"])


def _own_tarball(host: Host) -> Cudnn | None:
    """Describe cudnn_tarball from its name, its hash and cudnn_version. Its content is checked when it is unpacked."""
    tarball, sha256, pin = host.settings["cudnn_tarball"], host.pinned_cudnn_hash, host.settings.pins.get("cudnn")
    if not tarball:
        return None
    matches = (re.match(pattern, tarball.rpartition("/")[2]) for pattern in TARBALL_NAMES)
    named = next((match.groupdict() for match in matches if match), {})
    described = next((row for row in catalogue.CUDNN if row["sha256"] == sha256), named)
    version = described.get("version") or pin
    if not version or "." not in max(version, pin or "", key=len):
        message = "The name of cudnn_tarball does not tell which cuDNN it holds."
        raise RefusalError(Problem("cudnn_version_missing", message, 'Set cudnn_version, such as "9.3".'))
    if not agree(version, pin):
        message = f"cudnn_tarball is cuDNN {version}, but cudnn_version is {pin}."
        raise RefusalError(
            Problem("cudnn_tarball_wrong", message, f'Set cudnn_version: "{series(version)}", or use another tarball.')
        )
    return Cudnn(max(version, pin or "", key=len), described.get("cuda", ""), sha256)
