"""What a TensorFlow environment asks of conda and of the index, and the commands that build it."""

from pathlib import PurePosixPath
from typing import Any

from ..module_utils.layout import DOWNLOADS
from ..module_utils.versions import agree, at_least, major, series
from .catalogue import RULES
from .env_packages import UV, UV_PATH, PackageJob, conda_command, tool_variables
from .env_settings import EnvSettings
from .host import Host
from .stack import Environment

LIBRARY_MEGABYTES = {"system": 0, "wheels": 2300, "conda": 0}


def conda_folder(env: EnvSettings) -> PurePosixPath:
    """Return where in the environment conda's packages go. A venv keeps them in a subfolder."""
    return PurePosixPath("base" if env["tensorflow_env_manager"] == "venv" else ".")


def extra_packages(env: EnvSettings) -> list[str]:
    kernel = ["ipykernel"] if env["tensorflow_jupyter_kernel"] else []
    return sorted(package.strip() for package in [*env["tensorflow_extra_packages"], *kernel])


def supplements(environment: Environment) -> dict[str, str]:
    """Return, by name, the requirements for what TensorFlow needs and neither a toolkit nor conda's libraries bring."""
    cuda, wanted = major(environment.cuda), {}
    nccl = [least for first, least in RULES["wheels"]["nccl"].items() if at_least(environment.tensorflow, first)]
    if nccl and environment.libraries != "wheels":
        wanted[f"nvidia-nccl-cu{cuda}"] = f">={nccl[-1]},<3"
    # XLA needs ptxas and libdevice, and the host's toolkit may be of any CUDA. PyPI has none before 11.7.
    if environment.libraries == "conda" and at_least(environment.cuda, "11"):
        release = series(environment.cuda) if at_least(environment.cuda, "12") else "11.8"
        wanted[f"nvidia-cuda-nvcc-cu{cuda}"] = f"=={release}.*"
    return {name: name + versions for name, versions in wanted.items()}


def _uses_host_python(host: Host, env: EnvSettings, environment: Environment) -> bool:
    locked = host.locked("environments", env.name)
    if locked:
        return "python" not in locked["conda"]
    is_venv = env["tensorflow_env_manager"] == "venv"
    return is_venv and bool(host.probe["python"]) and agree(host.probe["python"], environment.python)


def package_job(host: Host, env: EnvSettings, environment: Environment) -> PackageJob:
    python = [] if _uses_host_python(host, env, environment) else [f"python={environment.python}", "pip"]
    pip = ["pip"] if env["tensorflow_env_manager"] == "venv" else []
    release = host.catalogue.tensorflow[environment.tensorflow]
    return PackageJob(
        what=f"the environment {env.name}",
        variables=f"{env.label('tensorflow_extra_packages')}, tensorflow_index_url and tensorflow_conda_channel",
        cuda=environment.cuda,
        conda=_conda_libraries(environment) + python,
        python=environment.python,
        requirements=[
            *_requirements(host, environment),
            *supplements(environment).values(),
            *pip,
            *extra_packages(env),
        ],
        locked=host.locked("environments", env.name),
        estimated_megabytes=release.megabytes + LIBRARY_MEGABYTES[environment.libraries],
    )


def build_commands(host: Host, env: EnvSettings, environment: Environment, path: str, specs: list[str]) -> list[Any]:
    """Return the commands, each with its purpose. The last one reads requirements.txt."""
    prefix = str(path / conda_folder(env))
    base = "/usr/bin/python3" if _uses_host_python(host, env, environment) else f"{prefix}/bin/python"
    variables = tool_variables(host, environment.cuda)
    install = ["install", "--quiet", "--no-deps", "--require-hashes", "-r", f"{path}.txt"]
    install += ["--no-index", f"--find-links={DOWNLOADS}/wheels"] if host.settings["gpu_bundle"] else []
    if at_least(environment.python, UV["oldest_python"]):
        venv = [UV_PATH, "venv", "--allow-existing", "--no-project", "--python", base, path]
        wheels = {"argv": [UV_PATH, "pip", *install, "--python", f"{path}/bin/python"], "variables": variables}
    else:
        venv = [base, "-m", "venv", "--without-pip", path]
        # This pip and its setuptools are conda's, and cannot remove what conda installed.
        borrowed = {"PYTHONPATH": f"{prefix}/lib/python{series(environment.python)}/site-packages"}
        argv = [f"{path}/bin/python", "-m", "pip", *install, "--ignore-installed"]
        wheels = {"argv": argv, "variables": {**variables, **borrowed}}
    return [
        *([{"purpose": "conda packages", **conda_command(host, prefix, environment.cuda, specs)}] if specs else []),
        *([{"purpose": "venv", "argv": venv, "variables": variables}] if prefix != path else []),
        {"purpose": "wheels", **wheels},
    ]


def _conda_libraries(environment: Environment) -> list[str]:
    if environment.libraries != "conda":
        return []
    cuda = [f"cuda-version={environment.cuda}", *RULES["conda"]["split_packages"]]
    return [
        *(cuda if at_least(environment.cuda, "12") else [f"cudatoolkit={environment.cuda}"]),
        f"cudnn={environment.cudnn}",
    ]


def _requirements(host: Host, environment: Environment) -> list[str]:
    release = host.catalogue.tensorflow[environment.tensorflow]
    if environment.libraries != "wheels":
        return [f"{release.package}=={release.version}", *release.constraints]
    cuda = RULES["wheels"]["cuda"].get(environment.cuda, []) if release.wheels == "any" else []
    cudnn = f"nvidia-cudnn-cu{major(environment.cuda)}=={environment.cudnn}"
    return [f"{release.package}[and-cuda]=={release.version}", *cuda, cudnn, *release.constraints]
