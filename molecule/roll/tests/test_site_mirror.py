"""One Artifactory, with a password and a certificate from a private CA, and the other ways to reach a bundle."""

import subprocess

import pytest
from lab import by_hand
from lab.runs import BUNDLE, UPGRADE, VERIFIED
from lab.standin.moody_server import serving

SOURCES = ("gpu_nvidia_repo_url", "cudnn_mirror", "tensorflow_index_url", "tensorflow_conda_channel")
UNSET = dict.fromkeys(SOURCES, "")
ENVIRONMENTS = [{"name": "a", "version": "2.19", "cuda": "system"}, {"name": "b", "version": "2.13", "cuda": "conda"}]
CERTIFICATES = """
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=CA -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mirror -keyout server.key -out server.pem \\
  -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
"""


@pytest.fixture
def artifactory(mirror, tmp_path):
    subprocess.run(["sh", "-ec", CERTIFICATES], cwd=tmp_path, check=True, capture_output=True)
    for name, folder in {"nvidia": "", "api/pypi/pypi": "", "api/conda/conda-forge": "conda"}.items():
        (tmp_path / "www/artifactory" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "www/artifactory" / name).symlink_to(mirror.root / folder)
    certificate = tmp_path / "server.pem", tmp_path / "server.key"
    with serving(tmp_path / "www", login="ops:secret", certificate=certificate) as address:
        yield {**UNSET, "gpu_mirror": f"https://ops:secret@localhost:{address.partition(':')[2]}/artifactory"}


def test_every_download_takes_the_mirror_its_password_and_the_ca(new_machine, mirror, artifactory, tmp_path):
    sha256 = by_hand.whole_stack(mirror)["cudnn_sha256"]
    machine, pins = new_machine("ubuntu 24.04", ["L4"], cudnn_sha256=sha256), {"tensorflow_envs": ENVIRONMENTS}
    machine.refuses("variable_invalid", "gpu_ca_file", **artifactory, gpu_ca_file=str(tmp_path / "ca.key"))
    assert machine.play(**artifactory, **pins).host["status"] == "refused"
    trusting = {**artifactory, **pins, "gpu_ca_file": str(tmp_path / "ca.pem")}
    assert machine.play(playbook=BUNDLE, **trusting, gpu_bundle=str(tmp_path / "bundle")).code == 0
    assert machine.play(**trusting).outcome == VERIFIED
    machine.box.sh("apt-get update --error-on=any")


def test_a_connected_fleet_fetches_each_file_once_and_rolls_from_a_shared_folder(new_machine, mirror, tmp_path):
    bundle = tmp_path / "bundle"
    bundle.mkdir()
    shared = {"options": [f"--volume={bundle}:/mnt/bundle:ro"]}
    first, second = (new_machine("ubuntu 22.04", ["L4"], container=shared, gpu_stack="driver") for _host in "ab")
    with serving(mirror.root, asked := {"libnvidia-compute-535": [None] * 9}) as address:
        pins = {"nvidia_driver_version": "535", "gpu_bundle": str(bundle)}
        pins["gpu_nvidia_repo_url"] = f"http://{address}/compute/cuda/repos"
        assert first.play("-i", second.inventory, "--limit=all", playbook=BUNDLE, **pins).code == 0
        assert first.play(**pins).outcome == VERIFIED
        assert second.play(**pins, gpu_bundle_url="file:///mnt/bundle").outcome == VERIFIED
        assert len(asked["libnvidia-compute-535"]) == 8
        pins["nvidia_driver_version"] = "580"
        assert second.play(playbook=BUNDLE, **pins).code == 0
    run = second.play(playbook=UPGRADE, **pins, gpu_bundle_url="file:///mnt/bundle")
    assert (run.outcome, second.loaded_driver()) == (VERIFIED, "580.95.05")
