"""Real packages on Debian 12. Without LAB_GPU=1, everything is built and loaded, and nothing computes on a GPU."""

import json
import shlex
from pathlib import Path

import pytest
from lab.hosts import REAL_GPU, Lab
from lab.runs import UNVERIFIED, VERIFIED, play

LAB = Lab("real")
INVENTORY = LAB.folder / "gpu_hosts"
GOOD = VERIFIED if REAL_GPU else UNVERIFIED
PYTHON = "/opt/gpufleet/envs/tensorflow/bin/python"
SOURCES = "/opt/gpufleet/verify/src"
NO_CUDA_PINS = dict.fromkeys(("cuda_version", "cudnn_version", "cudnn_tarball", "cudnn_sha256"), "")
needs_no_gpu = pytest.mark.skipif(REAL_GPU, reason="the host uses this machine's driver and GPU")


@pytest.fixture(scope="module")
def box():
    box = LAB.host("debian12")
    source = Path(__file__).with_name("enumerating_driver.c").read_text()
    box.sh("mkdir -p /tmp/gpu; cd /tmp/gpu; gcc -shared -fPIC -x c - -o libcuda.so.1", source)
    box.sh("cp /tmp/gpu/libcuda.so.1 /tmp/gpu/libnvidia-ml.so.1")
    return box


def python(box, script, variables=""):
    return box.ssh(f"cd {SOURCES}; {variables} {PYTHON} -c {shlex.quote(script)} 2>/dev/null")


def assert_tensorflow_works(box, run, versions, cuda_folder, cudnn_folder):
    assert run.outcome == GOOD
    assert list(run.host["versions"].values())[1:] == versions
    (libraries,) = (c["data"]["libraries"] for c in run.host["checks"] if c["name"] == "tensorflow libraries")
    assert len(libraries) > 10
    for name, path in libraries.items():
        assert path.startswith(cudnn_folder if "cudnn" in name else cuda_folder)
    # TensorFlow lists a GPU only if its own loader has opened every library that it needs.
    listing = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"
    assert python(box, listing, "LD_LIBRARY_PATH=/tmp/gpu") == "1\n"
    assert "are right on" in python(box, "import check_tensorflow; print(check_tensorflow.compute('CPU'))")
    on_cpu = json.loads(box.ssh(f"CUDA_VISIBLE_DEVICES= {PYTHON} {SOURCES}/check_tensorflow.py compute 2>&- || true"))
    assert (on_cpu["result"], "fall back to the CPU" in on_cpu["detail"]) == ("FAIL", True)


@needs_no_gpu
def test_the_real_module_is_built_and_no_desktop_came_with_it(host):
    assert host.check_output("/sbin/modinfo -F version /lib/modules/*/updates/dkms/nvidia-current.ko").startswith(
        "535."
    )
    assert host.service("nvidia-persistenced").is_enabled
    assert not host.package("xserver-xorg-core").is_installed


@needs_no_gpu
@pytest.mark.parametrize("program", ["deviceQuery", "bandwidthTest"])
def test_the_real_programs_fail_without_a_gpu(host, program):
    result = host.run(f"/opt/gpufleet/verify/bin/{program}")
    assert (result.rc, result.stdout.splitlines()[-1]) == (1, "Result = FAIL")


@needs_no_gpu
def test_no_gpu_check_counts_as_passed():
    run = play(INVENTORY)
    assert [c["name"] for c in run.host["checks"] if c["result"] != "passed"] == [
        "deviceQuery",
        "bandwidthTest",
        "tensorflow",
    ]
    assert "the host has no NVIDIA GPU" in run.output


def test_the_drivers_check_is_valid_ptx(box):
    ptx = "import check_driver; print(check_driver.PTX.decode())"
    box.ssh(f"cd {SOURCES}; python3 -c '{ptx}' > /tmp/k.ptx && ptxas -arch sm_80 -o /tmp/k.cubin /tmp/k.ptx")
    assert "squares" in box.ssh("cuobjdump --dump-elf-symbols /tmp/k.cubin")


def test_system_libraries(box):
    assert "release 11.8" in box.ssh("nvcc --version")
    versions = ["11.8.0", "8.6.0.163", "2.13.1", "3.11"]
    assert_tensorflow_works(box, play(INVENTORY), versions, "/usr/lib/x86_64-linux-gnu/", "/opt/gpufleet/cudnn/8.6.")


def test_conda_libraries(box):
    pins = {**NO_CUDA_PINS, "tensorflow_version": "2.10", "tensorflow_env_manager": "conda", "tensorflow_cuda": "conda"}
    folder = "/opt/gpufleet/builds/tensorflow-2.10.1-1/lib/"
    assert_tensorflow_works(box, play(INVENTORY, **pins), ["11.2.2", "8.1.0.77", "2.10.1", "3.10"], folder, folder)
    assert play(INVENTORY, **pins).changed == 0


def test_the_newest_tensorflow_with_wheels(box):
    pins = {**NO_CUDA_PINS, "tensorflow_version": "2.22", "tensorflow_cuda": "wheels"}
    # The newest Python gets the newest NumPy.
    pins["tensorflow_python_version"] = "3.14"
    folder = "/opt/gpufleet/builds/tensorflow-2.22.1-1/lib/python3.14/site-packages/nvidia/"
    assert_tensorflow_works(box, play(INVENTORY, **pins), ["12.5.1", "9.10.2.21", "2.22.1", "3.14"], folder, folder)
    assert play(INVENTORY, **pins).changed == 0


def test_the_sites_own_conda_builds_an_environment_with_extras(box):
    box.sh(
        "/opt/gpufleet/tools/micromamba-*/bin/micromamba create -qy -r /tmp/mamba -p /opt/conda -c conda-forge conda"
    )
    box.write("/opt/conda/.condarc", "channels: [conda-forge]\nssl_verify: /etc/ssl/certs/ca-certificates.crt\n")
    settings = {"tensorflow_env_manager": "conda", "tensorflow_conda_executable": "/opt/conda/bin/conda"}
    assert play(INVENTORY, **settings, tensorflow_extra_packages=["tqdm>=4,<5"]).outcome == GOOD
    assert python(box, "import tqdm, keras; print(keras.__version__)").startswith("2.13.")
    assert "/opt/gpufleet/builds/tensorflow-2.13.1-2" in box.sh("/opt/conda/bin/conda env list")


def test_an_earlier_pin_switches_back_without_a_build():
    run = play(INVENTORY)
    assert run.outcome == GOOD
    assert run.host["changes"] == ["point /opt/gpufleet/envs/tensorflow at /opt/gpufleet/builds/tensorflow-2.13.1-1"]
