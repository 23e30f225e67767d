"""QEMU machines, each on its own overlay of a disk. They run in one container of the lab, and end with it."""

import os
import shlex
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass

from ..hosts import Lab, free_port, ssh_options
from ..podman import STATE

ACCELERATOR = os.environ.get("LAB_ACCELERATOR", "tcg")
HYPERVISOR = "hypervisor"
FIRMWARE = "/usr/share/OVMF"
BOOT_SECONDS = 1800


@dataclass(frozen=True)
class VirtualMachine:
    lab: Lab
    name: str
    address = "127.0.0.1"

    @property
    def folder(self):
        return self.lab.folder / self.name

    @property
    def disk(self):
        return self.folder / "disk.qcow2"

    @property
    def port(self):
        return int((self.folder / "port").read_text())

    @property
    def console_port(self):
        return int((self.folder / "console_port").read_text())

    @property
    def console_log(self):
        return self.folder / "console.log"

    @property
    def _hypervisor(self):
        return self.lab.host(HYPERVISOR)

    @property
    def _unit(self):
        return f"vm-{self.name}"

    def create(self, backing_disk, secure_boot=False):
        """With Secure Boot, the firmware has Microsoft's keys, as a server's has."""
        self.remove()
        self.folder.mkdir()
        for name in ("port", "console_port"):
            (self.folder / name).write_text(str(free_port()))
        variables = "OVMF_VARS_4M.ms.fd" if secure_boot else "OVMF_VARS_4M.fd"
        overlay = ["qemu-img", "create", "-f", "qcow2", "-F", backing_disk.suffix[1:], "-b", backing_disk, self.disk]
        self._hypervisor.sh(_command(overlay))
        self._hypervisor.sh(_command(["cp", f"{FIRMWARE}/{variables}", self.folder / "variables.fd"]))
        return self

    def power_on(self, gpu=False, options=()):
        qemu = [
            *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-m", "2G"),
            *("-machine", "q35,smm=on", "-accel", ACCELERATOR, "-cpu", "host" if ACCELERATOR == "kvm" else "Nehalem"),
            *("-global", "driver=cfi.pflash01,property=secure,value=on"),
            *("-drive", f"if=pflash,format=raw,readonly=on,file={FIRMWARE}/OVMF_CODE_4M.secboot.fd"),
            *("-drive", f"if=pflash,format=raw,file={self.folder}/variables.fd"),
            *("-drive", f"if=virtio,cache=unsafe,file={self.disk}"),
            *("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            *("-device", "virtio-net-pci,netdev=net,romfile=", "-device", "virtio-rng-pci"),
            "-chardev",
            f"socket,id=console,host=127.0.0.1,port={self.console_port},server=on,wait=off,logfile={self.console_log}",
            *("-serial", "chardev:console", "-smbios", f"type=1,product={'with-gpu' if gpu else 'plain'}"),
            *options,
        ]
        self._hypervisor.sh(_command(["systemd-run", "--quiet", "--collect", f"--unit={self._unit}", *qemu]))
        self._wait_for_boot()
        return self

    def _wait_for_boot(self, earlier_boot=None):
        deadline = time.monotonic() + BOOT_SECONDS
        while time.monotonic() < deadline:
            answer = self._ssh("cat /proc/sys/kernel/random/boot_id", stderr=subprocess.DEVNULL)
            if answer.returncode == 0 and answer.stdout != earlier_boot:
                return
            if not self.is_on():
                raise RuntimeError(self._hypervisor.sh(f"journalctl --unit={self._unit} --lines=20"))
            time.sleep(1)
        raise TimeoutError(f"{self.name} does not boot:\n{self.console_log.read_text(errors='replace')[-3000:]}")

    def is_on(self):
        return self._hypervisor.sh(f"systemctl is-active {self._unit} || true").strip() == "active"

    def reboot(self, at_the_console=None):
        """at_the_console is called with the serial console while the machine boots."""
        earlier_boot = self.sh("cat /proc/sys/kernel/random/boot_id")
        with socket.create_connection(("127.0.0.1", self.console_port), BOOT_SECONDS) as console:
            self._ssh("sudo systemctl reboot", stderr=subprocess.DEVNULL)
            if at_the_console:
                at_the_console(console)
        self._wait_for_boot(earlier_boot)

    def shut_down(self):
        self._ssh("sudo systemctl poweroff", stderr=subprocess.DEVNULL)
        self._wait_until_off()

    def cut_power(self):
        self._hypervisor.sh(f"systemctl kill --signal=KILL {self._unit} 2>&1 || true")
        self._wait_until_off()

    def _wait_until_off(self):
        wait = f"while systemctl is-active --quiet {self._unit}; do sleep 0.2; done"
        self._hypervisor.sh(_command(["timeout", BOOT_SECONDS, "sh", "-c", wait]))

    def remove(self):
        if self.is_on():
            self.cut_power()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ssh(self, command, stdin="", **options):
        login = ["-i", STATE / "key", "-p", str(self.port), "-o", "ConnectTimeout=5", "ops@127.0.0.1"]
        argv = ["ssh", *ssh_options(), *login, command]
        return subprocess.run(argv, check=False, text=True, input=stdin, stdout=subprocess.PIPE, **options)

    def sh(self, script, stdin=""):
        """Run a script as root, and return its output."""
        process = self._ssh(_command(["sudo", "DEBIAN_FRONTEND=noninteractive", "sh", "-ec", script]), stdin)
        if process.returncode:
            raise RuntimeError(f"{script!r} exits {process.returncode} on {self.name}:\n{process.stdout[-3000:]}")
        return process.stdout

    def write(self, path, text):
        self.sh(f'mkdir -p "$(dirname {path})"; cat > {path}', text)


def _command(argv):
    return shlex.join(map(str, argv))
