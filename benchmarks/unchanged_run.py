"""Times site.yml with nothing to change against a playbook of one ping. Usage: unchanged_run.py INVENTORY"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 9
PING = "- {hosts: all, gather_facts: false, tasks: [{ansible.builtin.ping: {}}]}\n"


def seconds(playbook: Path, inventory: str) -> float:
    start = time.perf_counter()
    argv = ["ansible-playbook", str(playbook), "-i", inventory]
    subprocess.run(argv, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - start


def main(inventory: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ping = Path(folder, "ping.yml")
        ping.write_text(PING)
        playbooks = (ping, Path(__file__).parents[1] / "site.yml")
        # The first round opens the connections and applies whatever is pending.
        rounds = [[seconds(playbook, inventory) for playbook in playbooks] for _round in range(ROUNDS + 1)][1:]
    medians = []
    for playbook, times in zip(playbooks, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(times))
        print(f"{playbook.name}: {medians[-1]:.2f} s ({min(times):.2f} to {max(times):.2f})")
    print(f"site.yml takes {medians[1] / medians[0]:.2f} pings")


if __name__ == "__main__":
    main(sys.argv[1])
