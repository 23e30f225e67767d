"""Takes a Kubernetes node out of service and back, through kubectl on the controller."""

import json
import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..module_utils.problems import Problem, RefusalError
from ..module_utils.system import Outcome, run

Resource = dict[str, Any]

ANNOTATION = "gpufleet/drain-reason"
FIELD_MANAGER = "gpufleet"
TIME_LIMIT = 60
PATCH_ATTEMPTS = 5
# The scheduler may still bind a pod that it placed just before the cordon.
BINDING_SECONDS = 1

NODE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
# With -v, kubectl logs whole responses, and so the pods' environments. An entry may take several lines.
LOG_ENTRY = re.compile(r"^[IWEF]\d{4} .*(?:\n[ \t}].*)*", re.MULTILINE)
SECRET_OPTION = re.compile(r"(--(?:token|password)[= ])\S+")
# What the Eviction API may answer, short of evicting, and what that says about the pod. The first match counts.
EVICTION_DELAYS = {
    r"more than one PodDisruptionBudget": "blocked by more than one disruption budget",
    r"disruption budget|\(Forbidden\): poddisruptionbudget|couldn't update PodDisruptionBudget": (
        "blocked by a disruption budget"
    ),
    r"admission webhook .* denied the request|ValidatingAdmissionPolicy .* denied": "blocked by an admission rule",
    r"\(TooManyRequests\)|\(Conflict\)": "is yet to be evicted",
    r'\(NotFound\): (pods|namespaces) "|because it is being terminated': "is terminating",
}
CHECK_ACCESS = "Check that gpu_kubectl, run on the controller, reaches the right cluster with the rights to drain."


@dataclass(frozen=True)
class Pod:
    resource: Resource

    @property
    def metadata(self) -> Resource:
        return dict(self.resource["metadata"])

    @property
    def controller(self) -> str:
        owners = self.metadata.get("ownerReferences", [])
        return next((owner["kind"] for owner in owners if owner.get("controller")), "")

    @property
    def is_terminating(self) -> bool:
        return "deletionTimestamp" in self.metadata

    @property
    def may_stay(self) -> bool:
        is_finished = self.resource.get("status", {}).get("phase") in ("Succeeded", "Failed")
        is_static = "kubernetes.io/config.mirror" in self.metadata.get("annotations", {})
        return is_finished or is_static or self.controller == "DaemonSet"

    def work(self, for_reboot: bool) -> str:
        """Return why the pod counts as work, or nothing."""
        spec = self.resource["spec"]
        containers = [*spec["containers"], *spec.get("initContainers", []), *spec.get("ephemeralContainers", [])]
        if "nvidia" in spec.get("runtimeClassName", "") or any(map(_asks_for_gpus, containers)):
            return "GPU"
        if spec.get("resourceClaims"):
            return "device claim"
        # Training operators have kinds of their own, such as PyTorchJob.
        if self.controller.endswith("Job"):
            return "Job"
        if for_reboot and not self.controller:
            return "no controller"
        if for_reboot and any(map(_is_scratch_on_disk, spec.get("volumes", []))):
            return "emptyDir data"
        return ""

    def describe(self, for_reboot: bool, state: str) -> str:
        why = self.work(for_reboot) or "reboot"
        return f"pod {self.metadata['namespace']}/{self.metadata['name']} ({why}) {state}".rstrip()


