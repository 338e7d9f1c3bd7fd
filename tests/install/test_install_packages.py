"""scripts/install-packages, with made-up installed packages and a stand-in for apt-get."""

import shutil
import subprocess

import pytest
from support.program import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs dpkg")

# Like the real one, it removes what conflicts unless it is forbidden to.
APT_GET = """
echo "$*" >>"$SYSTEM/calls"
[[ $* == *" install "* && -e $SYSTEM/conflict ]] || exit 0
[[ $* == *--no-remove* ]] && exit 100
touch "$SYSTEM/removed"
"""


class System:
    """Nothing is on its PATH but what is put there, so the real apt-get cannot be reached."""

    def __init__(self, folder):
        self.folder = folder
        for tool in ["bash", "cut", "dpkg", "dpkg-query", "env", "flock", "grep", "touch", "tr"]:
            (folder / tool).symlink_to(shutil.which(tool))
        self.add_program("apt-get", APT_GET)
        self.add_program("id", "echo 0")
        (folder / "calls").touch()
        self.add_package("base-files")

    def add_program(self, name, body):
        (self.folder / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (self.folder / name).chmod(0o755)

    def add_package(self, name, provides="", status="install ok installed", architecture="all"):
        with open(self.folder / "status", "a") as file:
            file.write(
                f"Package: {name}\nStatus: {status}\nArchitecture: {architecture}\nVersion: 1\n"
                f"Provides: {provides}\nMaintainer: none\nDescription: none\n\n"
            )

    def install(self, *names, status=0):
        environment = dict.fromkeys(["PATH", "SYSTEM", "DPKG_ADMINDIR"], self.folder)
        command = [ROOT / "scripts/install-packages", *names]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stderr

    @property
    def apt_words(self):
        return (self.folder / "calls").read_text().split()


@pytest.fixture
def system(tmp_path):
    return System(tmp_path)


def test_only_what_is_missing_is_installed(system):
    system.add_package("cmake")
    system.add_package("gcc", status="hold ok installed")
    system.install("build")
    assert {"ninja-build", "libcurl4-openssl-dev"} <= set(system.apt_words)
    assert not {"cmake", "gcc"} & set(system.apt_words)


def test_apt_is_not_run_when_nothing_is_missing(system):
    system.add_package("g++")
    assert system.install("g++") == ""
    assert system.apt_words == []


@pytest.mark.parametrize(
    ("package", "provides", "unwanted"),
    [
        ("libcurl4-gnutls-dev", "libcurl-dev, libcurl-ssl-dev", "libcurl4-openssl-dev"),
        ("libcurl4-nss-dev", "libcurl3-nss-dev, libcurl-dev", "libcurl4-openssl-dev"),
        ("pkgconf", "pkg-config (= 0.29-1)", "pkg-config"),
    ],
)
def test_an_equivalent_package_will_do(system, package, provides, unwanted):
    system.add_package(package, provides)
    system.install("build")
    assert "cmake" in system.apt_words
    assert unwanted not in system.apt_words


@pytest.mark.parametrize(
    "state", [{"status": "deinstall ok config-files"}, {"architecture": "m68k"}]
)
def test_a_removed_or_foreign_package_does_not_count(system, state):
    system.add_package("libcurl4-gnutls-dev", "libcurl-dev", **state)
    system.install("build")
    assert "libcurl4-openssl-dev" in system.apt_words


def test_a_conflict_removes_nothing_and_names_the_way_out(system):
    (system.folder / "conflict").touch()
    message = system.install("libedit-dev", status=1)
    assert not (system.folder / "removed").exists()
    assert "apt-get install --simulate libedit-dev" in message


def test_without_sudo_the_command_is_shown(system):
    system.add_program("id", "echo 1000")
    assert "apt-get install --no-remove cmake" in system.install("cmake", status=1)
    assert system.apt_words == []


def test_another_distribution_is_sent_to_the_list(system):
    (system.folder / "apt-get").unlink()
    assert "docs/install.md" in system.install("build")
