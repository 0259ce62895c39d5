"""Where the scripts take their dependencies from, on a machine without apt."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
CHOICE = "echo $dependencies"

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="conda-forge's packages")


@pytest.fixture
def root(tmp_path):
    """A checkout, whose bin/ is all of PATH."""
    shutil.copytree(SCRIPTS, tmp_path / "scripts")
    (tmp_path / "bin").mkdir()
    for name in "bash", "cmp", "dirname", "grep", "mkdir", "rm", "sed", "uname":
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return tmp_path


def add_program(root, name, script):
    (root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (root / "bin" / name).chmod(0o755)


def after_setup(root, command, status=0, **env):
    done = subprocess.run(
        ["bash", "-c", f"source scripts/setup.sh; {command}"],
        cwd=root,
        env={"PATH": str(root / "bin"), **env},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout.strip()


def test_debian_packages_serve_only_if_they_are_installed(root):
    assert after_setup(root, CHOICE) == "conda-forge"
    assert "needs Debian 12, for the packages git" in after_setup(root, "install_packages git", 1)
    add_program(root, "dpkg-query", "echo installed")
    assert after_setup(root, CHOICE) == "debian"


def test_the_variable_overrides_the_choice(root):
    assert after_setup(root, CHOICE, TUNE_DEPENDENCIES="debian") == "debian"
    assert "expected debian or conda-forge" in after_setup(root, CHOICE, 2, TUNE_DEPENDENCIES="rpm")


def test_a_build_keeps_its_choice(root):
    add_program(root, "dpkg-query", "echo installed")
    (root / "build").mkdir()
    (root / "build/CMakeCache.txt").write_text(f"CMAKE_AR:FILEPATH={root}/.conda/env/bin/ar\n")
    assert after_setup(root, CHOICE) == "conda-forge"
    message = after_setup(root, "build_project", 1, TUNE_DEPENDENCIES="debian")
    assert "has its dependencies from conda-forge" in message


@needs_x86
def test_a_machine_with_no_way_to_conda_forge_is_told_what_it_needs(root):
    assert "micromamba on PATH, or a python3" in after_setup(root, "scripts/demo.sh", 1)


def test_an_environment_is_made_again_only_if_it_failed_or_its_list_changed(root):
    def install(packages, status=0):
        after_setup(root, f"install_conda made <<<'{packages}'", status)

    # The arguments begin: create --quiet --yes --prefix FOLDER PACKAGE
    add_program(root, "micromamba", 'mkdir "$5"; echo "$6" >>calls; test "$6" != absent')
    for packages in "zlib", "# A comment.\nzlib", "zstd":
        install(packages)
    install("absent", 1)
    install("absent", 1)
    assert (root / "calls").read_text().split() == ["zlib", "zstd", "absent", "absent"]
