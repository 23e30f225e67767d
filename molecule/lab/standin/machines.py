"""Stand-in hosts, and the mirror that they install from."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from urllib.request import urlretrieve

from ansible_collections.gpufleet.stack.plugins.plugin_utils.catalogue import PLATFORMS, RULES
from ansible_collections.gpufleet.stack.plugins.plugin_utils.env_packages import CONDA_FORGE

from ..hosts import Lab, free_port, wait_for
from ..podman import LAB, image, podman

DEVICES = {
    "V100": {"id": "1db4", "name": "Tesla V100-PCIE-16GB", "capability": "7.0"},
    "P100": {"id": "15f8", "name": "Tesla P100-PCIE-16GB", "capability": "6.0"},
    "GTX1070": {"id": "1b81", "name": "NVIDIA GeForce GTX 1070", "capability": "6.1"},
    "H100": {"id": "2330", "name": "NVIDIA H100 80GB HBM3", "capability": "9.0"},
    "L4": {"id": "27b8", "name": "NVIDIA L4", "capability": "8.9"},
    "RTX4090": {"id": "2684", "name": "NVIDIA GeForce RTX 4090", "capability": "8.9"},
    "T4": {"id": "1eb8", "name": "Tesla T4", "capability": "7.5"},
    "A100": {"id": "20f1", "name": "NVIDIA A100-PCIE-40GB", "capability": "8.0"},
    "NVSwitch": {"id": "22a3"},
}


@dataclass(frozen=True)
class Mirror:
    lab: Lab

    @property
    def root(self):
        return self.lab.folder / "mirror/www"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.lab.host('mirror').port}"

    def cudnn(self, version, cuda):
        return next(self.root.glob(f"compute/**/cudnn-*{version}_cuda{cuda}-archive.tar.xz"))

    def cudnn_sha256(self, version, cuda):
        return sha256(self.cudnn(version, cuda))

    def file(self, pattern):
        """Return the URL and the hash."""
        (path,) = self.root.glob(pattern)
        return f"{self.url}/{path.relative_to(self.root)}", sha256(path)

    def variables(self, folder=""):
        return {
            "gpu_trusted_http_hosts": "127.0.0.1",
            "gpu_nvidia_repo_url": f"{self.url}{folder}/compute/cuda/repos",
            "gpu_nvidia_repo_fingerprint": (self.root / "fingerprint").read_text(),
            "cudnn_mirror": f"{self.url}/compute",
            "tensorflow_index_url": f"{self.url}{folder}/simple",
            "tensorflow_conda_channel": f"{self.url}{folder}/conda",
        }


def sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def start_mirror(lab):
    mirror, port = Mirror(lab), free_port()
    for name, requirement in (("uv", f"uv=={RULES['tools']['uv']['version']}"), ("pip", "pip")):
        download = ["download", "--quiet", "--no-deps", "--dest", mirror.root / "simple" / name, requirement]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    micromamba = RULES["tools"]["micromamba"]["path"]
    (mirror.root / "conda" / micromamba).parent.mkdir(parents=True)
    urlretrieve(f"{CONDA_FORGE}/{micromamba}", mirror.root / "conda" / micromamba)
    (lab.folder / "mirror/port").write_text(str(port))
    volumes = [f"--volume={LAB}/standin:/standin:ro", f"--volume={mirror.root}:/www"]
    serve = ["python3", "-m", "http.server", "--bind", "127.0.0.1", "--directory", "/www", port]
    lab.run_container("mirror", *volumes, image("standin"), *serve)
    podman("exec", "--workdir=/", lab.host("mirror").container, "python3", "-B", "-m", "standin.publish", "/www")
    wait_for(port)
    return mirror


def start(lab, name, release, devices, own_kernel=True, whole_archive=True, **container):
    host, mirror = lab.start(name, image("standin"), **container), Mirror(lab)
    family, version = release.split()
    host.write("/etc/os-release", f'ID={family}\nVERSION_ID="{version}"\n')
    if not whole_archive:
        keep_to_the_mirror(host, mirror)
    if family == "ubuntu":
        key, codename = "/usr/share/keyrings/ubuntu-archive-standin.asc", PLATFORMS["releases"][release]["codename"]
        host.write(key, (mirror.root / "key.asc").read_text())
        host.write(
            "/etc/apt/sources.list.d/ubuntu.list", f"deb [signed-by={key}] {mirror.url}/ubuntu {codename} main\n"
        )
    if own_kernel:
        # The kernel that the container runs on poses as the host's own, with real headers.
        modules = f"/lib/modules/{os.uname().release}"
        host.sh(f"mkdir -p {modules}; touch {modules}/modules.dep; ln -s /usr/src/lab-headers {modules}/build")
    host.write("/usr/local/sbin/modprobe", (LAB / "standin/files/modprobe.sh").read_text())
    host.sh("cd /usr/local/sbin; chmod +x modprobe; ln -s modprobe rmmod; mkdir -p /etc/standin/faults")
    host.sh("cd /usr/local/bin; cat > dmesg; chmod +x dmesg", (LAB / "standin/files/kernel_log.sh").read_text())
    _plug_in(host, devices)
    return host


def keep_to_the_mirror(host, mirror):
    key = "/usr/share/keyrings/debian-archive-standin.asc"
    others = "find /etc/apt/sources.list.d -type f ! -name ubuntu.list -delete; rm -rf /var/lib/apt/lists/*"
    host.sh(f"{others}; cat > {key}", (mirror.root / "key.asc").read_text())
    host.write("/etc/apt/sources.list", f"deb [signed-by={key}] {mirror.url}/excerpt stable main\n")


def start_copy(lab, name, original, snapshot, devices):
    """Start a host from the snapshot of a provisioned one, with other GPUs."""
    host = lab.start(name, snapshot)
    shutil.copytree(original.folder / "modules", host.folder / "modules", dirs_exist_ok=True)
    _plug_in(host, devices)
    return host


def _plug_in(host, devices):
    gpus = []
    for slot, device in enumerate(DEVICES[kind] for kind in devices):
        address = f"0000:{0x3B + slot:02x}:00.0"
        folder = host.folder / "pci" / address
        folder.mkdir()
        pci_class = "0x030200" if "name" in device else "0x068000"
        for file, value in {"vendor": "0x10de", "device": f"0x{device['id']}", "class": pci_class}.items():
            (folder / file).write_text(f"{value}\n")
        if "name" in device:
            gpus.append({**device, "address": address, "uuid": f"GPU-0000000{slot}-1111-2222-3333-444444444444"})
    host.write("/etc/standin/gpus.json", json.dumps(gpus))
