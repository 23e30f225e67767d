import hashlib
import os
import resource
import shutil
import subprocess
from pathlib import Path

LAB = Path(__file__).parent
STATE = LAB.parents[1] / ".lab"
DEBIAN_12 = "localhost/gpufleet-base:bookworm"


def podman(*arguments, check=True, **options):
    # crun refuses machines with hybrid cgroups.
    argv = ["podman", "--runtime", "runc", *map(str, arguments)]
    return subprocess.run(argv, check=check, text=True, **{"stdout": subprocess.PIPE, **options})


def limits():
    """Podman's defaults may be above what this machine allows."""
    hard = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    values = {name: min(resource.getrlimit(limit)[1] % 2**63, 16384) for name, limit in hard.items()}
    return [f"--ulimit={name}={value}:{value}" for name, value in values.items()]


def _exists(name):
    return podman("image", "exists", name, check=False).returncode == 0


def _base():
    """Return LAB_IMAGE, or a Debian 12 that needs no registry."""
    if os.environ.get("LAB_IMAGE"):
        return os.environ["LAB_IMAGE"]
    if not _exists(DEBIAN_12):
        tarball = STATE / "base.tar"
        subprocess.run(["mmdebstrap", "--quiet", "--variant=apt", "bookworm", tarball], check=True)
        podman("import", "--quiet", tarball, DEBIAN_12)
        tarball.unlink()
    return DEBIAN_12


def image(target):
    context = STATE / "image"
    (context / "certificates").mkdir(parents=True, exist_ok=True)
    for certificate in Path("/usr/local/share/ca-certificates").glob("*.crt"):
        shutil.copy(certificate, context / "certificates")
    base = _base()
    recipe = [LAB / "Containerfile", *sorted(context.glob("certificates/*"))]
    digest = hashlib.sha256(base.encode() + b"".join(path.read_bytes() for path in recipe)).hexdigest()
    name = f"localhost/gpufleet-{target}:{digest[:12]}"
    if not _exists(name):
        print(f"Building the {target} image from {base}", flush=True)
        options = ["--network=host", *limits(), f"--build-arg=BASE={base}", f"--target={target}", f"--tag={name}"]
        podman("build", "--quiet", *options, "--file", LAB / "Containerfile", context)
    return name
