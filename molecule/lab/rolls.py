"""What the tests of rolls share."""

OLD, NEW = "535.230.02", "580.95.05"


def hooks(folder, log):
    """Return the variables for a drain and a resume that note each call, with the packages in apt's cache."""
    seen = "$(cat /sys/module/nvidia/version) $(ls /var/cache/apt/archives)"
    for name in ("drain", "resume"):
        (folder / f"{name}.yml").write_text(f"- ansible.builtin.shell: echo {name} {seen} >>{log}\n")
    return {f"gpu_{name}_tasks": str(folder / f"{name}.yml") for name in ("drain", "resume")}


def calls(machine, log):
    """Return each hook's name, the driver that it saw, and the rest."""
    return [line.split(" ", 2) for line in machine.box.sh(f"cat {log} 2>/dev/null || true").splitlines()]


def is_in_a_roll(machine):
    return machine.box.sh("ls /var/lib/gpufleet").count("roll.json") == 1
