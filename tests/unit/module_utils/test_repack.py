import subprocess

import pytest
from ansible_collections.gpufleet.stack.plugins.module_utils.repack import repack


def output(*argv, **options):
    return subprocess.run(argv, check=True, text=True, capture_output=True, **options).stdout


@pytest.mark.parametrize("name", ["dash", "libacl1"])
def test_a_real_package_of_this_machine_is_made_anew(tmp_path, name):
    """dash has scripts, a diversion, and files under a /bin that may be a link."""
    entry = repack(name, deb := tmp_path / "p.deb")
    assert f"Size: {deb.stat().st_size}\n" in entry
    assert output("dpkg-deb", "--field", deb, "Version") == output("dpkg-query", "-Wf", "${Version}\n", name)
    output("dpkg-deb", "--raw-extract", deb, tree := tmp_path / "tree")
    assert "Status" not in (tree / "DEBIAN/control").read_text()
    assert ": OK" in output("md5sum", "--check", "--ignore-missing", "DEBIAN/md5sums", cwd=tree)
    assert not [folder for folder in tree.iterdir() if folder.is_symlink()]
