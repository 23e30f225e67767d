"""The collection's variables, checked against the roles' argument specs, which also hold their defaults."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils.problems import Problem, RefusalError
from ..module_utils.system import PASSWORD_IN_URL
from .catalogue import load_yaml
from .pins import read_pins
from .stack import VARIABLES

ROLES = ("nvidia_driver", "cuda", "cudnn", "tensorflow", "verify")
ROLES_FOLDER = Path(__file__).parents[2] / "roles"
OPTIONS: dict[str, dict[str, Any]] = {
    name: {key: value for key, value in option.items() if key != "description"}
    for role in ("preflight", *ROLES)
    for name, option in load_yaml(ROLES_FOLDER / role / "meta/argument_specs.yml")["argument_specs"]["main"][
        "options"
    ].items()
}
NOT_SUPPORTED = {"tensorflow_envs": "Use tensorflow_version: a host has one live environment."}
NAMES = (*OPTIONS, *NOT_SUPPORTED)

URL = (r"(https?|file)://\S+", "a URL")
FORMS = {
    "gpu_nvidia_repo_url": URL,
    "gpu_nvidia_repo_key_url": URL,
    "gpu_nvidia_repo_fingerprint": (r"(?:[0-9A-Fa-f] *){40}", "40 hexadecimal digits"),
    "cudnn_mirror": URL,
    "cudnn_sha256": (r"(sha256:)?[0-9A-Fa-f]{64}", "64 hexadecimal digits"),
    "tensorflow_index_url": URL,
    "tensorflow_conda_channel": (r"[\w.-]+|(https?|file)://\S+", "a channel's name or URL"),
    "tensorflow_conda_executable": (r"/.+", "an absolute path"),
    "verify_timeout": (r"[1-9][0-9]{0,5}", "a number of seconds"),
    "tensorflow_extra_packages": (r"[A-Za-z0-9][^\r\n]*", "a list of requirements such as keras==3.5.0"),
}


@dataclass(frozen=True)
class Settings:
    values: dict[str, Any]
    pins: dict[str, str]

    def __getitem__(self, name: str) -> Any:
        return self.values[name]


def read_settings(given: dict[str, Any]) -> Settings:
    given = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    given = {name: value for name, value in given.items() if value is not None and value != ""}
    problems = [
        Problem("not_supported", f"{name} is not supported.", fix)
        for name, fix in NOT_SUPPORTED.items()
        if name in given
    ]
    values = {}
    for name, option in OPTIONS.items():
        values[name] = option.get("default")
        if name in given and name not in VARIABLES.values():
            try:
                values[name] = _checked(name, given[name])
            except RefusalError as refusal:
                problems += refusal.problems
    pins = {}
    try:
        pins = read_pins(given, VARIABLES, unlisted=("cudnn",) if "cudnn_tarball" in given else ())
    except RefusalError as refusal:
        problems += refusal.problems
    if problems:
        raise RefusalError(*problems)
    return Settings(values, pins)


def _checked(name: str, value: object) -> Any:
    if PASSWORD_IN_URL.search(str(value)):
        message = f"{name} holds a user name or password, which would reach logs and process lists."
        fix = "Put it into root's ~/.netrc on the hosts, or for apt into /etc/apt/auth.conf.d."
        raise RefusalError(Problem("password_in_url", message, fix))
    if isinstance(value, str) and "choices" in OPTIONS[name]:
        value = value.lower()
    if isinstance(value, str) and OPTIONS[name]["type"] == "list":
        # Ansible would split keras>=3,<4 in two.
        value = re.split(r",\s*(?=\w)(?![^\[]*\])", value)
    result = ArgumentSpecValidator({name: OPTIONS[name]}).validate({name: value})
    if result.error_messages:
        raise RefusalError(
            Problem("variable_invalid", f"{name}: {result.error_messages[0]}.", f"Correct or unset {name}.")
        )
    checked = result.validated_parameters[name]
    pattern, form = FORMS.get(name, ("(?s).*", ""))
    for item in checked if isinstance(checked, list) else [checked]:
        if not re.fullmatch(pattern, str(item).strip()):
            raise RefusalError(
                Problem("variable_invalid", f"{name}: {str(item)[:80]!r} is not valid.", f"Write {form}.")
            )
    return checked
