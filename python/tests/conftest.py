import os
from pathlib import Path

import pytest
import torch


@pytest.fixture(autouse=True)
def seeded_in_a_scratch_folder(tmp_path, monkeypatch):
    torch.manual_seed(1)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def programs():
    """The folder of the C++ build's programs."""
    if "BOAT_PROGRAMS" not in os.environ:
        pytest.skip("BOAT_PROGRAMS is not set")
    return Path(os.environ["BOAT_PROGRAMS"])
