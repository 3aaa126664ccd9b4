import os
import shutil
from pathlib import Path

import pytest

from tools.pages import ROOT, Shell

PROGRAM = Path(os.environ.get("STRIDEWISE", ROOT / "build/bin/stridewise"))


@pytest.fixture(scope="session")
def start(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("start")
    (folder / "examples").symlink_to(ROOT / "examples")
    Shell(folder, PROGRAM).succeed("python examples/write_models.py")
    return folder


@pytest.fixture
def shell(start: Path, tmp_path: Path) -> Shell:
    """In a folder with what a reader has after the README's first steps."""
    return Shell(shutil.copytree(start, tmp_path / "reader", symlinks=True), PROGRAM)
