"""A real Kubernetes control plane on loopback ports: etcd, the API server and the disruption controller.

There is no kubelet and no scheduler, so no container runs. The helpers do their part: they register nodes, bind pods
and write the pods' status. An evicted pod stays terminating until `finish` or `reap` confirms that it has stopped.
Owners such as Jobs are only named in a pod's references, and nothing replaces a pod that has left.
"""

import fcntl
import hashlib
import json
import secrets
import shutil
import subprocess
import tarfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlretrieve

from ansible_collections.gpufleet.stack.plugins.plugin_utils.catalogue import RULES
from ansible_collections.gpufleet.stack.plugins.plugin_utils.env_packages import CONDA_FORGE
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .hosts import free_port
from .podman import STATE

TOOLS = STATE / "kubernetes-tools"
PROGRAMS = TOOLS / "env/bin"
PACKAGES = ["etcd", "kubernetes-server", "kubernetes-client"]
OWNER_VERSIONS = {"Job": "batch/v1", "PyTorchJob": "kubeflow.org/v1", "Node": "v1"}


def install():
    TOOLS.mkdir(parents=True, exist_ok=True)
    with (TOOLS / "lock").open("w") as one_worker:
        fcntl.flock(one_worker, fcntl.LOCK_EX)
        if (TOOLS / "installed").exists():
            return
        pin, archive = RULES["tools"]["micromamba"], TOOLS / "micromamba.tar.bz2"
        urlretrieve(f"{CONDA_FORGE}/{pin['path']}", archive)
        if hashlib.sha256(archive.read_bytes()).hexdigest() != pin["sha256"]:
            raise ValueError(f"{archive} is not the micromamba that the catalogue pins")
        with tarfile.open(archive) as contents:
            contents.extract("bin/micromamba", TOOLS)
        shutil.rmtree(PROGRAMS.parent, ignore_errors=True)
        places = [f"--root-prefix={TOOLS / 'cache'}", f"--prefix={PROGRAMS.parent}"]
        options = ["--quiet", "--yes", "--no-rc", "--override-channels", f"--channel={CONDA_FORGE}"]
        subprocess.run([TOOLS / "bin/micromamba", "create", *places, *options, *PACKAGES], check=True)
        (TOOLS / "installed").touch()


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)


@dataclass(frozen=True)
class Cluster:
    """Pods and budgets are in the namespace default, unless a pod is named as namespace/name."""

    folder: Path

    @property
    def kubeconfig(self):
        return self.folder / "kubeconfig"

    @property
    def command(self):
        return [str(PROGRAMS / "kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}"]

    def kubectl(self, *arguments, stdin=""):
        argv = [*self.command, *arguments]
        return subprocess.run(argv, check=True, text=True, input=stdin, stdout=subprocess.PIPE, timeout=60).stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "--output=json", *arguments))

    def create(self, version, kind, metadata, **fields):
        resource = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
        self.kubectl("create", "--validate=false", "--filename=-", stdin=json.dumps(resource))

    def add_node(self, name, boot_id):
        # The kubelet's label matters: the server keeps no managedFields for an object that began with no fields.
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
        self.create("v1", "Node", metadata, status={"nodeInfo": {"bootID": boot_id}})

    def report_boot(self, node, boot_id):
        self._set_status(["node", node], {"nodeInfo": {"bootID": boot_id}})

    def add_pod(self, node, name, gpus=0, owner="ReplicaSet", phase="Running", labels=None, **more):
        """More holds further keys for the pod's `metadata`, its `spec` and its one `container`."""
        namespace, name = _split(name)
        limits = {"nvidia.com/gpu": gpus} if gpus else {}
        container = {"name": "main", "image": "none", "resources": {"limits": limits}, **more.get("container", {})}
        reference = {"apiVersion": OWNER_VERSIONS.get(owner, "apps/v1"), "kind": owner, "name": name}
        owners = [{**reference, "uid": str(uuid.uuid4()), "controller": True}] if owner else []
        metadata = {"namespace": namespace, "name": name, "labels": labels, "ownerReferences": owners}
        spec = {"nodeName": node, "containers": [container], **more.get("spec", {})}
        self.create("v1", "Pod", {**metadata, **more.get("metadata", {})}, spec=spec)
        if phase != "Pending":
            self._set_phase(f"{namespace}/{name}", phase)

    def add_budget(self, name, labels, min_available):
        """The budget must be a number: a share would make the controller look up the pods' owners."""
        spec = {"selector": {"matchLabels": labels}, "minAvailable": min_available}
        self.create("policy/v1", "PodDisruptionBudget", {"name": name}, spec=spec)
        wait_until(lambda: self.get("pdb", name)["status"].get("observedGeneration"), f"the status of {name}")

    def add_user(self, name, rules):
        """Return the command of a user with only these rights, each a verb, a resource and any names."""
        rights = [
            {"apiGroups": [""], "verbs": [verb], "resources": [resource], "resourceNames": names}
            for verb, resource, *names in rules
        ]
        self.create("rbac.authorization.k8s.io/v1", "ClusterRole", {"name": name}, rules=rights)
        self.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", f"--user={name}")
        return [*self.command, f"--as={name}"]

    def finish(self, pod):
        """The pod's containers end. The server keeps the pod, unless it was terminating."""
        namespace, name = _split(pod)
        self._set_phase(pod, "Succeeded")
        if "deletionTimestamp" in self.get("pod", name, f"--namespace={namespace}")["metadata"]:
            self.kubectl("delete", f"--raw=/api/v1/namespaces/{namespace}/pods/{name}?gracePeriodSeconds=0")

    def reap(self, node):
        """Finish the node's terminating pods, as its kubelet would."""
        for pod, state in self.pods(node).items():
            if state == "Terminating":
                self.finish(pod)

    def is_cordoned(self, node):
        return self.get("node", node)["spec"].get("unschedulable", False)

    def pods(self, node):
        """Return each pod's phase, or Terminating, by its name."""
        states = {}
        for pod in self.get("pods", "--all-namespaces", f"--field-selector=spec.nodeName={node}")["items"]:
            metadata = pod["metadata"]
            name = f"{metadata['namespace']}/{metadata['name']}".removeprefix("default/")
            states[name] = "Terminating" if "deletionTimestamp" in metadata else pod["status"]["phase"]
        return states

    def _set_phase(self, pod, phase):
        namespace, name = _split(pod)
        ready = {"type": "Ready", "status": str(phase == "Running")}
        self._set_status(["pod", name, f"--namespace={namespace}"], {"phase": phase, "conditions": [ready]})

    def _set_status(self, target, status):
        self.kubectl("patch", *target, "--subresource=status", f"--patch={json.dumps({'status': status})}")


