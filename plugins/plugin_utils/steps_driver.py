"""What the nvidia_driver role must do."""

from __future__ import annotations

from typing import Any

from ..module_utils import layout
from ..module_utils.problems import Problem, RefusalError
from ..module_utils.versions import at_least
from .catalogue import RULES
from .driver_packages import package_request
from .host import Host
from .stack import Part, Stack
from .steps import Steps, hold

BLACKLIST = f"{layout.BANNER}blacklist nouveau\nblacklist nova_core\noptions nouveau modeset=0\n"
RIVAL_MODULES = ("nouveau", "nova_core", "NovaCore")
UNLOAD_ORDER = ("nvidia_fs", "nvidia_peermem", "nvidia_drm", "nvidia_modeset", "nvidia_uvm", "nvidia")
PERSISTENCED, FABRIC_MANAGER = "nvidia-persistenced", "nvidia-fabricmanager"


def driver_steps(host: Host, stack: Stack, flavour: str | None) -> Steps:
    steps, driver = Steps(), stack.driver
    if driver.source == "preinstalled":
        return steps
    if host.probe["driver"]["runfile"]:
        message = "The host has a driver from NVIDIA's runfile, and packages would put a second one on top of it."
        fix = "Set nvidia_driver_source: preinstalled, or run nvidia-uninstall on the host first."
        raise RefusalError(Problem("runfile_driver", message, fix))
    flavour = flavour or _default_flavour(host, driver)
    request = package_request(host, driver, flavour)
    if request:
        steps.packages = request
        what = f"driver {driver.version} ({flavour} modules, from {driver.source})"
        steps.todo.append(
            f"install {what}" if request.replaces else f"install {' '.join(request.packages + request.support)}"
        )
    unbuilt = [
        kernel["release"] for kernel in host.probe["kernels"] if kernel["headers"] and not _has_module(kernel, driver)
    ]
    build_for = unbuilt if host.probe["driver"]["dkms"] and not request.replaces else []
    steps.todo += [f"build the module for kernel {release}" for release in build_for]
    if request.replaces or build_for:
        _require_loadable_modules(host)
    _plan_files(host, steps)
    initramfs = [kernel["release"] for kernel in host.probe["kernels"] if kernel["initramfs"] == "stale"]
    steps.todo += [f"take nouveau out of the initramfs of {release}" for release in initramfs]
    activation = None if request.replaces else _activation(host, driver)
    services = _services(host, steps, activation)
    if activation in ("load", "reload") or (activation and host.settings["gpu_allow_reboot"]):
        steps.todo.append("reboot" if activation == "reboot" else f"{activation} the module")
    steps.lacks_version = request.replaces
    steps.disruptive = bool(request.packages or services or activation)
    steps.details = {
        "build_for": build_for,
        "initramfs": initramfs,
        "activation": activation,
        "allow_reboot": host.settings["gpu_allow_reboot"],
        "running_services": [name for name, service in host.probe["services"].items() if service["active"]],
        "unload": [name for name in UNLOAD_ORDER if name in host.probe["driver"]["loaded_modules"]],
        "load": ["nvidia", "nvidia-uvm", *(["ib_umad"] if host.probe["pci"]["fabric"] == "nvlink5" else [])],
        "services": services,
    }
    return steps


def missing_module(host: Host, driver: Part) -> Problem | None:
    """Say so if the kernel that boots next has no module of the driver's version."""
    kernel = host.probe["kernels"][-1] if host.probe["kernels"] else None
    if driver.source == "preinstalled" or (kernel and _has_module(kernel, driver)):
        return None
    release = kernel["release"] if kernel else host.probe["running_kernel"]
    message = f"Driver {driver.version} is installed, but kernel {release} has no module of that version."
    return Problem(
        "module_missing",
        message,
        f"Do not reboot yet. Run `dkms autoinstall -k {release}` on the host, and read its log.",
    )


def _has_module(kernel: dict[str, Any], driver: Part) -> bool:
    return bool(kernel["module"]) and kernel["module"]["version"] == driver.version


def _default_flavour(host: Host, driver: Part) -> str:
    limits = RULES["driver"]
    if driver.installed and host.installed_flavour:
        return host.installed_flavour
    return "open" if at_least(driver.version, limits["open_by_default_from"]) else "proprietary"


def _require_loadable_modules(host: Host) -> None:
    if not host.probe["driver"]["dkms_modules_load"]:
        message = "Secure Boot is on and DKMS has no enrolled key, so the kernel would refuse the new module."
        fix = "Enrol DKMS's key with mokutil, or install signed modules and set nvidia_driver_source: preinstalled."
        raise RefusalError(Problem("secure_boot", message, fix))


def _plan_files(host: Host, steps: Steps) -> None:
    probe = host.probe
    # Prebuilt modules move with the kernel and need the libraries to follow. A hold would leave a kernel bare.
    steps.want_file(host, layout.DRIVER_HOLD, hold(probe["driver"]["packages"]) if probe["driver"]["dkms"] else None)
    steps.want_file(host, layout.NOUVEAU_BLACKLIST, BLACKLIST)
    steps.want_file(
        host, layout.FABRIC_MODULES, f"{layout.BANNER}ib_umad\n" if probe["pci"]["fabric"] == "nvlink5" else None
    )
    command = probe["services"].get(PERSISTENCED, {}).get("command", "")
    # Ubuntu's unit starts the daemon with persistence off, and stops it when nothing asks for it.
    override = (
        f"{layout.BANNER}[Unit]\nStopWhenUnneeded=false\n\n"
        f"[Service]\nExecStart=\nExecStart={command.replace('--no-persistence-mode', '--persistence-mode')}\n\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    steps.want_file(host, layout.PERSISTENCE_OVERRIDE, override if "--no-persistence-mode" in command else None)


def _activation(host: Host, driver: Part) -> str | None:
    """Return what makes the installed driver the live one: load, reload or reboot."""
    if not host.gpus or host.loaded_driver == driver.version:
        return None
    running = [kernel for kernel in host.probe["kernels"] if kernel["release"] == host.probe["running_kernel"]]
    taken = any(gpu["bound_to"] in RIVAL_MODULES for gpu in host.probe["pci"]["gpus"])
    if taken or not running or not _has_module(running[0], driver):
        return "reboot"
    return "reload" if host.loaded_driver else "load"


def _services(host: Host, steps: Steps, activation: str | None) -> list[dict[str, Any]]:
    reconfigured = any(file["path"] == layout.PERSISTENCE_OVERRIDE for file in steps.files)
    wanted = [PERSISTENCED, *([FABRIC_MANAGER] if host.probe["pci"]["fabric"] else [])]
    services = []
    for name in wanted:
        unit = host.probe["services"].get(name)
        if not unit:
            continue
        restart = reconfigured and name == PERSISTENCED
        start = bool(host.gpus) and activation != "reboot" and (restart or bool(activation) or not unit["active"])
        if start or restart or not unit["enabled"]:
            state = ("restarted" if restart else "started") if start else None
            services.append({"name": name, "state": state, "reload": restart})
            steps.todo.append(f"{'start' if start else 'enable'} {name}")
    return services
