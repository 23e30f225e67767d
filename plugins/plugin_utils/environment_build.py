"""The tools, commands and requirements that build a TensorFlow environment."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

from ..module_utils import layout
from ..module_utils.versions import agree, at_least, major, series
from .catalogue import RULES, TENSORFLOW
from .host import Host
from .stack import Environment

CONDA_FORGE = "https://conda.anaconda.org/conda-forge"
LIBRARY_MEGABYTES = {"system": 0, "wheels": 2300, "conda": 1400}
UV, MICROMAMBA = RULES["tools"]["uv"], RULES["tools"]["micromamba"]
UV_FOLDER = f"{layout.TOOLS}/uv-{UV['version']}"
MICROMAMBA_FOLDER = f"{layout.TOOLS}/micromamba-{MICROMAMBA['version']}"


def conda_folder(host: Host) -> PurePosixPath:
    """Return where in the environment conda's packages go. A venv keeps them in a subfolder."""
    return PurePosixPath("base" if host.settings["tensorflow_env_manager"] == "venv" else ".")


def build_recipe(host: Host, environment: Environment, path: str) -> dict[str, Any]:
    is_venv = host.settings["tensorflow_env_manager"] == "venv"
    use_host_python = is_venv and bool(host.probe["python"]) and agree(host.probe["python"], environment.python)
    conda_packages = _conda_libraries(environment) + (
        [] if use_host_python else [f"python={environment.python}", "pip"]
    )
    prefix = str(path / conda_folder(host))
    extras = [*(["pip"] if is_venv else []), *host.settings["tensorflow_extra_packages"]]
    return {
        "megabytes": TENSORFLOW[environment.tensorflow].megabytes + LIBRARY_MEGABYTES[environment.libraries],
        "uv": {
            "folder": UV_FOLDER,
            "missing": f"{UV_FOLDER}/bin/uv" not in host.probe["tools"],
            "requirement": f"uv=={UV['version']} --hash=sha256:{UV['sha256']}",
        },
        "micromamba": _micromamba_download(host) if conda_packages else None,
        "conda_command": _conda_create(host, prefix) + conda_packages if conda_packages else None,
        "venv_python": None if not is_venv else "/usr/bin/python3" if use_host_python else f"{prefix}/bin/python",
        "requirements": _requirements(environment) + extras,
        "environment": _tool_environment(host, environment),
    }


def _micromamba_download(host: Host) -> dict[str, str] | None:
    if host.settings["tensorflow_conda_executable"] or f"{MICROMAMBA_FOLDER}/bin/micromamba" in host.probe["tools"]:
        return None
    channel = host.settings["tensorflow_conda_channel"] or ""
    address = channel.rstrip("/") if "://" in channel else CONDA_FORGE
    return {"folder": MICROMAMBA_FOLDER, "url": f"{address}/{MICROMAMBA['path']}", "sha256": MICROMAMBA["sha256"]}


def _conda_create(host: Host, prefix: str) -> list[str]:
    site_conda, channel = host.settings["tensorflow_conda_executable"], host.settings["tensorflow_conda_channel"]
    # The site's own conda keeps its own channels, unless one is named.
    channels = ["--override-channels", "--channel", channel or "conda-forge"] if channel or not site_conda else []
    return [site_conda or f"{MICROMAMBA_FOLDER}/bin/micromamba", "create", "--yes", "--prefix", prefix, *channels]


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
