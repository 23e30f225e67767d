"""A network with two ends and no route: a lab host, and this machine."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class ClosedNetwork:
    name: str
    own_end: str
    hosts_end: str

    @property
    def option(self):
        return f"ns:/run/netns/{self.name}"


@contextmanager
def closed_network(number):
    """Its addresses are from the range that is set aside for tests of networks."""
    network = ClosedNetwork(f"gpufleet{number}", f"198.18.{number}.1", f"198.18.{number}.2")
    name = network.name
    script = f"""
        ip netns delete {name} 2>/dev/null || true
        ip netns add {name}; ip link add {name} type veth peer name eth0 netns {name}
        ip address add {network.own_end}/30 dev {name}; ip link set {name} up
        ip -n {name} address add {network.hosts_end}/30 dev eth0
        ip -n {name} link set eth0 up; ip -n {name} link set lo up
    """
    subprocess.run(["sh", "-ec", script], check=True)
    try:
        yield network
    finally:
        subprocess.run(["sh", "-c", f"ip link delete {name}; ip netns delete {name}"], check=True)
