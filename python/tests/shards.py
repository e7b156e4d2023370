"""Runs under torchrun, for test_distributed.py. A failed assertion fails the run.

Two ranks train and save. Any other number resumes from what they saved.
"""

import os
import runpy

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from models import EXAMPLES
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.fsdp import fully_shard

import boat

SecondOrderBop = runpy.run_path(EXAMPLES / "second_order_bop.py")["SecondOrderBop"]
OPTIONS = {
    "default": {},
    "bop": {"rate": 0.1, "flip_ratio": 0.01},
    "own": {"rule": SecondOrderBop(rate=0.1)},
}


def make(options, sharded):
    """The shards are uneven, split a block of the first layer, and may be empty in the last."""
    torch.manual_seed(1)
    model = nn.Sequential(
        boat.BinaryLinear(5, 101, temperature=0),
        nn.Tanh(),
        boat.BinaryLinear(101, 33),
        nn.Tanh(),
        boat.BinaryLinear(33, 1),
    )
    if sharded:
        for part in (*model[::2], model):
            fully_shard(part)
    return model, boat.Optimizer(model, 0.01, temperature_lr=0, **options)


def train(model, optimizer, steps, sharded):
    own_rows = slice(dist.get_rank(), None, dist.get_world_size()) if sharded else slice(None)
    for step in steps:
        torch.manual_seed(step)
        inputs = torch.randn(24, 5)[own_rows]
        if step == 3:
            torch.manual_seed(0)
            optimizer.freeze(model[2].kernel.weight, torch.rand(33, 101) < 0.3)
        optimizer.zero_grad()
        (model(inputs) - inputs[:, :1] * inputs[:, 1:2]).square().mean().backward()
        optimizer.step()


def check_against_one_process(name, options):
    alone, parts = make(options, sharded=False), make(options, sharded=True)
    train(*alone, range(20), sharded=False)
    state = dict(zip("mo", get_state_dict(*parts), strict=True))
    if dist.get_world_size() == 2:
        train(*parts, range(10), sharded=True)
        dcp.save(dict(zip("mo", get_state_dict(*parts), strict=True)), checkpoint_id=name)
    else:
        dcp.load(state, checkpoint_id=name)
        set_state_dict(*parts, model_state_dict=state["m"], optim_state_dict=state["o"])
    train(*parts, range(10, 20), sharded=True)

    whole = {key: tensor.full_tensor() for key, tensor in parts[0].state_dict().items()}
    torch.testing.assert_close(whole, alone[0].state_dict(), atol=1e-4, rtol=0)
    ours, theirs = parts[1].statistics(), alone[1].statistics()
    assert ours[:5] == theirs[:5]
    assert ours.total_flips > 100
    bits = parts[0][2].kernel.weight
    per_weight = [it for it in parts[1].state[bits].values() if it.shape == bits.shape]
    assert per_weight
    assert all(it.to_local().shape == bits.to_local().shape for it in per_weight)


def check_a_fault_in_one_shard_is_raised_by_every_rank():
    model, optimizer = make({}, sharded=True)
    model(torch.randn(2, 5)).sum().backward()
    if dist.get_rank() == 0:
        model[0].kernel.weight.grad.to_local()[0, 0] = torch.nan
    with pytest.raises(ValueError, match="1 non-finite"):
        optimizer.step()
    with pytest.raises(ValueError, match="sharded"):
        boat.save_packed(model, "model.boat")
    model[0].kernel.set_bits(torch.ones(101, 5))
    assert model.eval()[0].kernel.bits().full_tensor().all()


def check_steps_while_the_model_holds_whole_tensors():
    model, optimizer = make({}, sharded=True)
    model(torch.randn(2, 5)).sum().backward()
    model[2].unshard()
    optimizer.step()
    with pytest.raises(ValueError, match=r"boat\.Optimizer"):
        torch.optim.AdamW([it for it in optimizer.state if it.shape == (33, 101)]).step()


def check_budgets_of_rows_hold_and_one_across_shards_is_refused():
    start = torch.arange(40).view(5, 8) % 8 < 3
    mask = fully_shard(boat.BinaryParameter(start, None, ones=3, per="row"))
    optimizer = boat.Optimizer(mask)
    for _ in range(30):
        optimizer.zero_grad()
        (mask() * -torch.arange(8)).sum().backward()
        optimizer.step()
        mask.reshard()
        assert mask.bits().full_tensor().sum(1).eq(3).all()
    assert not mask.bits().full_tensor().equal(start)
    with pytest.raises(ValueError, match="span its shards"):
        boat.Optimizer(fully_shard(boat.BinaryParameter(start, ones=15)))


dist.init_process_group("gloo")
check_budgets_of_rows_hold_and_one_across_shards_is_refused()
for each in OPTIONS.items():
    check_against_one_process(*each)
check_a_fault_in_one_shard_is_raised_by_every_rank()
check_steps_while_the_model_holds_whole_tensors()
print("all checks passed", flush=True)
dist.barrier()
# FSDP keeps Gloo's threads alive, and one that frees a tensor while Python shuts down aborts.
os._exit(0)
