import pytest
from ansible_collections.gpufleet.stack.plugins.module_utils.packages import Package, is_driver_package
from ansible_collections.gpufleet.stack.plugins.module_utils.probe_driver import driver_packages
from ansible_collections.gpufleet.stack.plugins.module_utils.versions import agree, at_least, upstream


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [("2.1", "2.10.1", False), ("12.5", "12.5.1", True), ("535.54.3", "535.54.03", True), ("53", "535", False)],
)
def test_agree(one, other, expected):
    assert agree(one, other) is agree(other, one) is expected


@pytest.mark.parametrize(
    ("version", "floor", "expected"),
    [("525", "525.60.13", True), ("525.53", "525.60.13", False), ("9.10", "9.9", True)],
)
def test_at_least(version, floor, expected):
    assert at_least(version, floor) is expected


@pytest.mark.parametrize(
    ("package_version", "expected"),
    [
        ("11.8.89~11.8.0-5~deb12u1", "11.8.0"),
        ("535.309.01-0+deb12u1", "535.309.01"),
        ("1:3.2.1-1ubuntu2", "3.2.1"),
        ("12.0.140~12.0.1-4build4", "12.0.1"),
    ],
)
def test_upstream(package_version, expected):
    assert upstream(package_version) == expected


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("libcuda1", "535.309.01-0+deb12u1", True),
        ("xserver-xorg-video-nvidia-580", "580.95.05-0ubuntu1", True),
        ("nvidia-kernel-common", "20220217+3~deb12u1", False),
        ("libnvidia-ml-dev", "11.8.86~11.8.0-5~deb12u1", False),
        ("nvidia-container-toolkit", "1.19.1-1", False),
        ("nvidia-driver-pinning-580.95.05", "580.95.05-1", False),
        ("nvidia-profiler", "2022.3-1", False),
    ],
)
def test_what_belongs_to_the_driver(name, version, expected):
    assert is_driver_package(name, version) is expected


def test_ubuntus_no_dkms_metapackage_is_not_taken_for_dkms():
    versions = {
        "nvidia-headless-no-dkms-580-server": "580.95.05-0ubuntu0.24.04.2",
        "nvidia-kernel-common-580-server": "580.95.05-0ubuntu0.24.04.2",
        "linux-modules-nvidia-580-server-generic": "6.8.0-90.91",
    }
    found = driver_packages(
        [Package(name, "amd64", version, "", "Ubuntu", False) for name, version in versions.items()]
    )
    assert (found["version"], found["source"], found["dkms"]) == ("580.95.05", "distro", [])
