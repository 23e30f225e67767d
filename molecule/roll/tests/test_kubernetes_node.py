"""The Kubernetes drain, against a real API server. It needs no lab."""

import json
import shlex
from itertools import count

import pytest
from ansible_collections.gpufleet.stack.plugins.module_utils.problems import RefusalError
from ansible_collections.gpufleet.stack.plugins.module_utils.system import run
from ansible_collections.gpufleet.stack.plugins.plugin_utils import kubernetes
from ansible_collections.gpufleet.stack.plugins.plugin_utils.kubernetes import ANNOTATION, Kubernetes
from lab.hosts import free_port, wait_for
from lab.kubernetes import cluster, running, wait_until

NUMBERS = count()
GET, PATCH, LIST, EVICT = ("get", "nodes"), ("patch", "nodes"), ("list", "pods"), ("create", "pods/eviction")


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started


@pytest.fixture
def node(plane, monkeypatch):
    monkeypatch.setattr(kubernetes, "BINDING_SECONDS", 0)
    name = f"gpu-{next(NUMBERS)}"
    plane.add_node(name, f"boot-{name}")
    return name


@pytest.fixture
def client(plane):
    return Kubernetes(plane.command)


def poll(client, node, evict_work=False, for_reboot=False):
    left = client.drain(node, "upgrade", evict_work, for_reboot)
    return [description.removeprefix("pod default/") for description in left]


def mark_of(plane, node):
    return plane.get("node", node)["metadata"].get("annotations", {}).get(ANNOTATION)


def refusal(call, *arguments, **options):
    with pytest.raises(RefusalError) as caught:
        call(*arguments, **options)
    (problem,) = caught.value.problems
    assert problem.code == "drain_failed"
    return problem


def with_interference(plane, verb, script):
    """Return a client before whose every call of this verb somebody else runs a script, with kubectl as k."""
    wrapper = f'k() {{ {shlex.join(plane.command)} "$@"; }}; if [ "$1" = {verb} ]; then {script}; fi >&2; k "$@"'
    return Kubernetes(["sh", "-c", wrapper, "sh"])


def test_the_node_is_the_name_with_the_hosts_boot_id(plane, client, node):
    plane.add_node("namesake", "another-boot")
    before = plane.get("node", node)
    names = ["absent", "--all", "a/b", "", "namesake", node.upper()]
    assert client.find_node(names, f"boot-{node}\n", may_evict=True) == node
    assert plane.get("node", node) == before


def test_a_namesake_is_refused(client, node):
    problem = refusal(client.find_node, ["absent", node], "another-boot", False)
    assert f"{node}: its boot ID is boot-{node}" in problem.message
    assert 'nodes "absent" not found' in problem.message
    assert "gpu_node_name" in problem.fix
    assert "gpu_kubectl" in problem.fix


def test_two_unknown_boot_ids_prove_nothing(plane, client, node):
    plane.report_boot(node, "")
    assert "its boot ID is unknown" in refusal(client.find_node, [node], "", False).message


@pytest.mark.parametrize(
    ("lacking", "words"),
    [(GET, "cannot get resource"), (PATCH, "patch the node"), (LIST, "list pods"), (EVICT, "create pods/eviction")],
)
def test_a_missing_right_is_refused_before_the_drain(plane, node, lacking, words):
    user = Kubernetes(plane.add_user(node, {GET, PATCH, LIST, EVICT} - {lacking}))
    problem = refusal(user.find_node, [node], f"boot-{node}", True)
    assert words in problem.message
    assert "gpu_kubectl" in problem.fix


def test_the_least_rights_suffice(plane, node):
    user = Kubernetes(plane.add_user(node, [(*GET, node), (*PATCH, node), LIST, EVICT]))
    plane.add_pod(node, "least", gpus=1)
    assert user.find_node(["forbidden", node], f"boot-{node}", True) == node
    assert poll(user, node, evict_work=True) == ["least (GPU) is terminating"]
    assert user.resume(node)


def test_waiting_needs_no_right_to_evict(plane, node):
    user = Kubernetes(plane.add_user(node, [GET, PATCH, LIST]))
    plane.add_pod(node, "awaited", gpus=1)
    assert user.find_node([node], f"boot-{node}", False) == node
    assert poll(user, node) == ["awaited (GPU)"]
    assert "cannot create resource" in refusal(poll, user, node, evict_work=True).message


