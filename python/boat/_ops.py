"""The ops of `torch.ops.boat`, with the shapes that `torch.compile` needs to trace them."""

from typing import Any

import torch
from torch import Tensor
from torch.library import register_fake

import boat._native  # noqa: F401  It defines them.

ops = torch.ops.boat


def _floats(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


@register_fake("boat::noise")
def _noise(bits: Tensor, *_: Any) -> Tensor:
    return bits.new_empty(bits.shape)


@register_fake("boat::noise_backward")
def _noise_backward(gradient: Tensor, *_: Any) -> Tensor:
    return _floats(gradient, *gradient.shape)


@register_fake("boat::conjunction")
def _conjunction(concepts: Tensor, weights: Tensor) -> Tensor:
    return _floats(weights, concepts.shape[0], weights.shape[1])


@register_fake("boat::conjunction_backward")
def _conjunction_backward(
    gradient: Tensor, output: Tensor, concepts: Tensor, weights: Tensor, for_concepts: bool
) -> tuple[Tensor, Tensor]:
    return _floats(weights, *(concepts.shape if for_concepts else [0])), _floats(
        weights, *weights.shape
    )


@register_fake("boat::silence")
def _silence(firing: Tensor, selection: Tensor) -> Tensor:
    return _floats(firing, *firing.shape[:2])


@register_fake("boat::silence_backward")
def _silence_backward(
    gradient: Tensor, output: Tensor, firing: Tensor, selection: Tensor
) -> tuple[Tensor, Tensor]:
    return _floats(firing, *firing.shape), _floats(firing, *selection.shape)


@register_fake("boat::dnf_errors")
def _dnf_errors(
    outputs: Tensor, targets: Tensor, lengths: Tensor, *_: Any
) -> tuple[Tensor, Tensor]:
    return outputs.new_empty(()), _floats(outputs, outputs.numel() + 2 * lengths.numel())


@register_fake("boat::cnf_loss")
def _cnf_loss(probabilities: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return _floats(probabilities, probabilities.shape[0]), _floats(
        probabilities, *probabilities.shape
    )


def _counts(values: Tensor, *_: Any) -> Tensor:
    return values.new_empty(3, dtype=torch.int64)


for _step in ("inertia_step", "bop_step", "adam_step", "boat_step"):
    register_fake(f"boat::{_step}", _counts)
