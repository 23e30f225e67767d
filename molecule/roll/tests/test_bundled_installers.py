"""The example inventories with NVIDIA's runfiles and local repository install from a bundle."""

import pytest
from lab.by_hand import driver_runfile
from lab.examples import example, with_installers
from lab.runs import BUNDLE, VERIFIED


@pytest.mark.parametrize(
    ("name", "card", "count", "cudnn", "cuda"),
    [("gtx1070_runfile", "GTX1070", 1, "7.3.1.20", "9.0.176"), ("p100_local_repo", "P100", 2, "7.5.1.10", "10.0.130")],
)
def test_with_no_other_source(new_machine, mirror, tmp_path, name, card, count, cudnn, cuda):
    machine = new_machine("ubuntu 22.04", [card] * count, gpu_stack="cudnn", gpu_bundle=str(tmp_path))

    def pins(server):
        found = with_installers(example(name), mirror.root / "installers", f"{server}/installers")
        found |= driver_runfile(mirror, "580.82.07") if "runfile" in name else {}
        found |= {"cudnn_sha256": mirror.file(f"**/*v{cudnn}.tgz")[1], **mirror.variables()}
        return {
            key: value.replace(mirror.url, server) if isinstance(value, str) else value for key, value in found.items()
        }

    assert machine.play(playbook=BUNDLE, **pins(mirror.url)).code == 0
    machine.box.sh("sed -i 's|127.0.0.1:[0-9]*|127.0.0.1:1|' /etc/apt/sources.list /etc/apt/sources.list.d/*")
    run = machine.play(**pins("http://127.0.0.1:1"))
    assert (run.outcome, list(run.host["versions"].values())[1:3]) == (VERIFIED, [cuda, cudnn])
