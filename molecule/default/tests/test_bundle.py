"""A host with no source gets its stack from a bundle."""

import json
import subprocess

import pytest
from lab import by_hand
from lab.runs import BUNDLE, EXPORT, VERIFIED, user_environment
from lab.standin.moody_server import serving

SOURCES = ("gpu_nvidia_repo_url", "cudnn_mirror", "tensorflow_index_url", "tensorflow_conda_channel")
NOWHERE = dict.fromkeys(SOURCES, "http://127.0.0.1:1")
ENVIRONMENTS = [
    {"name": "new", "tensorflow_version": "2.19", "tensorflow_cuda": "system"},
    {"name": "old", "tensorflow_version": "2.13", "tensorflow_cuda": "conda"},
]


class Site:
    def __init__(self, machine, folder):
        self.machine, self.bundle, self.facts = machine, folder / "bundle", str(folder / "facts")
        self.pins = {"gpu_bundle": str(self.bundle), "tensorflow_envs": ENVIRONMENTS}

    def collect(self, **pins):
        """The host's port is closed to this run."""
        return self.machine.play(playbook=BUNDLE, gpu_facts_dir=self.facts, ansible_port=1, **self.pins | pins)

    def files(self):
        return {path: path.stat().st_mtime_ns for path in self.bundle.glob("*/**/*") if path.is_file()}


@pytest.fixture(scope="module")
def site(new_machine, mirror, tmp_path_factory):
    machine = new_machine("ubuntu 24.04", ["L4"], cudnn_sha256=by_hand.whole_stack(mirror)["cudnn_sha256"])
    site = Site(machine, tmp_path_factory.mktemp("site"))
    assert machine.play(playbook=EXPORT, gpu_facts_dir=site.facts).code == 0
    machine.box.sh("sed -i 's|127.0.0.1:[0-9]*|127.0.0.1:1|' /etc/apt/sources.list /etc/apt/sources.list.d/*")
    assert site.collect().code == 0
    return site


def test_a_refresh_adds_only_what_is_new(site):
    before = site.files()
    assert site.collect(tensorflow_extra_packages=["keras==3.5.0"]).changed == 1
    added = [path.name for path, _time in site.files().items() - before.items()]
    assert added == ["keras-3.5.0-py3-none-any.whl"]
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=site.bundle, check=True)


def test_what_is_missing_or_altered_is_refused_before_any_change(site):
    site.machine.refuses("bundle_incomplete", "620", "bundle.yml", **site.pins, **NOWHERE, nvidia_driver_version="620")
    wheel = next(site.bundle.glob("wheels/tensorflow-2.13*"))
    content = wheel.read_bytes()
    wheel.unlink()
    site.machine.refuses("bundle_damaged", wheel.name, **site.pins, **NOWHERE)
    wheel.write_bytes(content[::-1])
    site.machine.refuses("bundle_damaged", wheel.name, **site.pins, **NOWHERE)
    assert (site.collect().code, wheel.read_bytes()) == (0, content)


def test_the_host_is_provisioned_from_a_web_server_by_the_bundles_own_collection(site, tmp_path):
    collection = json.loads((site.bundle / "manifest.json").read_text())["collection"]
    subprocess.run(["tar", "-xf", site.bundle / collection, "-C", tmp_path], check=True)
    environment = user_environment(ANSIBLE_COLLECTIONS_PATH=str(tmp_path), ANSIBLE_PIPELINING="1")
    sources = site.machine.box.sh("cat /etc/apt/sources.list /etc/apt/sources.list.d/*")
    with serving(site.bundle, login="ops:secret") as address:
        pins = {**site.pins, **NOWHERE, "gpu_bundle": f"http://ops:secret@{address}"}
        run = site.machine.play(playbook="gpufleet.stack.site", environment=environment, **pins)
    assert (run.outcome, list(run.host["environments"])) == (VERIFIED, ["new", "old"])
    assert site.machine.box.sh("cat /etc/apt/sources.list /etc/apt/sources.list.d/*") == sources
    again = site.machine.play(**site.pins, **NOWHERE, nvidia_driver_source="nvidia")
    assert (again.outcome, again.changed, site.machine.box.sh("ls /var/cache/gpufleet").count("downloads")) == (
        VERIFIED,
        0,
        0,
    )
