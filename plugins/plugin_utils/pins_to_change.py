"""What would take a host away from its earlier stack again."""

from typing import Any

from ..module_utils.problems import Problem
from ..module_utils.versions import agree
from . import container_packages
from .environment_build import extra_packages
from .settings import Settings
from .stack import part_of


def pins_to_change(settings: Settings, stack: dict[str, Any], has_lock: bool) -> Problem:
    changes = [*_versions(settings, stack), *_sources(settings, stack), *_environments(settings, stack)]
    changes += ["restore the lock from before the change"] if has_lock else []
    message = "The host has its earlier stack, which the next run of site.yml or upgrade.yml would undo."
    fix = "; ".join(dict.fromkeys(changes)) or "restore the inventory from before the change"
    return Problem("pins_to_change", message, f"To keep it: {fix}.")


def _versions(settings: Settings, stack: dict[str, Any]) -> list[str]:
    changes = []
    for key, pin in settings.pins.items():
        part, name = part_of(key), key.rpartition("/")[0] or next((env.name for env in settings.envs), "")
        in_env = stack["environments"].get(name, {}).get("spec", {}).get(part)
        on_host = None if "/" in key else (stack.get("toolkit" if part == "cuda" else part) or {}).get("version")
        # An environment on the host's toolkit knows only its series.
        own = None if on_host and in_env and agree(on_host, in_env) else in_env
        if (had := on_host or own) and not any(agree(version, pin) for version in (on_host, own) if version):
            changes.append(f'set {settings.names[key]}: "{had}"')
    had = stack["packages"].get(container_packages.BASE, "").partition("-")[0]
    if had and not agree(had, (settings[container_packages.PIN] or "").removeprefix("v").partition("-")[0]):
        changes.append(f'set {container_packages.PIN}: "{had}"')
    return changes


def _sources(settings: Settings, stack: dict[str, Any]) -> list[str]:
    driver, changes = stack["driver"], []
    if settings.source("driver") not in ("auto", driver["source"]):
        changes.append(f"set nvidia_driver_source: {driver['source']}")
    if settings["nvidia_driver_kernel_modules"] not in ("auto", driver["modules"]):
        changes.append(f"set nvidia_driver_kernel_modules: {driver['modules']}")
    for part, installer in settings.installers.items():
        had = (stack["toolkit" if part == "cuda" else part] or {}).get("version")
        changes += [] if agree(had, installer.version) else [f"point {installer.variable} and its hash at {had}"]
    sha256 = (stack["cudnn"] or {}).get("sha256")
    if sha256 and settings["cudnn_sha256"] not in (None, sha256):
        changes.append(
            f"set cudnn_sha256: {sha256}" + ", and cudnn_tarball to that file" * bool(settings["cudnn_tarball"])
        )
    return changes


def _environments(settings: Settings, stack: dict[str, Any]) -> list[str]:
    changes = []
    for env in (env for env in settings.envs if env.name in stack["environments"]):
        spec = stack["environments"][env.name]["spec"]
        if extra_packages(env) != spec["extra_packages"]:
            changes.append(f"set {env.label('tensorflow_extra_packages')}: {spec['extra_packages']}")
        for name, had in (("tensorflow_env_manager", spec["manager"]), ("tensorflow_cuda", spec["libraries"])):
            changes += [] if env[name] in ("auto", had) else [f"set {env.label(name)}: {had}"]
    return changes