def test_pods_that_cannot_be_listed_are_not_a_free_node(plane, node):
    user = Kubernetes(plane.add_user(node, [GET, PATCH]))
    assert "cannot list resource" in refusal(poll, user, node).message


def test_our_cordon_comes_and_goes_with_its_reason(plane, client, node):
    reason = '--it\'s "$(new)"\n{driver} → 580'
    assert client.drain(node, reason, False, False) == []
    cordoned = plane.get("node", node)
    assert (plane.is_cordoned(node), mark_of(plane, node)) == (True, reason)
    assert client.drain(node, reason, False, False) == []
    assert plane.get("node", node) == cordoned
    plane.kubectl("label", "node", node, "rack=7")
    plane.report_boot(node, "next-boot")
    client.explain(node, "failed its checks")
    assert mark_of(plane, node) == "failed its checks"
    assert [client.resume(node), client.resume(node)] == [True, True]
    client.explain(node, "too late")
    assert (plane.is_cordoned(node), mark_of(plane, node)) == (False, None)


def test_an_admins_cordon_is_left_as_it_is(plane, client, node):
    plane.kubectl("cordon", node)
    before = plane.get("node", node)
    assert poll(client, node) == []
    client.explain(node, "failed its checks")
    assert not client.resume(node)
    assert plane.get("node", node) == before


def test_an_admin_who_cordons_between_our_read_and_write_keeps_the_cordon(plane, client, node):
    assert poll(with_interference(plane, "patch", f"k cordon {node}"), node) == []
    assert mark_of(plane, node) is None
    assert not client.resume(node)


def test_a_node_that_never_stops_changing_is_a_failure(plane, node):
    restless = with_interference(plane, "patch", f"k label --overwrite node {node} turn=$$")
    assert "the object has been modified" in refusal(poll, restless, node).message
    assert not plane.is_cordoned(node)


def test_a_stale_mark_does_not_claim_an_admins_later_cordon(plane, client, node):
    poll(client, node)
    plane.kubectl("uncordon", node)
    plane.kubectl("cordon", node)
    client.explain(node, "failed its checks")
    assert mark_of(plane, node) == "upgrade"
    assert not client.resume(node)
    assert (plane.is_cordoned(node), mark_of(plane, node)) == (True, None)


def test_our_cordon_is_lifted_though_the_record_of_managers_was_wiped(plane, client, node):
    poll(client, node)
    plane.kubectl("patch", "node", node, "--type=merge", '--patch={"metadata": {"managedFields": [{}]}}')
    assert "managedFields" not in plane.get("node", node, "--show-managed-fields")["metadata"]
    assert client.resume(node)
    assert not plane.is_cordoned(node)


def test_an_admin_takes_our_cordon_over_by_removing_the_mark(plane, client, node):
    poll(client, node)
    plane.kubectl("annotate", "node", node, f"{ANNOTATION}-")
    poll(client, node)
    assert not client.resume(node)
    assert plane.is_cordoned(node)


def test_a_node_uncordoned_during_the_drain_is_cordoned_again(plane, client, node):
    poll(client, node)
    plane.kubectl("uncordon", node)
    poll(client, node)
    assert plane.is_cordoned(node)
    assert client.resume(node)


def test_a_pod_bound_just_after_the_cordon_is_seen(plane, client, node, tmp_path):
    seen, late = tmp_path / "seen", shlex.quote(json.dumps({"spec": {"nodeName": node, "runtimeClassName": "nvidia"}}))
    plane.create("node.k8s.io/v1", "RuntimeClass", {"name": "nvidia"}, handler="nvidia")
    bind = f"if [ -e {seen} ]; then k run late --image=none --overrides={late}; else touch {seen}; fi"
    assert poll(with_interference(plane, "get", f'if [ "$2" = pods ]; then {bind}; fi'), node) == ["late (GPU)"]


