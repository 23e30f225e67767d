"""What the tensorflow role must do."""

import json
import re
from dataclasses import asdict, fields
from itertools import count
from typing import Any

from ..module_utils import layout
from ..module_utils.problems import Problem, RefusalError
from ..module_utils.system import sha256_of
from ..module_utils.versions import major, series
from .env_packages import Packages, conda_arguments, conda_specs, requirements_file
from .env_settings import EnvSettings
from .environment_build import build_commands, conda_folder, extra_packages, package_job, supplements
from .host import Host
from .installed import live_environment
from .stack import Environment, Stack
from .steps import Solve, Steps
from .steps_cuda import toolkit_libraries, toolkit_root
from .steps_cudnn import cudnn_libraries
from .variables import ROLES_FOLDER

LOADER_SHA256 = sha256_of(ROLES_FOLDER / "tensorflow/files" / layout.ENV_LOADER)
START_UP = ("loader_sha256", "start_up", "manifest")


def tensorflow_steps(host: Host, stack: Stack) -> Steps:
    steps = Steps(details={"environments": []})
    envs = [env for env in host.settings.envs if env.name in stack.environments]
    for env in envs:
        _plan_environment(host, stack, env, steps)
        _plan_kernel(host, env, steps)
    if any(env["tensorflow_env_manager"] == "conda" for env in envs):
        steps.want_file(host, layout.CONDA_SETTINGS, f"{layout.BANNER}envs_dirs: [{layout.ENV_LINKS}]\n")
    return steps


def intact_build(host: Host, stack: Stack, env: EnvSettings) -> dict[str, Any] | None:
    if host.way_back:
        path = host.way_back["stack"]["environments"][env.name]["path"]
        return next(
            (found for found in host.probe["environments"] if found["path"] == path and found["manifest"]), None
        )
    manifest = _manifest(host, stack, env)
    built = sorted(host.probe["environments"], key=lambda found: not found["live"])
    return next((found for found in built if found["name"] == env.name and _is_intact(host, found, manifest)), None)


def _plan_environment(host: Host, stack: Stack, env: EnvSettings, steps: Steps) -> None:
    environment, link = stack.environments[env.name], f"{layout.ENV_LINKS}/{env.name}"
    if env.name in host.probe["taken_env_names"]:
        message = f"{link} is not this collection's, and is in the way of the environment {env.name}."
        raise RefusalError(Problem("name_taken", message, "Give the environment another name, or move that away."))
    reusable = intact_build(host, stack, env)
    manifest = reusable["manifest"] if reusable and host.way_back else _manifest(host, stack, env)
    path = reusable["path"] if reusable else _free_path(host, env.name, environment)
    details = {
        "name": env.name,
        "path": path,
        "link": link,
        "site_packages": f"{path}/lib/python{series(environment.python)}/site-packages",
        "start_up": f"import gpufleet_cuda; gpufleet_cuda.install({manifest.get('visible_devices')!r})\n",
        "manifest": manifest,
        "build": None,
        "is_new": not reusable or "staged" in reusable,
    }

    def build(packages: Packages, size: int) -> None:
        commands = build_commands(host, env, environment, path, conda_arguments(packages))
        details["build"] = {"commands": commands, "requirements": requirements_file(packages), "bytes": size}

    if not reusable:
        steps.solves.append(Solve(package_job(host, env, environment), build))
        steps.todo.append(
            f"build the {manifest['spec']['manager']} environment {env.name} with TensorFlow {environment.tensorflow} "
            f"on Python {environment.python} (CUDA {environment.cuda} and cuDNN {environment.cudnn} from "
            f"{environment.libraries})"
        )
    if not reusable or not reusable["live"]:
        steps.lacks_version = True
        steps.todo.append(f"point {link} at {path}")
        if finding := _tampering(host, env.name):
            fix = (
                "Run site.yml, which builds it anew. What it should have besides belongs in tensorflow_extra_packages."
            )
            steps.causes.update(dict.fromkeys(steps.todo[-1 if reusable else -2 :], Problem(*finding, fix)))
    elif details["is_new"] or [reusable[key] for key in START_UP] != [LOADER_SHA256, details["start_up"], manifest]:
        finding = "file_changed", f"The files that tie the environment {env.name} to CUDA are not as they should be."
        steps.mend(f"refresh how the environment {env.name} starts", *finding)
    else:
        return
    steps.details["environments"].append(details)


