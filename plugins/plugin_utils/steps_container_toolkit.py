"""What the container_toolkit role must do."""

import os
from typing import Any

from ..module_utils import cdi_specs, layout
from ..module_utils.problems import Problem, RefusalError, collected
from ..module_utils.versions import at_least, upstream
from . import cdi_refresh
from .container_packages import BASE, package_request, wanted_release
from .host import Host
from .stack import Stack
from .steps import Steps, hold

# In the order of their restarts: Docker runs on containerd.
RUNTIMES = ("containerd", "docker", "podman")
CHOICE = "container_toolkit_runtimes"
NVIDIA_UNIT_FROM, GIDS_FROM = "1.18", "1.19"
PODMAN_CDI_FROM, PODMAN_GIDS_FROM = "4.1", "5.1"
UNTIL_RESTART = {"containerd": "its runtime nvidia", "docker": "`docker run --gpus` (`--runtime=nvidia` works now)"}


def container_toolkit_steps(host: Host, stack: Stack, driver: Steps | None) -> Steps:
    """Driver holds the steps of the nvidia_driver role, if that is in the run."""
    steps, release = Steps(packages=package_request(host)), wanted_release(host)
    steps.details = {"configure": [], "restart": [], "refresh": [], "unit": layout.CDI_UNIT, "enable": None}
    steps.details["drop_spec"] = None
    if steps.packages:
        steps.todo.append(f"install the Container Toolkit {release or '(newest release)'}")
        steps.lacks_version = True
    _plan_files(host, steps)
    problems: list[Problem] = []
    runtimes = _chosen_runtimes(host, problems)
    for name, state in runtimes.items():
        with collected(problems):
            if name != "podman":
                _plan_runtime(host, name, state, steps)
    omit_gids = "podman" in runtimes and at_least(release, GIDS_FROM) and _is_older(runtimes, PODMAN_GIDS_FROM)
    if omit_gids and not host.probe["containers"]["cdi"]["omits_gids"]:
        steps.details["configure"].append("podman")
        steps.todo.append(f"keep CDI specs readable for this podman, in {cdi_specs.SETTINGS}")
    with collected(problems):
        _plan_spec(host, stack, driver or Steps(), omit_gids, steps)
    if problems:
        raise RefusalError(*problems)
    return steps


def _plan_files(host: Host, steps: Steps) -> None:
    found = host.probe["containers"]
    held = steps.packages.packages if steps.packages else found["packages"]
    steps.want_file(host, layout.CONTAINER_TOOLKIT_HOLD, hold(held))
    steps.want_file(host, layout.DEVICE_LINK_RULES, cdi_refresh.RULES)
    steps.want_file(host, layout.CDI_SCRIPT, cdi_refresh.SCRIPT, "0755")
    steps.want_file(host, layout.CDI_UNIT, cdi_refresh.UNIT)
    if not found["cdi"]["enabled"]:
        steps.details["enable"] = layout.CDI_UNIT_LINK
        steps.todo.append("refresh the CDI spec at every boot")


def _is_older(runtimes: dict[str, Any], floor: str) -> bool:
    """A podman from no package is taken to be new."""
    return not at_least(upstream(runtimes["podman"]["version"] or ""), floor)


def _chosen_runtimes(host: Host, problems: list[Problem]) -> dict[str, dict[str, Any]]:
    found, named = host.probe["containers"]["runtimes"], host.settings[CHOICE]
    unsuited = {name: found[name].get("unsuited") if name in found else "it is not installed" for name in RUNTIMES}
    if "podman" in found and _is_older(found, PODMAN_CDI_FROM):
        unsuited["podman"] = f"it reads CDI specs only from version {PODMAN_CDI_FROM}"
    for name in named or []:
        if unsuited[name]:
            message = f"{CHOICE} names {name}, which cannot use the GPUs here: {unsuited[name]}."
            problems.append(Problem("runtime_unusable", message, f"Mend that, or take {name} out of {CHOICE}."))
    return {name: found[name] for name in RUNTIMES if not unsuited[name] and (named is None or name in named)}


