"""What differs from the pins, and what the next boot will break."""

from ..module_utils.probe_loader import LOADERS_CACHE
from ..module_utils.problems import Problem
from ..module_utils.versions import agree
from . import package_drift
from .activation import missing_module, reboot_problem
from .host import Host
from .planner import Plan
from .steps import Steps
from .turns import unfinished
from .verdict import Verdict, with_health, without_checking

# The lines of a plan that give the next kernel its module.
MODULE_WORK = ("build the module", "install linux-")
GOING_LIVE = ("reboot", "load the module", "reload the module")


def audit(plan: Plan) -> Verdict:
    findings = tuple(dict.fromkeys([*_mendable(plan), *beyond_site(plan)]))
    if plan.awaits_reboot:
        waiting = reboot_problem(plan.host, plan.stack.driver)
        return with_health(plan, Verdict("drifted" if findings else "reboot_required", (*findings, waiting)))
    if not findings:
        return without_checking(plan)
    if any(steps.lacks_version for steps in plan.steps.values()):
        return with_health(plan, Verdict("drifted", findings))
    found = without_checking(plan)
    return Verdict("failed" if found.status == "failed" else "drifted", found.problems + findings, found.checks)


def _mendable(plan: Plan) -> list[Problem]:
    """Return a finding for all that site.yml would do."""
    found, driver = [], plan.steps.get("nvidia_driver", Steps())
    is_bare = driver.todo and not driver.lacks_version and missing_module(plan.host, plan.stack.driver)
    found += [_bare_kernel(plan.host, "Run site.yml before any reboot.")] if is_bare else []
    told = (*(MODULE_WORK if is_bare else ()), *(GOING_LIVE if plan.awaits_reboot else ()))
    for steps in plan.steps.values():
        # Where a layer is missing, so are its files.
        lines = steps.todo[:1] if steps.lacks_version and not _is_explained(steps) else steps.todo
        found += [steps.causes[line] for line in lines if line in steps.causes]
        if others := [line for line in lines if line not in steps.causes and not line.startswith(told)]:
            message = f"The host differs from its pins. A run would {'; '.join(others)}."
            found.append(Problem("drifted", message, "Run site.yml, or change the pins."))
    return found


def _is_explained(steps: Steps) -> bool:
    return steps.todo[0] in steps.causes


def _bare_kernel(host: Host, fix: str) -> Problem:
    release = host.probe["kernels"][-1]["release"] if host.probe["kernels"] else host.probe["running_kernel"]
    message = f"Kernel {release} boots next, and has no module of driver {host.installed_driver} that it would load."
    return Problem("next_boot", message, fix)


def beyond_site(plan: Plan) -> list[Problem]:
    """Return what is wrong and somebody else's to mend. A run of site.yml has these as notices."""
    host, probe = plan.host, plan.host.probe
    reinstalled = [name for steps in plan.steps.values() if steps.packages for name in steps.packages.reinstall]
    found = [
        Problem("file_changed", package_drift.damage(host, [name]), "Reinstall it with `apt-get install --reinstall`.")
        for name in probe["damaged_packages"]
        if name not in reinstalled
    ]
    for stray in (cudnn["stray"] for cudnn in probe["cudnns"] if cudnn.get("stray")):
        # site.yml may be about to renew the cache.
        if stray["cause"] != LOADERS_CACHE or not plan.steps.get("cudnn", Steps()).todo:
            message = f"Through {stray['cause']}, programs get {stray['path']} in place of the pinned cuDNN."
            found.append(Problem("stray_cudnn", message, "Remove that copy or what leads to it, and run `ldconfig`."))
    return found + unfinished(host) + ([] if probe["container"] else _next_boot(plan))


def _next_boot(plan: Plan) -> list[Problem]:
    host, kernels = plan.host, plan.host.probe["kernels"]
    fix = "Remove that line, unless the GPUs are meant to go."
    found = [
        Problem("next_boot", f"{file} will keep the driver from the GPUs at the next boot.", fix)
        for file in host.probe["module_bars"]
    ]
    if not any(kernel["module"] for kernel in kernels):
        return found
    module, library = kernels[-1]["module"], host.probe["driver"]["library"]
    is_sound = module and module["accepted"] and agree(module["version"], library)
    if not is_sound and not plan.steps.get("nvidia_driver", Steps()).todo:
        found.append(_bare_kernel(host, "Install the driver's module for that kernel before any reboot."))
    if kernels[-1]["initramfs"] == "absent" and any(kernel["initramfs"] != "absent" for kernel in kernels):
        message = f"Kernel {kernels[-1]['release']} boots next, and has no initramfs."
        found.append(Problem("next_boot", message, "Make room in /boot, and run `update-initramfs -c -k` for it."))
    return found
