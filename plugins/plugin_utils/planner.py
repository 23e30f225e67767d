"""From a probe and the variables to each role's steps. Nothing here touches a host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..module_utils.problems import Problem, RefusalError
from .catalogue import PLATFORMS
from .host import REPOSITORY_ARCHITECTURES, Host
from .requests import host_request
from .resolver import resolve
from .stack import Stack
from .steps import Steps
from .steps_cuda import cuda_steps
from .steps_cudnn import cudnn_steps
from .steps_driver import driver_steps
from .steps_tensorflow import tensorflow_steps
from .steps_verify import standing_result, verification_job


@dataclass(frozen=True)
class Plan:
    host: Host
    stack: Stack
    steps: dict[str, Steps]
    job: dict[str, Any]

    @property
    def todo(self) -> list[str]:
        return [line for steps in self.steps.values() for line in steps.todo]

    @property
    def awaits_reboot(self) -> bool:
        return self.steps.get("nvidia_driver", Steps()).details.get("activation") in ("reboot", "reload")

    @property
    def verification(self) -> dict[str, Any] | None:
        return standing_result(self.host, self.job)


def make_plan(host: Host, roles: Sequence[str]) -> Plan:
    _require_supported(host)
    request = host_request(host, roles)
    stack = resolve(request)
    planners: dict[str, Callable[[], Steps]] = {
        "nvidia_driver": lambda: driver_steps(host, stack, request.flavour),
        "cuda": lambda: cuda_steps(host, stack),
        "cudnn": lambda: cudnn_steps(host, stack),
        "tensorflow": lambda: tensorflow_steps(host, stack),
    }
    steps, problems = {}, []
    for role, planner in planners.items():
        try:
            # Verifying alone changes nothing, but has to know whether the host is what its pins say.
            if role in roles or "verify" in roles:
                steps[role] = planner()
        except RefusalError as refusal:
            problems += [problem for problem in refusal.problems if problem not in problems]
    if problems:
        raise RefusalError(*problems)
    return Plan(host, stack, steps, verification_job(host, stack))


def _require_supported(host: Host) -> None:
    probe, problems = host.probe, []
    if host.release not in PLATFORMS["releases"] or probe["architecture"] not in REPOSITORY_ARCHITECTURES:
        supported = ", ".join(release.title() for release in PLATFORMS["releases"])
        message = f"The host runs {host.release.title()} on {probe['architecture']}, which is not supported."
        problems.append(Problem("os_unsupported", message, f"Use one of {supported}, on x86_64 or aarch64."))
    if not probe["root"]:
        problems.append(Problem("not_root", "The tasks do not run as root.", "Set become: true on the play."))
    if not host.gpus and (host.settings["gpu_required"] or host.settings["verify_expected_gpus"]):
        fix = "Leave this host out with --limit, or set gpu_required: false to install without one."
        problems.append(Problem("no_gpu", "The host has no NVIDIA GPU that it could use.", fix))
    if problems:
        raise RefusalError(*problems)
