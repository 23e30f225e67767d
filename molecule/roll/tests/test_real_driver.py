"""Debian's real driver packages come back from their installed files."""

import pytest
from lab.podman import image
from lab.runs import ROLLBACK, UNVERIFIED, UPGRADE, play

PACKAGES = (
    "dpkg-query --show --showformat='${db:Status-Abbrev} ${Package} ${Version}\\n' '*nvidia*' 'libcuda*' | grep ^.i"
)
MODULE = "modinfo -F version /lib/modules/*/updates/dkms/nvidia-current.ko"


@pytest.fixture
def box(lab):
    box = lab.start("debian12", image("bare"))
    pins = {"gpu_stack": "driver", "nvidia_driver_source": "distro", "gpu_required": False}
    lab.write_inventory(box.folder / "gpu_hosts", {"gpu": ([box], pins)}, {})
    yield box
    box.remove()


def test_the_earlier_release_returns_with_no_repository(box):
    box.sh("sed -i 's/ main$/ main contrib non-free non-free-firmware/' /etc/apt/sources.list")
    offered = box.sh("apt-get update >/dev/null; apt-cache madison nvidia-driver").splitlines()
    releases = sorted({line.split("|")[1].strip().partition("-")[0] for line in offered})
    if len(releases) == 1:
        pytest.skip("Debian offers one release of the driver today")
    inventory, (old, new) = box.folder / "gpu_hosts", releases[-2:]
    assert play(inventory, nvidia_driver_version=old).outcome == UNVERIFIED
    before = box.sh(PACKAGES)
    assert (play(inventory, playbook=UPGRADE, nvidia_driver_version=new).outcome, box.sh(MODULE).strip()) == (
        UNVERIFIED,
        new,
    )

    box.sh("apt-get clean; rm -r /var/lib/apt/lists/*; : >/etc/apt/sources.list; rm -f /etc/apt/sources.list.d/*")
    assert play(inventory, playbook=ROLLBACK, nvidia_driver_version=old).outcome == UNVERIFIED
    assert (box.sh(PACKAGES), box.sh(MODULE).strip()) == (before, old)
    assert (
        box.sh("dpkg --audit; dpkg --verify libcuda1 nvidia-smi nvidia-kernel-dkms | grep -v /usr/share/ || true") == ""
    )
