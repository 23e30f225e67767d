"""Takes the passwords out of the variables, so that no plan, message or command line ever has them."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from ..module_utils.problems import PASSWORD_IN_URL, Problem, RefusalError
from .variables import tidied

PROXY = "gpu_proxy"
READ_BY_APT = ("gpu_apt_mirror", "gpu_nvidia_repo_url", "gpu_nvidia_repo_key_url")
WITH_LOGIN = re.compile(r"(\w+)://(\S*)@([^/\s?#]+)")
# The readers of netrc files have no common way to quote these.
UNQUOTABLE = re.compile(r"""[\s\\"]|^['#]|[^ -~]""")


def without_logins(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: without_logins(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_logins(item) for item in value] if PASSWORD_IN_URL.search(str(value)) else value
    return PASSWORD_IN_URL.sub("://", value) if isinstance(value, str) and PASSWORD_IN_URL.search(value) else value


def _texts(value: Any) -> list[str]:
    if isinstance(value, Mapping | list | tuple):
        return [text for item in (value.values() if isinstance(value, Mapping) else value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _unusable(name: str, cause: str, fix: str) -> RefusalError:
    return RefusalError(Problem("password_in_url", f"{name}: {cause}.", fix))


def _require_readable(name: str, text: str) -> None:
    is_url = name == PROXY or re.match(r"\w+://[^@]*\s|[^/@\s:]+:[^/\s]\S*@", text) or PASSWORD_IN_URL.search(text)
    match = WITH_LOGIN.search(text) if PASSWORD_IN_URL.search(text) else None
    if re.search(r"[/?#]", match[2]) if match else is_url:
        fix = "Write scheme://user:password@host, with the password percent-encoded: / as %2F, # as %23, ? as %3F."
        raise _unusable(name, "where its password ends cannot be told", fix)


def _login(name: str, text: str) -> dict[str, Any]:
    scheme, secret, place = WITH_LOGIN.findall(text)[0]
    user, password = (unquote(part) for part in secret.partition(":")[::2])
    if not user or not password or UNQUOTABLE.search(user) or UNQUOTABLE.search(password):
        fix = "Give a user and a password, in ASCII with no space, backslash or double quote, and no leading # or '."
        raise _unusable(name, "apt, uv and conda cannot all be given its user and password", fix)
    host = urlsplit(f"//{place}").hostname
    return {
        "origin": f"{scheme}://{place}",
        "host": host,
        "user": user,
        "password": password,
        "for_apt": name in READ_BY_APT,
    }


def read_access(given: Mapping[str, Any]) -> dict[str, Any]:
    values = tidied(given)
    texts = [(name, text) for name, value in values.items() for text in _texts(value) if "@" in text]
    for name, text in texts:
        _require_readable(name, text)
    logins = [(name, _login(name, text)) for name, text in texts if name != PROXY and PASSWORD_IN_URL.search(text)]
    for name, login in logins:
        other, first = next(entry for entry in logins if entry[1]["host"] == login["host"])
        if (first["user"], first["password"]) != (login["user"], login["password"]):
            raise _unusable(name, f"it has another login for {login['host']} than {other}", "Use one for both.")
    direct = ",".join(_texts(values.get("gpu_no_proxy", []))).translate(dict.fromkeys(b"[]'\" "))
    places = (re.match(r"https://([\w.-]+)", str(without_logins(values.get(name, "")))) for name in READ_BY_APT)
    return {
        "logins": [login for _name, login in logins],
        "proxy": values.get(PROXY),
        "no_proxy": direct,
        "apt_hosts": sorted({place[1] for place in places if place}),
    }


def read_authority(content: bytes) -> str:
    """Return the certificates as PEM. Whatever else the file holds, such as a key, stays on the controller."""
    # Most runs have no CA, and are spared this import.
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        is_pem = b"-----BEGIN" in content
        certificates = x509.load_pem_x509_certificates(content) if is_pem else [x509.load_der_x509_certificate(content)]
    except ValueError:
        message = "gpu_ca_file names no file on the controller that holds a certificate."
        raise RefusalError(Problem("variable_invalid", message, "Name your CA's certificate, as PEM or DER.")) from None
    return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in certificates)
