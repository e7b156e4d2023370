"""Runs under torchrun, for test_distributed.py. A failed assertion fails the run."""

import copy
from functools import partial

import pytest
import torch
import torch.distributed as dist
from models import Mixed, batch, quick
from torch.nn.parallel import DistributedDataParallel

import boat


def ranks_agree(tensor):
    gathered = [torch.empty_like(tensor) for _ in range(dist.get_world_size())]
    dist.all_gather(gathered, tensor.detach())
    return all(tensor.equal(other) for other in gathered)


def check_noise_differs_under_one_seed():
    torch.manual_seed(1)
    assert not ranks_agree(boat.BinaryParameter(torch.ones(100))())


def check_replicas_agree_after_every_step(method, make_optimizer):
    rank = dist.get_rank()
    torch.manual_seed(rank)
    model = Mixed()
    boat.set_method(model, method)
    replicas = DistributedDataParallel(model)
    optimizer = make_optimizer(replicas.parameters(), latent_lr=0.1)
    revived = 0
    for step in range(30):
        images, targets = batch()
        optimizer.zero_grad()
        (replicas(images) - targets).square().mean().backward()
        optimizer.step()
        if step % 5 == 0:
            revived += boat.revive(model.dnf, optimizer, model.logits(images) > 0, targets)
        assert all(ranks_agree(parameter) for parameter in model.parameters())
    assert revived > 0
    assert optimizer.statistics().total_flips > 0


def check_without_noise_they_match_one_process():
    torch.manual_seed(1)
    alone = torch.nn.Sequential(
        boat.BinaryLinear(16, 32), torch.nn.Tanh(), boat.BinaryLinear(32, 2)
    )
    replicas = DistributedDataParallel(copy.deepcopy(alone))
    own_rows = slice(dist.get_rank(), None, dist.get_world_size())
    runs = [
        (alone, quick(alone, threshold=1e-3), slice(None)),
        (replicas, quick(replicas, threshold=1e-3), own_rows),
    ]
    for _ in range(30):
        images, targets = batch()
        for model, optimizer, rows in runs:
            optimizer.zero_grad()
            (model(images[rows].flatten(1)) - targets[rows]).square().mean().backward()
            optimizer.step()
        torch.testing.assert_close(replicas.module.state_dict(), alone.state_dict())
    assert runs[0][1].statistics().total_flips > 50


def check_a_budget_and_a_first_firmness_follow_the_first_rank():
    torch.manual_seed(dist.get_rank())
    model = boat.binarize(torch.nn.Sequential(torch.nn.Linear(16, 8)), planes=2, verbose=False)
    model.mask = boat.BinaryParameter(torch.randperm(16) < 5, ones=5)
    model.forward = lambda inputs: model[0](inputs * model.mask())
    optimizer = boat.Optimizer(model)
    replicas = DistributedDataParallel(model)
    for _ in range(40):
        optimizer.zero_grad()
        replicas(torch.randn(4, 16)).square().mean().backward()
        optimizer.step()
        assert model.mask.bits().sum() == 5
        assert all(ranks_agree(parameter) for parameter in model.parameters())
    assert optimizer.statistics().total_flips > 50
    with pytest.raises(ValueError, match="then wrap it"):
        boat.binarize(replicas)


dist.init_process_group("gloo")
check_a_budget_and_a_first_firmness_follow_the_first_rank()
check_noise_differs_under_one_seed()
for each in boat.Method:
    check_replicas_agree_after_every_step(each, partial(quick, flip_ratio=0.01))
check_replicas_agree_after_every_step(boat.Method.BOAT, boat.Optimizer)
check_without_noise_they_match_one_process()
print("all checks passed")
dist.destroy_process_group()
