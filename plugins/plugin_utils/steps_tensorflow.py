"""What the tensorflow role must do."""

from __future__ import annotations

import hashlib
import re
from dataclasses import asdict
from itertools import count
from typing import Any

from ..module_utils import layout
from ..module_utils.versions import agree, at_least, major, series
from . import catalogue
from .catalogue import RULES, TENSORFLOW
from .host import Host
from .settings import ROLES_FOLDER
from .stack import Environment, Stack
from .steps import PackageRequest, Steps
from .steps_cuda import toolkit_libraries, toolkit_root
from .steps_cudnn import cudnn_libraries

LOADER_SHA256 = hashlib.sha256((ROLES_FOLDER / "tensorflow/files" / layout.ENV_LOADER).read_bytes()).hexdigest()
CONDA_FORGE = "https://conda.anaconda.org/conda-forge"
# A venv keeps what it gets from conda in this subfolder.
CONDA_BASE = "base"
LIBRARY_MEGABYTES = {"system": 0, "wheels": 2000, "conda": 1500}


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
        build = steps.details["build"] = _build(host, environment, path)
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
        folders = ["lib" if manager == "conda" else f"{CONDA_BASE}/lib"]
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


def _build(host: Host, environment: Environment, path: str) -> dict[str, Any]:
    settings, release, tools = host.settings, TENSORFLOW[environment.tensorflow], RULES["tools"]
    is_venv = settings["tensorflow_env_manager"] == "venv"
    use_host_python = is_venv and bool(host.probe["python"]) and agree(host.probe["python"], environment.python)
    conda_packages = ([] if use_host_python else [f"python={environment.python}", "pip"]) + _conda_libraries(
        environment
    )
    prefix = f"{path}/{CONDA_BASE}" if is_venv else path
    uv, micromamba = (f"{layout.TOOLS}/{name}-{tools[name]['version']}" for name in ("uv", "micromamba"))
    site_conda, channel = settings["tensorflow_conda_executable"], settings["tensorflow_conda_channel"]
    channel_url = channel.rstrip("/") if channel and "://" in channel else CONDA_FORGE
    # The site's own conda keeps its own channels, unless one is named.
    channels = ["--override-channels", "--channel", channel or "conda-forge"] if channel or not site_conda else []
    create = [site_conda or f"{micromamba}/bin/micromamba", "create", "--yes", "--prefix", prefix, *channels]
    needs_micromamba = conda_packages and not site_conda and f"{micromamba}/bin/micromamba" not in host.probe["tools"]
    hashes = " ".join(f"--hash=sha256:{sha256}" for sha256 in tools["uv"]["sha256"])
    return {
        "megabytes": release.megabytes + LIBRARY_MEGABYTES[environment.libraries],
        "uv": {
            "folder": uv,
            "missing": f"{uv}/bin/uv" not in host.probe["tools"],
            "requirement": f"uv=={tools['uv']['version']} {hashes}",
        },
        "micromamba": {
            "folder": micromamba,
            "url": f"{channel_url}/{tools['micromamba']['path']}",
            "sha256": tools["micromamba"]["sha256"],
        }
        if needs_micromamba
        else None,
        "conda_command": create + conda_packages if conda_packages else None,
        "venv_python": None if not is_venv else "/usr/bin/python3" if use_host_python else f"{prefix}/bin/python",
        "requirements": _requirements(environment)
        + (["pip"] if is_venv else [])
        + settings["tensorflow_extra_packages"],
        "environment": _tool_environment(host, environment),
    }


def _conda_libraries(environment: Environment) -> list[str]:
    if environment.libraries != "conda":
        return []
    cuda = [f"cuda-version={environment.cuda}", *RULES["conda"]["split_packages"]]
    return [
        *(cuda if at_least(environment.cuda, "12") else [f"cudatoolkit={environment.cuda}"]),
        f"cudnn={environment.cudnn}",
    ]


def _requirements(environment: Environment) -> list[str]:
    release = TENSORFLOW[environment.tensorflow]
    if environment.libraries != "wheels":
        return [f"{release.package}=={release.version}", *release.constraints]
    cuda = RULES["wheels"]["cuda"][environment.cuda] if release.wheels == "any" else []
    cudnn = f"nvidia-cudnn-cu{major(environment.cuda)}=={environment.cudnn}"
    return [f"{release.package}[and-cuda]=={release.version}", *cuda, cudnn, *release.constraints]


def _tool_environment(host: Host, environment: Environment) -> dict[str, str]:
    index = host.settings["tensorflow_index_url"]
    return {
        "UV_CACHE_DIR": f"{layout.CACHE}/uv",
        "UV_SYSTEM_CERTS": "true",
        "UV_PYTHON_DOWNLOADS": "never",
        # Otherwise conda asks the driver, which may not be loaded yet.
        "CONDA_OVERRIDE_CUDA": series(environment.cuda),
        **({} if host.settings["tensorflow_conda_executable"] else {"MAMBA_ROOT_PREFIX": f"{layout.CACHE}/conda"}),
        **({"UV_DEFAULT_INDEX": index, "PIP_INDEX_URL": index} if index else {}),
    }