def _split(pod):
    namespace, _slash, name = pod.rpartition("/")
    return namespace or "default", name


@contextmanager
def running(argv, log):
    """The kernel ends the program when the calling thread ends, so even killed tests leave nothing running."""
    with log.open("w") as output:
        argv = ["setpriv", "--pdeathsig=KILL", *argv]
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _write_credentials(plane, port):
    token, key = secrets.token_hex(), ec.generate_private_key(ec.SECP256R1())
    (plane.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    (plane.folder / "accounts.key").write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
    )
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(plane.folder / "apiserver.crt")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
        "current-context": "lab",
    }
    plane.kubeconfig.write_text(json.dumps(config))


def _etcd_options(folder, url):
    peer = f"http://127.0.0.1:{free_port()}"
    return [
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={url}",
        f"--advertise-client-urls={url}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]


def _api_server_options(folder, etcd_url, port):
    return [
        f"--etcd-servers={etcd_url}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        # Only a server that publishes no endpoint may advertise a loopback address.
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--authorization-mode=RBAC",
        "--service-account-issuer=lab",
        f"--service-account-key-file={folder / 'accounts.key'}",
        f"--service-account-signing-key-file={folder / 'accounts.key'}",
        # These wait for controllers that do not run here.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ]


def _is_ready(plane, servers):
    if any(server.poll() is not None for server in servers):
        raise ChildProcessError(f"a server has ended; the logs are in {plane.folder}")
    questions = (["--raw=/readyz"], ["namespace", "default"])
    argvs = ([*plane.command, "get", *question] for question in questions)
    return all(subprocess.run(argv, capture_output=True, check=False, timeout=60).returncode == 0 for argv in argvs)


@contextmanager
def cluster(folder):
    """Start an empty cluster, whose files and logs are in the folder's subfolder control-plane."""
    install()
    plane = Cluster(Path(folder).absolute() / "control-plane")
    shutil.rmtree(plane.folder, ignore_errors=True)
    plane.folder.mkdir(mode=0o700, parents=True)
    port, etcd_url = free_port(), f"http://127.0.0.1:{free_port()}"
    _write_credentials(plane, port)
    with ExitStack() as stack:

        def start(program, options):
            return stack.enter_context(running([PROGRAMS / program, *options], plane.folder / f"{program}.log"))

        servers = [
            start("etcd", _etcd_options(plane.folder, etcd_url)),
            start("kube-apiserver", _api_server_options(plane.folder, etcd_url, port)),
        ]
        wait_until(lambda: _is_ready(plane, servers), f"the API server, whose log is in {plane.folder}")
        alone = ["--controllers=disruption", "--leader-elect=false", "--secure-port=0"]
        volume_plugins = f"--flex-volume-plugin-dir={plane.folder / 'volume-plugins'}"
        start("kube-controller-manager", [f"--kubeconfig={plane.kubeconfig}", volume_plugins, *alone])
        yield plane
