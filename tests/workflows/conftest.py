import shutil
from pathlib import Path

import pytest


@pytest.fixture
def copy(tmp_path):
    return lambda run, name="run": Path(shutil.copytree(run, tmp_path / name))
