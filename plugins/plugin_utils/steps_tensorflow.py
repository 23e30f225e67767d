"""What the tensorflow role must do."""

from __future__ import annotations

import hashlib
import re
from dataclasses import asdict
from itertools import count
from typing import Any

from ..module_utils import layout
from ..module_utils.versions import major, series
from . import catalogue
from .catalogue import TENSORFLOW
from .environment_build import build_recipe, conda_folder
from .host import Host
from .settings import ROLES_FOLDER
from .stack import Environment, Stack
from .steps import PackageRequest, Steps
from .steps_cuda import toolkit_libraries, toolkit_root
from .steps_cudnn import cudnn_libraries

LOADER_SHA256 = hashlib.sha256((ROLES_FOLDER / "tensorflow/files" / layout.ENV_LOADER).read_bytes()).hexdigest()


def tensorflow_steps(host: Host, stack: Stack) -> Steps:
    steps, environment = Steps(), stack.environment
    if not environment:
        return steps
    manifest = _manifest(host, stack, environment)
    built = sorted(host.probe["environments"], key=lambda found: not found["live"])
    reusable = next((found for found in built if _is_intact(found, manifest)), None)
    path = reusable["path"] if reusable else _free_path(host, environment)
    site_packages = f"{path}/lib/python{series(environment.python)}/site-packages"
    steps.details = {
        "path": path,
        "link": layout.ENV_LINK,
        "site_packages": site_packages,
        "manifest": manifest,
        "build": None,
    }
    if not reusable:
        build = steps.details["build"] = build_recipe(host, environment, path)
        needed = [
            "ca-certificates",
            *(["python3-venv", "python3-packaging"] if build["uv"]["missing"] else []),
            *(["bzip2"] if build["micromamba"] else []),
        ]
        steps.packages = PackageRequest("tensorflow", support=host.lacks(*needed)) or None
        steps.todo.append(
            f"build a {manifest['spec']['manager']} environment with TensorFlow {environment.tensorflow} on "
            f"Python {environment.python} (CUDA {environment.cuda} and cuDNN {environment.cudnn} from "
            f"{environment.libraries})"
        )
    if not reusable or not reusable["live"]:
        steps.lacks_version = True
        steps.todo.append(f"point {layout.ENV_LINK} at {path}")
    elif reusable["loader_sha256"] != LOADER_SHA256 or reusable["manifest"] != manifest:
        steps.todo.append("refresh how the environment finds its libraries")
    return steps


def _manifest(host: Host, stack: Stack, environment: Environment) -> dict[str, Any]:
    """Return the environment's gpufleet.json. Its folders are globs, absolute or relative to the environment."""
    manager, toolkit = host.settings["tensorflow_env_manager"], stack.toolkit
    data_dir = None if not toolkit else "/usr/lib/cuda" if toolkit.source == "distro" else toolkit_root(toolkit)
    if environment.libraries == "system" and toolkit and stack.cudnn:
        folders = [cudnn_libraries(host, stack.cudnn), toolkit_libraries(host, toolkit)]
    elif environment.libraries == "wheels":
        wheels = f"lib/python{series(environment.python)}/site-packages/nvidia"
        folders, data_dir = [f"{wheels}/*/lib"], f"{wheels}/cuda_nvcc"
    else:
        folders = [str(conda_folder(host) / "lib")]
    extras = sorted(package.strip() for package in host.settings["tensorflow_extra_packages"])
    return {
        "format": layout.FORMAT,
        "spec": {**asdict(environment), "manager": manager, "extra_packages": extras},
        "library_dirs": folders,
        "libraries": [*catalogue.cuda_libraries(environment.cuda), f"libcudnn.so.{major(environment.cudnn)}"],
        "cuda_data_dir": data_dir,
    }


def _is_intact(found: dict[str, Any], manifest: dict[str, Any]) -> bool:
    spec, distributions = manifest["spec"], found["distributions"]
    if any(found["manifest"].get(key) != manifest[key] for key in ("spec", "library_dirs")):
        return False
    extras = [re.split(r"[^\w.-]", package)[0] for package in spec["extra_packages"] if ";" not in package]
    return (
        found["python"] == series(spec["python"])
        and distributions.get(TENSORFLOW[spec["tensorflow"]].package) == spec["tensorflow"]
        and all(re.sub(r"[-_.]+", "-", name).lower() in distributions for name in extras)
        and (spec["libraries"] == "system" or not found["missing_libraries"])
        and (
            spec["libraries"] != "wheels" or distributions.get(f"nvidia-cudnn-cu{major(spec['cuda'])}") == spec["cudnn"]
        )
    )


def _free_path(host: Host, environment: Environment) -> str:
    """Return a folder that no finished environment has. Jobs may run from those, so none is changed again."""
    taken = {found["path"] for found in host.probe["environments"] if found["manifest"] or found["live"]}
    paths = (f"{layout.ENV_BUILDS}/tensorflow-{environment.tensorflow}-{number}" for number in count(1))
    return next(path for path in paths if path not in taken)
