"""Each way to install gives a program that works away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from cli.running import BAD, MIR, ROOT
from tools import needs

# Optimising the parsers would only slow these tests.
BUILDING = os.environ | {"CFLAGS": "-O0"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=BUILDING, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def source(tmp_path):
    """A copy of the project with nothing built."""
    built = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().split()]
    return shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", *built))


def assert_installs(requirement, folder):
    site = folder / "site"
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, requirement)
    shutil.rmtree(folder / "source")
    (folder / "k.s").write_text(BAD)
    (folder / "t.mir").write_text(MIR)

    def waitlens(*words):
        return python(site / "bin/waitlens", *words)

    def python(*words):
        # With -S the dependencies are found, and an editable install of the checkout is not.
        path = os.pathsep.join([str(site), sysconfig.get_path("platlib")])
        command = [sys.executable, "-S", *words]
        environment = os.environ | {"PYTHONPATH": path}
        return subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE).stdout

    findings = json.loads(waitlens("check", "--output-format=json", "k.s", "t.mir"))
    assert [each["code"] for each in findings] == ["missing-wait", "wait-added"]
    assert waitlens("rule", "lds-race").startswith(b"# lds-race")
    assert b"acquireVsCodeApi" in waitlens("explain", "k.s", "--html")
    assert python("-c", "import waitlens; print(waitlens.check_file('k.s')[0].line)") == b"6\n"
    tops = ("api", "engine", "server")
    assert package_files(site) == {path for top in tops for path in package_files(ROOT / top)}


def package_files(folder):
    packages = ("waitlens", "waitlens_engine", "waitlens_server")
    paths = [path for package in packages for path in folder.glob(f"{package}/**/*.*")]
    return {path.relative_to(folder) for path in paths if path.suffix not in (".pyc", ".so")}


def test_from_the_folder(source, tmp_path):
    assert_installs(source, tmp_path)


@needs("git")
def test_from_a_git_url(source, tmp_path):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test", "-c", "commit.gpgsign=false")
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *words, cwd=source)
    assert_installs(f"git+{source.as_uri()}", tmp_path)


def test_as_a_wheel_built_from_the_sdist(source, tmp_path):
    offline = ("--no-isolation", "--skip-dependency-check")
    run(sys.executable, "-m", "build", *offline, "--outdir", tmp_path / "dist", source)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert_installs(wheel, tmp_path)


def test_the_pre_commit_hook_fails_on_a_mistake(tmp_path):
    hook = dict(re.findall(r"(\w+): (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text()))
    names = ["k.s", "K.S", "t.mir", "macros.inc", "notes.md", "k.so"]
    assert [name for name in names if re.search(hook["files"], name)] == names[:4]
    (tmp_path / "k.s").write_text(BAD)
    program, *words = hook["entry"].split()
    command = [Path(sys.executable).with_name(program), *words, "k.s"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 1
