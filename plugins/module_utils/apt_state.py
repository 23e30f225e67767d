"""What another machine needs, to ask apt as this host would."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from pathlib import Path
from typing import Any

from .apt_entries import entries_of, source_files
from .apt_mirror import LAST_MIRROR
from .problems import PASSWORD_IN_URL
from .system import read, read_bytes, run

ETC = Path("/etc/apt")
UNNEEDED_FIELDS = re.compile(r"(?m)^(?:Description|Conffiles|Homepage|Original-Maintainer):.*\n(?: .*\n)*")


def apt_state() -> dict[str, Any]:
    sources = source_files(ETC)
    signers = (entry.get("signed-by", "") for name, text in sources.items() for entry in entries_of(name, text))
    keys = [Path(word) for signer in signers for word in signer.split() if word.startswith("/") and "\n" not in signer]
    keys += [
        ETC / "trusted.gpg",
        *ETC.glob("trusted.gpg.d/*"),
        *Path("/usr/share/keyrings").glob("*-archive-keyring.*"),
    ]
    settings = [ETC / "preferences", ETC / LAST_MIRROR, *ETC.glob("preferences.d/*")]
    architectures = (
        run(["dpkg", f"--print-{which}"], 30).stdout for which in ("architecture", "foreign-architectures")
    )
    return {
        "architectures": " ".join(architectures).split(),
        "glibc": str(os.confstr("CS_GNU_LIBC_VERSION")).split()[-1],
        "status": UNNEEDED_FIELDS.sub("", read("/var/lib/dpkg/status")),
        "sources": {name: PASSWORD_IN_URL.sub("://", text) for name, text in sources.items() if text},
        "files": {str(path): b64encode(read_bytes(path)).decode() for path in [*keys, *settings] if path.is_file()},
    }
