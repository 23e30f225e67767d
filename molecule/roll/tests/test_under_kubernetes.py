"""A roll against a real API server. A process poses as the kubelet."""

import shlex
from concurrent.futures import ThreadPoolExecutor

from lab import kubernetes
from lab.rolls import NEW, OLD
from lab.runs import UPGRADE, VERIFIED
from lab.slurm import wait_until


def test_a_disruption_budget_holds_until_it_allows_the_eviction(nodes, tmp_path):
    (host,) = nodes(1)
    host.start("kubelet", "exec sleep infinity")
    name = host.box.name
    with kubernetes.cluster(tmp_path) as cluster:
        change = {"playbook": UPGRADE, "nvidia_driver_version": "580", "gpu_kubectl": shlex.join(cluster.command)}
        assert host.play(**change).outcome == ("refused", ["drain_failed"], False)

        cluster.add_node(name, host.box.sh("cat /proc/sys/kernel/random/boot_id").strip())
        cluster.add_pod(name, "serve", gpus=1, labels={"app": "serve"})
        cluster.add_pod(name, "web")
        cluster.add_budget("serve", {"app": "serve"}, 1)
        for consent, words in ((False, "serve"), (True, "disruption budget")):
            run = host.play(**change, gpu_evict_jobs=consent, gpu_drain_timeout=2)
            assert (run.outcome, words in run.said) == (("busy", ["not_drained"], False), True)
            assert (cluster.is_cordoned(name), set(cluster.pods(name).values())) == (False, {"Running"})
        assert host.loaded_driver() == OLD

        with ThreadPoolExecutor() as pool:
            run = pool.submit(host.play, **change, gpu_evict_jobs=True, gpu_drain_timeout=300)
            wait_until(lambda: cluster.is_cordoned(name), True, 300)
            cluster.add_node("other", "its boot")
            cluster.add_pod("other", "serve-2", gpus=1, labels={"app": "serve"})
            wait_until(lambda: "Terminating" in cluster.pods(name).values(), True)
            assert host.loaded_driver() == OLD
            cluster.reap(name)
        assert (run.result().outcome, host.loaded_driver(), cluster.is_cordoned(name)) == (VERIFIED, NEW, False)
        assert list(cluster.pods(name).values()) == ["Running"]
