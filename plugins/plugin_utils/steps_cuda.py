"""What the cuda role must do."""

from __future__ import annotations

from ..module_utils import layout
from ..module_utils.problems import Problem, RefusalError
from ..module_utils.versions import series
from .catalogue import CUDA
from .host import Host
from .stack import Part, Stack
from .steps import PackageRequest, Steps, hold


def toolkit_root(toolkit: Part) -> str:
    return toolkit.location or ("/usr" if toolkit.source == "distro" else f"/usr/local/cuda-{series(toolkit.version)}")


def toolkit_libraries(host: Host, toolkit: Part) -> str:
    return (
        f"/usr/lib/{host.probe['architecture']}-linux-gnu"
        if toolkit.source == "distro"
        else f"{toolkit_root(toolkit)}/lib64"
    )


def cuda_steps(host: Host, stack: Stack) -> Steps:
    steps, toolkit = Steps(), stack.toolkit
    if not toolkit:
        return steps
    root, own_tree = toolkit_root(toolkit), toolkit.source != "distro"
    in_place = next((found for found in host.probe["toolkits"] if found["root"] == root), None)
    has_driver = bool(host.installed_driver or (host.whole_stack and stack.driver.version))
    request = PackageRequest("cuda", variable="cuda_version", version=toolkit.version, protect_driver=has_driver)
    if not toolkit.installed:
        _refuse_to_overwrite(in_place)
        request.source = toolkit.source
        request.packages = [
            f"cuda-toolkit-{series(toolkit.version).replace('.', '-')}" if own_tree else "nvidia-cuda-toolkit"
        ]
        steps.todo.append(f"install CUDA {toolkit.version} (from {toolkit.source})")
        steps.lacks_version, steps.disruptive = True, bool(in_place)
    compilers, gcc = host.probe["compilers"], _older_gcc(host, toolkit) if own_tree else None
    # nvcc asks the plain g++ about itself even where it compiles with another.
    request.support = ([] if compilers["default"] else ["g++"]) + (
        [f"g++-{gcc}"] if gcc and gcc not in compilers["installed"] else []
    )
    steps.todo += [f"install {name}" for name in request.support]
    steps.packages = request or None

    link_gcc = gcc if gcc and (in_place or {}).get("compiler_link") != f"/usr/bin/g++-{gcc}" else None
    default, real_root = host.probe["default_toolkit"], (in_place or {}).get("real_root")
    select = own_tree and default["has_alternative"] and toolkit.source == "nvidia" and default["link"] != real_root
    steps.todo += [f"let nvcc compile with g++-{gcc}"] if link_gcc else []
    steps.todo += [f"point /usr/local/cuda at {root}"] if select else []
    _plan_files(host, steps, root if own_tree else None)
    stale_cache = own_tree and not any(folder.startswith(f"{real_root}/") for folder in host.probe["loader_folders"])
    steps.todo += ["refresh the loader's cache"] if stale_cache else []
    steps.details = {"root": root, "link_gcc": link_gcc, "select": select}
    return steps


def _refuse_to_overwrite(in_place: dict[str, str] | None) -> None:
    if in_place and in_place["source"] == "other" and not in_place["packaged_nvcc"]:
        message = f"{in_place['root']} holds CUDA {in_place['version']} from no package, which apt would overwrite."
        fix = f'Set cuda_version: "{in_place["version"]}" and cuda_source: auto, or move that folder away.'
        raise RefusalError(Problem("toolkit_in_the_way", message, fix))


def _older_gcc(host: Host, toolkit: Part) -> int | None:
    """Return the g++ that nvcc must use, if the host's default one is too new for it."""
    newest = int(CUDA.get(series(toolkit.version), {}).get("newest_gcc", 999))
    compilers = host.probe["compilers"]
    if (compilers["default"] or 0) <= newest:
        return None
    usable = [gcc for gcc in compilers["installed"] if gcc <= newest] or [
        gcc for gcc in host.platform["gcc"] if gcc <= newest
    ]
    if not usable:
        message = f"CUDA {toolkit.version} needs g++ {newest} or older, which {host.release.title()} does not have."
        raise RefusalError(Problem("no_host_compiler", message, "Pin a later cuda_version."))
    return int(max(usable))


def _plan_files(host: Host, steps: Steps, root: str | None) -> None:
    """Put a toolkit under /usr/local on everybody's paths. The distribution's toolkit is there already."""
    steps.want_file(host, layout.CUDA_HOLD, hold(host.probe["toolkit_packages"]))
    nvcc = host.probe["default_toolkit"]["nvcc"]
    script = host.probe["files"].get(layout.NVCC_WRAPPER, "")
    if nvcc and layout.BANNER not in script:
        # Somebody's own link or wrapper may stay if it leads to the same toolkit.
        if f"{root or '/usr'}/bin/nvcc" not in (nvcc, *script.split()):
            message = f"{layout.NVCC_WRAPPER} is not this collection's, and would hide the toolkit's nvcc."
            raise RefusalError(Problem("nvcc_in_the_way", message, "Move it away."))
    else:
        # `ssh host nvcc` reads no profile, and through a link nvcc does not find its own files.
        wrapper = f'#!/bin/sh\n{layout.BANNER}exec {root}/bin/nvcc "$@"\n'
        steps.want_file(host, layout.NVCC_WRAPPER, wrapper if root else None, "0755")
    profile = f'{layout.BANNER}export CUDA_HOME="${{CUDA_HOME:-{root}}}"\nexport PATH="{root}/bin:$PATH"\n'
    steps.want_file(host, layout.CUDA_PROFILE, profile if root else None)
    others = [
        found["root"] for found in host.probe["toolkits"] if found["source"] != "distro" and found["root"] != root
    ]
    folders = "".join(f"{tree}/lib64\n" for tree in [root, *others])
    steps.want_file(host, layout.CUDA_LOADER_CONF, layout.BANNER + folders if root else None)
