"""The built wheel is whole, and works away from the checkout."""

import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest

from services import environment

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT], check=True)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    sources = {
        file.relative_to(ROOT / root).as_posix()
        for root in ("core", "worker", "app")
        for file in (ROOT / root).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == sources
    for part in ("report/templates/", "web/assets/", "migrations/versions/", "py.typed"):
        assert any(part in name for name in packed)


def test_the_demo_runs_from_the_wheel(wheel, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel]
    subprocess.run(install, check=True)
    # Borrows this environment's libraries. Its own .pth files are not read, so the checkout stays out of reach.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    away = {"cwd": tmp_path, "env": environment(PYTHONPATH=""), "text": True}
    found = subprocess.check_output([python, "-c", "import decoct; print(decoct.__file__)"], **away)
    assert found.startswith(str(packages))

    printed = subprocess.check_output([home / "bin/decoct", "demo"], **away)

    assert printed.count("These 50 points train") == 2
    for method in ("ld", "bdc"):
        assert np.load(tmp_path / "decoct-demo" / method / "decoded.npy").shape == (50, 8, 8)
        assert "data:image/png" in (tmp_path / "decoct-demo" / method / "report.html").read_text("utf-8")
