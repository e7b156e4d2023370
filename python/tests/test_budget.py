import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from models import EXAMPLES
from torch import nn

import boat

TEXT = Path(os.environ.get("BOAT_DATA", "/nonexistent")) / "text/tiny_shakespeare.txt"
BUDGETS = [({"ones": 12}, 48), ({"ones": 3, "per": "row"}, 12), ({"ones": 2, "per": 4}, 4)]


def make(options, size):
    return boat.BinaryParameter(torch.arange(48).view(4, 12) % size < options["ones"], **options)


def take_steps(mask, optimizer, steps):
    for step in steps:
        torch.manual_seed(step)
        optimizer.zero_grad()
        (mask() * (torch.randn(4, 12) - torch.arange(48).view(4, 12) / 9)).sum().backward()
        optimizer.step()
        yield mask.bits()


@pytest.mark.parametrize(("options", "size"), BUDGETS)
@pytest.mark.parametrize("make_optimizer", [boat.Optimizer, lambda it: boat.Bop([it.weight], 0.1)])
def test_the_budget_holds_after_every_step_and_in_a_resumed_copy(options, size, make_optimizer):
    mask = make(options, size)
    first, optimizer = mask.bits(), make_optimizer(mask)
    list(take_steps(mask, optimizer, range(5)))
    resumed = pickle.loads(pickle.dumps(mask))
    second = make_optimizer(resumed)
    second.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    runs = take_steps(mask, optimizer, range(5, 60)), take_steps(resumed, second, range(5, 60))
    for bits, others in zip(*runs, strict=True):
        assert bits.view(-1, size).sum(1).eq(options["ones"]).all()
        assert bits.equal(others)
    assert not mask.bits().equal(first)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ones": 5}, "the budget is 5 ones, but the bits have 8"),
        ({"ones": 9}, "cannot be met by 8 bits"),
        ({"ones": -1}, "cannot be met"),
        ({"ones": 3, "per": 3}, "rows of 4 bits do not divide"),
        ({"ones": 3, "per": "column"}, "per must be"),
        ({"ones": 8, "per": 0}, "per must be"),
        ({"ones": 8, "per": None}, "per must be"),
        ({"per": "row"}, "needs a number of ones"),
    ],
)
def test_a_budget_that_is_broken_or_cannot_be_met_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        boat.BinaryParameter(torch.ones(2, 4), **options)


def test_nothing_else_breaks_it():
    mask = make(*BUDGETS[2])
    before = mask.bits()
    with pytest.raises(ValueError, match="2 ones in every 4, but group 0 has 4"):
        mask.set_bits(torch.ones(4, 12))
    with pytest.raises(RuntimeError, match="group 0 has 4"):
        mask.load_state_dict(boat.BinaryParameter(torch.ones(4, 12)).state_dict())
    with pytest.raises(ValueError, match="budget"):
        boat.set_method(nn.ModuleList([other := boat.BinaryLinear(2, 2), mask]), boat.Method.STE)
    assert other.kernel.method == boat.Method.BOAT
    assert mask.bits().equal(before)
    assert "ones=2, per=4" in str(mask)


@pytest.mark.skipif(not TEXT.exists(), reason="BOAT_DATA is not set")
def test_the_pruning_example_beats_pruning_by_magnitude():
    command = [sys.executable, EXAMPLES / "pruning.py", TEXT]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    perplexity = {line.split(": ")[0]: float(line.split()[-1]) for line in lines.splitlines()}
    assert perplexity["90% by boat"] < 0.95 * perplexity["90% by magnitude"]
    # At 2:4 the gain is about as large as what another CPU's rounding changes.
    assert perplexity["2:4 by boat"] < 1.01 * perplexity["2:4 by magnitude"]