def test_work_is_waited_for_and_nothing_else(plane, client, node):
    def visible(**source):
        return {"container": {"env": [{"name": "NVIDIA_VISIBLE_DEVICES", **source}]}}

    mig = {"resources": {"limits": {"nvidia.com/mig-1g.10gb": 1}}}
    work = {
        "claim (device claim)": {"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}},
        "indirect (GPU)": visible(valueFrom={"configMapKeyRef": {"name": "gpus", "key": "visible"}}),
        "init (GPU)": {"spec": {"initContainers": [{"name": "init", "image": "none", **mig}]}},
        "job (Job)": {"owner": "Job"},
        "mig (GPU)": {"container": mig},
        "pending (GPU)": {"gpus": 1, "phase": "Pending"},
        "pytorch (Job)": {"owner": "PyTorchJob"},
        "visible (GPU)": visible(value="all"),
    }
    others = {
        "bare": {"owner": None},
        "daemon": {"gpus": 1, "owner": "DaemonSet"},
        "done": {"gpus": 1, "owner": "Job", "phase": "Succeeded"},
        "failed": {"gpus": 1, "phase": "Failed"},
        "hidden": visible(value="void"),
        "static": {"gpus": 1, "owner": "Node", "metadata": {"annotations": {"kubernetes.io/config.mirror": "1"}}},
        "zero": {"container": {"resources": {"limits": {"nvidia.com/gpu": 0}}}},
    }
    for description, options in {**work, **others}.items():
        plane.add_pod(node, description.split()[0], **options)
    plane.add_pod("elsewhere", "neighbour", gpus=1)
    before = plane.pods(node)
    assert poll(client, node) == list(work)
    assert plane.pods(node) == before
    poll(client, node, evict_work=True)
    assert plane.pods(node) == {**before, **{description.split()[0]: "Terminating" for description in work}}


def test_a_node_is_free_once_its_work_has_finished_in_every_namespace(plane, client, node):
    plane.kubectl("create", "namespace", "research")
    plane.add_pod(node, "research/training", gpus=8, owner="Job")
    assert poll(client, node) == ["pod research/training (GPU)"]
    plane.finish("research/training")
    assert poll(client, node) == []


def test_a_budget_blocks_an_eviction_until_it_has_room(plane, client, node):
    plane.add_pod(node, "model-a", gpus=1, labels={"app": "model"})
    plane.add_budget("model", {"app": "model"}, min_available=1)
    assert poll(client, node, evict_work=True) == ["model-a (GPU) blocked by a disruption budget"]
    assert plane.pods(node) == {"model-a": "Running"}
    plane.add_pod("elsewhere", "model-b", gpus=1, labels={"app": "model"})
    wait_until(lambda: plane.get("pdb", "model")["status"]["disruptionsAllowed"], "room in the budget")
    assert poll(client, node, evict_work=True) == ["model-a (GPU) is terminating"]
    assert poll(client, node) == ["model-a (GPU) is terminating"]
    plane.reap(node)
    assert (poll(client, node), plane.pods(node)) == ([], {})


def test_overlapping_budgets_are_waited_for(plane, client, node):
    plane.add_pod(node, "twice", gpus=1, labels={"app": "twice"})
    for name in ("first", "second"):
        plane.add_budget(name, {"app": "twice"}, min_available=0)
    assert poll(client, node, evict_work=True) == ["twice (GPU) blocked by more than one disruption budget"]


def test_a_reboot_moves_the_other_pods_last_and_within_their_budgets(plane, client, node):
    def scratch(**options):
        return {"volumes": [{"name": "scratch", "emptyDir": options}]}

    plane.add_pod(node, "agent", owner="DaemonSet", spec=scratch())
    plane.add_pod(node, "cache", spec=scratch())
    plane.add_pod(node, "database", labels={"app": "database"})
    plane.add_pod(node, "shell", owner=None)
    plane.add_pod(node, "web", spec=scratch(medium="Memory"))
    plane.add_budget("database", {"app": "database"}, min_available=1)
    others = ["database (reboot)", "web (reboot)"]
    assert poll(client, node, for_reboot=True) == ["cache (emptyDir data)", "shell (no controller)", *others]
    assert set(plane.pods(node).values()) == {"Running"}
    assert poll(client, node, evict_work=True, for_reboot=True)[2:] == others
    plane.reap(node)
    left = ["database (reboot) blocked by a disruption budget", "web (reboot) is terminating"]
    assert poll(client, node, for_reboot=True) == left
    assert plane.pods(node) == {"agent": "Running", "database": "Running", "web": "Terminating"}


def test_a_pod_that_left_before_its_eviction_is_no_failure(plane, node):
    plane.add_pod(node, "gone", gpus=1)
    late = with_interference(plane, "create", "k delete pod gone --force")
    assert poll(late, node, evict_work=True) == ["gone (GPU) is terminating"]


def test_a_successor_of_the_same_name_is_not_evicted(plane, node):
    plane.add_pod(node, "set-0", gpus=1, owner="StatefulSet")
    move = """k delete pod set-0 --force; k run set-0 --image=none --overrides='{"spec": {"nodeName": "next"}}'"""
    start = """k patch pod set-0 --subresource=status --patch='{"status": {"phase": "Running"}}'"""
    late = with_interference(plane, "create", f"{move}; {start}")
    assert poll(late, node, evict_work=True) == ["set-0 (GPU) is yet to be evicted"]
    assert plane.pods("next") == {"set-0": "Running"}


def test_a_pod_whose_namespace_is_being_deleted_is_waited_for(plane, client, node):
    plane.kubectl("create", "namespace", "closing")
    plane.add_pod(node, "closing/last", gpus=1)
    plane.kubectl("delete", "namespace", "closing", "--wait=false")
    assert poll(client, node, evict_work=True) == ["pod closing/last (GPU) is terminating"]


def test_an_eviction_that_a_policy_denies_is_waited_for(plane, client, node):
    version, name = "admissionregistration.k8s.io/v1", {"name": "keep"}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "request.name != 'kept'"}]}
    plane.create(version, "ValidatingAdmissionPolicy", name, spec=policy)
    binding = {"policyName": "keep", "validationActions": ["Deny"]}
    plane.create(version, "ValidatingAdmissionPolicyBinding", name, spec=binding)
    plane.add_pod(node, "kept", gpus=1)
    trial = [*plane.command, "drain", node, "--dry-run=server"]
    wait_until(lambda: "denied" in run(trial, 30).stderr, "the policy to take effect", seconds=20)
    assert poll(client, node, evict_work=True) == ["kept (GPU) blocked by an admission rule"]


