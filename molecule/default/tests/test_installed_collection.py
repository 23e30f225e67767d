"""The collection as people get it, with a stock Ansible configuration."""

import json
import subprocess

import pytest
from lab.runs import CHECKOUT, VERIFIED, user_environment

ROLES = ["nvidia_driver", "cuda", "cudnn", "tensorflow", "verify"]


def install(source, folder):
    environment = user_environment(ANSIBLE_COLLECTIONS_PATH=str(folder / "collections"))
    subprocess.run(
        ["ansible-galaxy", "collection", "install", source],
        cwd=folder,
        env=environment,
        check=True,
        stdin=subprocess.DEVNULL,
    )
    return environment


@pytest.fixture(scope="module")
def from_package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(
        ["ansible-galaxy", "collection", "build", CHECKOUT], cwd=folder, check=True, stdin=subprocess.DEVNULL
    )
    return install(next(folder.glob("*.tar.gz")), folder)


@pytest.fixture(scope="module")
def pins(mirror):
    return {"cudnn_sha256": mirror.cudnn_sha256("9.3.0.75", 12), "tensorflow_version": "2.19"}


def test_site_from_the_built_package_and_from_git(new_machine, from_package, pins, tmp_path):
    machine = new_machine("ubuntu 24.04", ["L4"], **pins)
    assert machine.play(playbook="gpufleet.stack.site", environment=from_package).outcome == VERIFIED
    from_git = install(f"git+file://{CHECKOUT}", tmp_path)
    run = machine.play(playbook="gpufleet.stack.site", environment=from_git, tensorflow_version="2.21")
    assert (run.outcome, run.host["versions"]["tensorflow"]) == (VERIFIED, "2.21.0")


def test_each_role_alone_does_its_own_part(new_machine, from_package, pins, tmp_path):
    machine = new_machine("ubuntu 24.04", ["L4"])
    environment = {**from_package, "ANSIBLE_PIPELINING": "1"}
    products = [
        "/sys/module/nvidia",
        "/usr/local/cuda",
        "/opt/gpufleet/cudnn/current",
        "/opt/gpufleet/envs/tensorflow",
        "/var/lib/gpufleet/verify.json",
    ]
    playbook = tmp_path / "own.yml"
    for done, role in enumerate(ROLES, 1):
        playbook.write_text(
            json.dumps(
                [
                    {
                        "hosts": "all",
                        "gather_facts": False,
                        "become": True,
                        "roles": [{"role": f"gpufleet.stack.{role}", "vars": pins}],
                    }
                ]
            )
        )
        assert machine.play(playbook=playbook, environment=environment).code == 0
        assert [path for path in products if machine.host.file(path).exists] == products[:done]
    whole = machine.play(**pins)
    assert (whole.outcome, whole.changed) == (VERIFIED, 0)
