"""A bare Debian 12 with no route to any repository gets the demo's real stack."""

import subprocess
from contextlib import contextmanager

import pytest
from lab.closed_network import closed_network
from lab.hosts import free_port, wait_for
from lab.podman import STATE, image
from lab.real_tensorflow import assert_it_works
from lab.runs import BUNDLE, EXPORT, UNVERIFIED, play
from lab.scenarios import real_pins
from lab.standin.moody_server import serving

PROXY_PASSWORD = "open-sesame"


@contextmanager
def closed_host(lab, number):
    with closed_network(number) as network:
        box = lab.start(f"closed{number}", image("bare"), network=network)
        try:
            lab.write_inventory(box.folder / "gpu_hosts", {"gpu": ([box], {})}, {})
            with pytest.raises(subprocess.CalledProcessError):
                box.sh("apt-get update --error-on=any 2>&1")
            yield box, network
        finally:
            box.remove()


def assert_has_the_real_stack(box, run):
    assert (run.outcome, list(run.host["versions"].values())[1:]) == (
        UNVERIFIED,
        ["11.8.0", "8.6.0.163", "2.13.1", "3.11"],
    )
    assert box.sh("modinfo -F version /lib/modules/*/updates/dkms/nvidia-current.ko").startswith("535.")
    assert_it_works(box, run, "/usr/lib/x86_64-linux-gnu/", "/opt/gpufleet/cudnn/8.6.")


def test_from_a_bundle(lab):
    with closed_host(lab, 1) as (box, _network):
        inventory, folders = box.folder / "gpu_hosts", {"gpu_bundle": str(box.folder / "bundle")}
        pins, facts = {**real_pins(STATE), **folders}, str(box.folder / "facts")
        assert play(inventory, playbook=EXPORT, gpu_facts_dir=facts).code == 0
        assert play(inventory, playbook=BUNDLE, gpu_facts_dir=facts, ansible_port=1, **pins).code == 0
        assert_has_the_real_stack(box, play(inventory, **pins))
        assert play(inventory, **pins).changed == 0


def test_through_a_real_proxy(lab, tmp_path):
    proxy = lab.start("proxy", image("bare"))
    proxy.sh("apt-get update; apt-get install -y --no-install-recommends tinyproxy-bin 2>&1")
    with closed_host(lab, 2) as (box, network), serving(tmp_path) as address:
        port, pins = free_port(), real_pins(f"http://{address}")
        (tmp_path / pins["cudnn_tarball"].rpartition("/")[2]).symlink_to(next(STATE.glob("cudnn-linux-*.tar")))
        proxy.write("/etc/proxy.conf", f"Listen {network.own_end}\nPort {port}\nBasicAuth ops {PROXY_PASSWORD}\n")
        proxy.sh("systemd-run --unit=proxy tinyproxy -d -c /etc/proxy.conf 2>&1")
        wait_for(port, network.own_end)
        run = play(box.folder / "gpu_hosts", **pins, gpu_proxy=f"http://ops:{PROXY_PASSWORD}@{network.own_end}:{port}")
        assert_has_the_real_stack(box, run)
    proxy.remove()
