import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def in_a_copy_of_the_example(tmp_path, monkeypatch):
    for name in ("puromycin.toml", "puromycin.csv"):
        shutil.copy(ROOT / "examples" / "puromycin" / name, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def docs():
    return ROOT / "docs"