def test_a_cluster_behind_a_path_is_drained(plane, node, tmp_path):
    port, config = free_port(), tmp_path / "kubeconfig"
    proxied = [plane.command[0], f"--kubeconfig={config}", f"--cache-dir={tmp_path}"]
    settings = {
        "clusters": [{"name": "proxy", "cluster": {"server": f"http://127.0.0.1:{port}/k8s/clusters/c-1"}}],
        "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
    }
    config.write_text(json.dumps(settings))
    plane.add_pod(node, "proxied", gpus=1)
    with running([*plane.command, "proxy", f"--port={port}", "--api-prefix=/k8s/clusters/c-1/"], tmp_path / "log"):
        wait_for(port)
        poll(Kubernetes([*proxied, "--context=proxy"]), node, evict_work=True)
    assert plane.pods(node) == {"proxied": "Terminating"}


def test_relative_paths_start_at_the_users_folder(plane, node, monkeypatch):
    kubectl, _kubeconfig, cache = plane.command
    monkeypatch.chdir(plane.folder)
    assert Kubernetes([kubectl, cache, "--kubeconfig", "kubeconfig"]).find_node([node], f"boot-{node}", True) == node
    monkeypatch.setenv("KUBECONFIG", "kubeconfig")
    assert Kubernetes([kubectl, cache]).find_node([node], f"boot-{node}", True) == node


def test_a_wrong_token_is_reported_and_not_shown(plane, node):
    problem = refusal(poll, Kubernetes([*plane.command, "--token=hunter2", "-v=9"]), node)
    assert "You must be logged in" in problem.message
    assert "hunter2" not in str(problem)


def test_a_verbose_kubectl_shows_no_pod(plane, node):
    plane.add_pod(node, "private", gpus=1, container={"env": [{"name": "KEY", "value": "hunter2"}]})
    user = Kubernetes([*plane.add_user(node, [GET, PATCH, LIST]), "-v=9"])
    message = refusal(poll, user, node, evict_work=True).message
    assert message.startswith("kubectl could not evict the pod default/private: Error from server (Forbidden)")
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["no-such-kubectl --token=hunter2"], "no-such-kubectl"),
        (["true"], "not a Node in JSON"),
        (["sh", "-c", "echo hunter2; exit 3"], "it ended with status 3"),
        (["sh", "-c", "echo hunter2; sleep 30"], "kubectl gave no answer within 1 s"),
    ],
)
def test_a_broken_kubectl_is_a_failure(monkeypatch, command, words):
    monkeypatch.setattr(kubernetes, "TIME_LIMIT", 1)
    message = refusal(poll, Kubernetes(command), "gpu").message
    assert words in message
    assert "hunter2" not in message


def test_a_node_that_is_gone_is_not_free(client):
    assert 'nodes "absent" not found' in refusal(poll, client, "absent").message
