import pytest
from lab import slurm
from lab.rolls import OLD
from lab.runs import VERIFIED
from lab.standin import machines


@pytest.fixture(scope="module")
def nodes(new_machine, lab, mirror, request):
    """Start copies of a host that has a driver and Slurm's packages, with one inventory for all."""
    seed = new_machine("ubuntu 22.04", ["L4"], whole_archive=True, gpu_stack="driver")
    slurm.install(seed.box)
    # Each apt run would otherwise read all of Debian's lists.
    machines.keep_to_the_mirror(seed.box, mirror)
    assert seed.play(nvidia_driver_version=OLD).outcome == VERIFIED
    snapshot, started = seed.box.snapshot(), []

    def start(count, devices=("L4",)):
        for box in started:
            box.remove()
        names = [f"{request.path.stem.split('_')[-1]}{number}" for number in range(1, count + 1)]
        started[:] = [machines.start_copy(lab, name, seed.box, snapshot, devices) for name in names]
        inventory = started[0].folder / "gpu_hosts"
        lab.write_inventory(inventory, {"gpu": (started, {"gpu_stack": "driver"})}, mirror.variables())
        return [type(seed)(box, inventory) for box in started]

    yield start
    for box in started:
        box.remove()