def _tampering(host: Host, name: str) -> tuple[str, str] | None:
    """Return the code and the message for a live environment that is no longer as it was built."""
    live = live_environment(host.probe, name) or {"moved": {}, "damaged": []}
    moved = [
        f"{wheel} {now} has overwritten TensorFlow" if built is None else f"{wheel} {built} is now {now or 'gone'}"
        for wheel, (built, now) in live["moved"].items()
    ]
    if moved:
        return "environment_changed", f"Packages of the environment {name} were changed: {'; '.join(moved)}."
    files = ", ".join(live["damaged"])
    return ("file_changed", f"Files of the environment {name} are missing or changed: {files}.") if files else None


def _plan_kernel(host: Host, env: EnvSettings, steps: Steps) -> None:
    path = f"{layout.KERNELS}/{env.name.lower()}/kernel.json"
    kernel = {
        "argv": [f"{layout.ENV_LINKS}/{env.name}/bin/python", "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": env.name,
        "language": "python",
        "metadata": {"note": layout.MARK},
    }
    if env["tensorflow_jupyter_kernel"] and layout.MARK not in (host.probe["files"].get(path) or layout.MARK):
        message = f"The host has somebody else's Jupyter kernel {path}."
        raise RefusalError(Problem("name_taken", message, "Give the environment another name, or move that away."))
    steps.want_file(host, path, json.dumps(kernel, indent=1) + "\n" if env["tensorflow_jupyter_kernel"] else None)


def _manifest(host: Host, stack: Stack, env: EnvSettings) -> dict[str, Any]:
    """Return the environment's gpufleet.json. Its folders are globs, absolute or relative to the environment."""
    environment, toolkit, devices = stack.environments[env.name], stack.toolkit, env["tensorflow_visible_devices"]
    data_dir = None if not toolkit else "/usr/lib/cuda" if toolkit.source == "distro" else toolkit_root(toolkit)
    wheels = f"lib/python{series(environment.python)}/site-packages/nvidia"
    if environment.libraries == "wheels" or any("nvcc" in name for name in _supplements(host, env.name, environment)):
        data_dir = f"{wheels}/cuda_nvcc"
    if environment.libraries == "system" and toolkit and stack.cudnn:
        folders = [cudnn_libraries(host, stack.cudnn), *toolkit_libraries(host, toolkit)]
    elif environment.libraries == "wheels":
        folders = [f"{wheels}/*/lib"]
    else:
        folders = [str(conda_folder(env) / "lib")]
    return {
        "format": layout.FORMAT,
        "spec": {
            **asdict(environment),
            "manager": env["tensorflow_env_manager"],
            "extra_packages": extra_packages(env),
        },
        "library_dirs": folders,
        "libraries": [*host.catalogue.cuda_libraries(environment.cuda), f"libcudnn.so.{major(environment.cudnn)}"],
        "cuda_data_dir": data_dir,
        **({} if devices is None else {"visible_devices": str(devices)}),
    }


def _supplements(host: Host, name: str, environment: Environment) -> list[str]:
    locked = host.locked("environments", name)
    return [wheel for wheel in supplements(environment) if not locked or wheel in locked["wheels"]]


def _is_intact(host: Host, found: dict[str, Any], manifest: dict[str, Any]) -> bool:
    spec, distributions = manifest["spec"], found["distributions"]
    if any(found["manifest"].get(key) != manifest[key] for key in ("spec", "library_dirs")):
        return False
    if found["moved"] or found["damaged"]:
        return False
    locked = host.locked("environments", found["name"])
    if locked and found["conda"] != conda_specs(locked):
        return False
    wanted = {name: entry["version"] for name, entry in locked["wheels"].items() if entry["version"]} if locked else {}
    wanted[host.catalogue.tensorflow[spec["tensorflow"]].package] = spec["tensorflow"]
    if spec["libraries"] == "wheels":
        wanted[f"nvidia-cudnn-cu{major(spec['cuda'])}"] = spec["cudnn"]
    extras = [re.split(r"[^\w.-]", package)[0] for package in spec["extra_packages"] if ";" not in package]
    extras += _supplements(host, found["name"], Environment(*(spec[field.name] for field in fields(Environment))))
    return (
        found["python"] == series(spec["python"])
        and all(distributions.get(name) == version for name, version in wanted.items())
        and all(re.sub(r"[-_.]+", "-", name).lower() in distributions for name in extras)
        and (spec["libraries"] == "system" or not found["missing_libraries"])
    )


def _free_path(host: Host, name: str, environment: Environment) -> str:
    """Return a folder that no finished environment has. Jobs may run from those, so none is changed again."""
    taken = {
        found["path"]
        for found in host.probe["environments"]
        if found["manifest"] or found["live"] or not found["is_ours"]
    }
    paths = (f"{layout.ENV_BUILDS}/{name}-{environment.tensorflow}-{number}" for number in count(1))
    return next(path for path in paths if path not in taken)