class Kubernetes:
    def __init__(self, command: list[str]) -> None:
        self.command = command

    def find_node(self, names: list[str], boot_id: str, may_evict: bool) -> str:
        """Return the name whose Node runs this boot of the host, if the credentials suffice to drain it."""
        findings = []
        # The kubelet registers the host's name in lower case.
        for name in dict.fromkeys(name.lower() for name in names if name):
            if mismatch := self._mismatch(name, boot_id.strip()):
                findings.append(f"{name}: {mismatch}")
            else:
                self._require_rights(name, may_evict)
                return name
        raise _refusal(
            f"No Kubernetes node is this host, whose boot ID is {boot_id.strip() or 'unknown'}. {'; '.join(findings)}.",
            "Set gpu_node_name to the host's node, or point gpu_kubectl at its cluster. "
            "After a reboot, the kubelet must be running to report the new boot ID.",
        )

    def drain(self, node: str, reason: str, evict_work: bool, for_reboot: bool) -> list[str]:
        """Cordon the node, evict what may go now, and return what still has to leave."""
        was_open = not _is_cordoned(self._update(node, lambda found: _cordon(found, reason)))
        pods = self._pods(node)
        if was_open and not any(pod.work(for_reboot) for pod in pods):
            time.sleep(BINDING_SECONDS)
            pods = self._pods(node)
        work = [pod for pod in pods if pod.work(for_reboot)]
        others = [pod for pod in pods if for_reboot and not pod.work(for_reboot)]
        # The others stay while work is left: it may need them, and the wait may end with no reboot.
        return [
            *(pod.describe(for_reboot, self._see_off(pod, evict_work)) for pod in work),
            *(pod.describe(for_reboot, self._see_off(pod, not work)) for pod in others),
        ]

    def explain(self, node: str, reason: str) -> None:
        self._update(node, lambda found: _mark(reason) if _is_our_cordon(found) else {})

    def resume(self, node: str) -> bool:
        """Lift our cordon, and return whether the node takes pods now."""
        before = self._update(node, _uncordon)
        return _is_our_cordon(before) or not _is_cordoned(before)

    def _kubectl(self, *arguments: str) -> Outcome:
        # run starts programs in /, where the user's relative paths mean nothing.
        from_here = ["sh", "-c", 'cd "$1" && shift && exec "$@"', "sh", os.getcwd()]
        return run([*from_here, *self.command, *arguments], TIME_LIMIT, title="kubectl")

    def _get_node(self, name: str) -> Outcome:
        return self._kubectl("get", "--output=json", "--show-managed-fields", "--", f"nodes/{name}")

    def _mismatch(self, name: str, boot_id: str) -> str:
        if not NODE_NAME.fullmatch(name):
            return "not a valid name for a node"
        outcome = self._get_node(name)
        # Credentials may be limited to some nodes, so a forbidden name does not rule out the next.
        if outcome.code and re.search(r"\((NotFound|Forbidden)\): nodes ", outcome.stderr):
            return _words(outcome)
        node = _parse(outcome, f"read the node {name}", "Node")
        reported = node.get("status", {}).get("nodeInfo", {}).get("bootID")
        return "" if reported and reported == boot_id else f"its boot ID is {reported or 'unknown'}"

    def _require_rights(self, node: str, may_evict: bool) -> None:
        rights = {f"patch the node {node}": ["patch", f"nodes/{node}"], "list pods": ["list", "pods"]}
        if may_evict:
            rights["create pods/eviction"] = ["create", "pods", "--subresource=eviction"]
        if missing := [right for right, question in rights.items() if not self._is_allowed(question)]:
            raise _refusal(
                f"The Kubernetes credentials may not {' or '.join(missing)}.",
                "Grant that in a ClusterRole with a ClusterRoleBinding, or give gpu_kubectl other credentials.",
            )

    def _is_allowed(self, question: list[str]) -> bool:
        outcome = self._kubectl("auth", "can-i", "--all-namespaces", *question)
        if outcome.code and not outcome.stdout.startswith("no"):
            raise _failure("check its rights", outcome)
        return outcome.code == 0

    def _update(self, name: str, patch_for: Callable[[Resource], Resource]) -> Resource:
        """Patch the node only in the state that the patch was made for, and return that state."""
        for _attempt in range(PATCH_ATTEMPTS):
            node = _parse(self._get_node(name), f"read the node {name}", "Node")
            if not (patch := patch_for(node)):
                return node
            patch["metadata"]["resourceVersion"] = node["metadata"]["resourceVersion"]
            options = ["--type=merge", f"--field-manager={FIELD_MANAGER}", f"--patch={json.dumps(patch)}"]
            outcome = self._kubectl("patch", *options, "--", f"nodes/{name}")
            if outcome.code == 0:
                return node
            if "(Conflict)" not in outcome.stderr:
                break
        raise _failure(f"change the node {name}", outcome)

    def _pods(self, node: str) -> list[Pod]:
        outcome = self._kubectl(
            "get", "pods", "--all-namespaces", f"--field-selector=spec.nodeName={node}", "--output=json"
        )
        pods = map(Pod, _parse(outcome, f"list the pods of {node}", "List")["items"])
        return [pod for pod in pods if not pod.may_stay]

    def _see_off(self, pod: Pod, evict: bool) -> str:
        """Evict the pod if told to, and return the state of its leaving."""
        if pod.is_terminating:
            return "is terminating"
        return self._evict(pod) if evict else ""

    def _evict(self, pod: Pod) -> str:
        namespace, name = pod.metadata["namespace"], pod.metadata["name"]
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            # A StatefulSet may by now have given the name to a pod on another node.
            "deleteOptions": {"preconditions": {"uid": pod.metadata["uid"]}},
        }
        path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
        with tempfile.NamedTemporaryFile("w", suffix=".json", delete_on_close=False) as body:
            json.dump(eviction, body)
            body.close()
            outcome = self._kubectl("create", f"--raw={path}", f"--filename={body.name}")
        if outcome.code == 0:
            return "is terminating"
        for answer, state in EVICTION_DELAYS.items():
            if re.search(answer, _words(outcome)):
                return state
        raise _failure(f"evict the pod {namespace}/{name}", outcome)