def _plan_runtime(host: Host, name: str, state: dict[str, Any], steps: Steps) -> None:
    leave_out = f"leave {name} out of {CHOICE}"
    if state["unreadable"]:
        message = f"{state['file']} cannot be read: {state['unreadable']}."
        raise RefusalError(Problem("runtime_config_unreadable", message, f"Correct the file, or {leave_out}."))
    if state["obstacle"]:
        message = f"The nvidia runtime cannot be added to {state['file']}: {state['obstacle']}."
        raise RefusalError(Problem("runtime_config_unmergeable", message, f"Add it by hand, or {leave_out}."))
    count = state["containers"]
    running = f"{count} running container{'s' * (count != 1)}"
    waits = state["outdated"] and count and not host.settings["container_toolkit_allow_restart"]
    if not state["configured"]:
        steps.details["configure"].append(name)
        note = f"; the restart of {name} will be put off for {running}" if waits else ""
        steps.todo.append(f"add the nvidia runtime to {state['file']}{note}")
    if waits:
        message = f"The restart of {name} was put off, as it has {running}. It is needed for {UNTIL_RESTART[name]}."
        fix = f"Run again when no container runs, set container_toolkit_allow_restart: true, or {leave_out}."
        steps.put_off.append(Problem("runtime_busy", message, fix))
    elif state["outdated"]:
        steps.details["restart"].append(name)
        steps.todo.append(f"restart {name}" + (f", which has {running}" if count else ""))


def _plan_spec(host: Host, stack: Stack, driver: Steps, omit_gids: bool, steps: Steps) -> None:
    """NVIDIA's unit renews the spec that it wrote. Ours writes one only where there is no other."""
    found, version = host.probe["containers"], stack.driver.version
    specs, output = found["cdi"]["specs"], found["cdi"]["output"]
    nvidia_unit = at_least(wanted_release(host), NVIDIA_UNIT_FROM) and not found["cdi"]["nvidia_unit_masked"]
    had_unit = at_least(upstream(found["packages"].get(BASE, "0")), NVIDIA_UNIT_FROM)
    if had_unit and not nvidia_unit and not found["cdi"]["nvidia_unit_masked"]:
        # The unit goes with its release, and nothing would renew what it wrote.
        steps.details["drop_spec"] = next((s["path"] for s in specs if s["path"] == output and not s["ours"]), None)
        specs = [spec for spec in specs if spec["path"] != steps.details["drop_spec"]]
    others = [spec for spec in specs if not spec["ours"]]
    nvidias = [spec for spec in others if nvidia_unit and spec["path"] == output]
    for spec in others:
        if spec not in nvidias:
            _require_harmless(spec, version, omit_gids, output if nvidia_unit else None)

    def is_stale(spec: dict[str, Any]) -> bool:
        outdated = spec["driver"] not in (version, None) or spec["predates_toolkit"] or (omit_gids and spec["has_gids"])
        return bool(outdated or steps.packages)

    ours = [spec for spec in specs if spec["ours"]]
    surplus = bool(ours) and len(specs) > 1
    is_live = host.loaded_driver == version and bool(host.probe["smi"]["gpus"])
    activation = driver.details.get("activation")
    goes_live = driver.lacks_version or (activation and (activation != "reboot" or host.settings["gpu_allow_reboot"]))
    if not host.gpus or not (is_live or goes_live):
        return
    todo = []
    if not specs or any(map(is_stale, nvidias if surplus else nvidias + ours)):
        todo.append(f"generate the CDI spec for driver {version}")
    if surplus:
        todo.append(f"remove the CDI spec {ours[0]['path']}, as the host has another")
    if found["unlinked_devices"] or (goes_live and not todo):
        todo.append("link the GPUs' devices in /dev/char")
    steps.todo += todo
    if todo and is_live:
        theirs = [cdi_specs.NVIDIA_UNIT] if any(map(is_stale, nvidias)) else []
        steps.details["refresh"] = [os.path.basename(layout.CDI_UNIT), *theirs]


def _require_harmless(spec: dict[str, Any], driver: str, omit_gids: bool, nvidias: str | None) -> None:
    if spec["driver"] not in (driver, None):
        harm = f"is for driver {spec['driver']}, so its containers would not start with driver {driver}"
    elif omit_gids and spec["has_gids"]:
        harm = "has the field additionalGids, which this podman cannot read"
    elif nvidias and os.path.dirname(nvidias) == os.path.dirname(spec["path"]):
        harm = f"would conflict with {nvidias}, which {cdi_specs.NVIDIA_UNIT} writes"
    else:
        return
    message = f"The CDI spec {spec['path']} is not this collection's, and {harm}."
    raise RefusalError(Problem("cdi_spec_in_the_way", message, "Move it away. The role then keeps a spec current."))
