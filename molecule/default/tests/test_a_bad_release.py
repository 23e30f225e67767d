"""A release that fails on the canary goes no further, and the canary comes back with no repository to help."""

from lab.rolls import calls, hooks, is_in_a_roll
from lab.runs import UPGRADE, play

GOOD, BAD, LOG = "620.70.10", "580.95.05", "/root/hooks.log"


def test_the_canary_goes_back_and_no_other_host_changes(copies, tmp_path):
    canary, other = copies(dict.fromkeys(("roll_a", "roll_b"), ("ada", ["L4"], {}))).values()
    before = canary.packages()
    canary.box.write("/etc/standin/faults/kernel", BAD)
    # From the moment at which the new module is loaded, apt can reach nothing.
    canary.box.sh(
        "sed -i '$ a echo deb http://127.0.0.1:1/ no main > /etc/apt/sources.list.d/no.list' /usr/local/sbin/modprobe"
    )
    run = play(canary.inventory, playbook=UPGRADE, nvidia_driver_version="580", **hooks(tmp_path, LOG))

    assert (run.code, run.outcomes) == (
        2,
        {"roll_a": ("rolled_back", "check_failed", "pins_to_change"), "roll_b": ("not_run", "roll_stopped")},
    )
    assert f'nvidia_driver_version: "{GOOD}"' in run.hosts["roll_a"]["problems"][1]["fix"]
    assert {check["result"] for check in run.hosts["roll_a"]["checks"]} == {"passed", "not_applicable"}
    assert [(host.packages(), host.loaded_driver()) for host in (canary, other)] == [(before, GOOD)] * 2
    drain, resume = calls(canary, LOG)
    assert (drain[:2], f"libcuda1_{BAD}" in drain[2], resume[:2]) == (["drain", GOOD], True, ["resume", GOOD])
    assert (calls(other, LOG), is_in_a_roll(canary)) == ([], False)