def _asks_for_gpus(container: Resource) -> bool:
    resources = container.get("resources", {})
    amounts = {**resources.get("requests", {}), **resources.get("limits", {})}
    # Charts ask for 0 GPUs, or hide them all, to say that they need none.
    return any(name.startswith("nvidia.com/") and amount != "0" for name, amount in amounts.items()) or any(
        "valueFrom" in variable or variable.get("value", "") not in ("", "void", "none")
        for variable in container.get("env", [])
        if variable["name"] == "NVIDIA_VISIBLE_DEVICES"
    )


def _is_scratch_on_disk(volume: Resource) -> bool:
    return "emptyDir" in volume and not volume["emptyDir"].get("medium")


def _is_cordoned(node: Resource) -> bool:
    return bool(node.get("spec", {}).get("unschedulable"))


def _is_marked(node: Resource) -> bool:
    return ANNOTATION in node["metadata"].get("annotations", {})


def _is_our_cordon(node: Resource) -> bool:
    """Our annotation outlives an admin's uncordon, but the server records who set the cordon that is there now.

    Where somebody has wiped that record, the annotation alone decides.
    """
    managers = {
        entry.get("manager")
        for entry in node["metadata"].get("managedFields", [])
        if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
    }
    return _is_cordoned(node) and _is_marked(node) and managers <= {FIELD_MANAGER}


def _mark(reason: str | None) -> Resource:
    return {"metadata": {"annotations": {ANNOTATION: reason}}}


def _drop_mark(node: Resource) -> Resource:
    return _mark(None) if _is_marked(node) else {}


def _cordon(node: Resource, reason: str) -> Resource:
    if not _is_cordoned(node):
        return {**_mark(reason), "spec": {"unschedulable": True}}
    if not _is_our_cordon(node):
        return _drop_mark(node)
    return {} if node["metadata"]["annotations"][ANNOTATION] == reason else _mark(reason)


def _uncordon(node: Resource) -> Resource:
    return {**_mark(None), "spec": {"unschedulable": None}} if _is_our_cordon(node) else _drop_mark(node)


def _parse(outcome: Outcome, action: str, kind: str) -> Resource:
    if outcome.code:
        raise _failure(action, outcome)
    with suppress(ValueError):
        answer = json.loads(outcome.stdout)
        if isinstance(answer, dict) and answer.get("kind") == kind:
            return answer
    raise _refusal(f"kubectl could not {action}: what it printed is not a {kind} in JSON.", CHECK_ACCESS)


def _words(outcome: Outcome) -> str:
    """Return kubectl's complaint. Its standard output may hold pods, so that is left out."""
    complaint = SECRET_OPTION.sub(r"\1...", LOG_ENTRY.sub("", outcome.stderr))
    return " ".join(Outcome(outcome.code, "", complaint).tail().split()) or f"it ended with status {outcome.code}"


def _failure(action: str, outcome: Outcome) -> RefusalError:
    return _refusal(f"kubectl could not {action}: {_words(outcome)}", CHECK_ACCESS)


def _refusal(message: str, fix: str) -> RefusalError:
    return RefusalError(Problem("drain_failed", message, fix))
