"""What several tests train."""

from pathlib import Path

import torch
from torch import nn

import boat

EXAMPLES = Path(__file__).parents[1] / "examples"


class Mixed(nn.Module):
    """Has one of everything. tests/python/twin.cpp has the same in C++."""

    def __init__(self):
        super().__init__()
        self.conv = boat.BinaryConv2d(1, 4, 3, padding=1, padding_value=-1)
        self.sign = boat.Sign()
        self.linear = boat.BinaryLinear(64, 6, temperature=0.1)
        self.semhash = boat.SemHash()
        self.dnf = boat.Dnf(6, classes=2, rules=8)

    def logits(self, images):
        return self.linear(self.sign(self.conv(images)).flatten(1))

    def forward(self, images):
        return self.dnf(self.semhash(self.logits(images)))


def batch(size=32):
    images = torch.randn(size, 1, 4, 4)
    return images, nn.functional.one_hot((images.sum((1, 2, 3)) > 0).long(), 2)


def quick(params, **options):
    """Returns an optimizer under which bits flip at once."""
    return boat.Optimizer(params, **{"lr": 0.01, "rate": 0.1, "threshold": 1e-5} | options)


def train(model, optimizer, steps=5, seed=3):
    torch.manual_seed(seed)
    for _ in range(steps):
        images, targets = batch()
        optimizer.zero_grad()
        (model(images.to(model.conv.gain.dtype)) - targets).square().mean().backward()
        optimizer.step()
    return model


def assert_same(first, second):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
