"""The loss that trains a DNF."""

from typing import Any

import torch
from torch import Tensor

from boat import _native
from boat._dnf import Dnf, DnfWeights

_FAINTEST = 1e-4  # It bounds the gradient of the logarithm.


@torch.library.custom_op("boat::dnf_errors", mutates_args=())
def _errors(
    outputs: Tensor,
    targets: Tensor,
    lengths: Tensor,
    selection: Tensor,
    progress: Tensor,
    terms: list[float],
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Returns the loss less its ranking, and its gradients for outputs, lengths and selection."""
    loss, *slopes = _native.dnf_errors(outputs, targets, lengths, selection, float(progress), terms)
    return loss, slopes[0], slopes[1], slopes[2]


@_errors.register_fake
def _shapes(outputs: Tensor, targets: Tensor, lengths: Tensor, *_: Any) -> tuple[Tensor, ...]:
    shapes = [(), outputs.shape, lengths.shape, lengths.shape]
    return tuple(outputs.new_empty(shape, dtype=torch.float32) for shape in shapes)


def _keep_slopes(ctx: Any, inputs: Any, output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*output[1:])
    ctx.mark_non_differentiable(*output[1:])


def _backward(ctx: Any, of_loss: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    outputs, lengths, selection = (slopes * of_loss for slopes in ctx.saved_tensors)
    return outputs, None, lengths, selection, None, None


_errors.register_autograd(_backward, setup_context=_keep_slopes)


def dnf_loss(
    dnf: Dnf,
    weights: DnfWeights,
    concepts: Tensor,
    targets: Tensor,
    progress: float,
    *,
    soft_concepts: Tensor | None = None,
    regularization: float = 1e-4,
    regularize_until: float = 0.8,
    sharpness: float = 1,
    sharpen_by: float = 0.6,
    ranking: float = 1,
) -> Tensor:
    """Returns the loss of a `Dnf` on a batch. docs/modules.md explains the options.

    Args:
        weights: One draw, `dnf.weights()`, which all terms share.
        targets: Zeros and ones, [batch, classes].
        progress: The share of training done, in [0, 1].
        soft_concepts: For the ranking: the sigmoids of the logits behind `concepts`.
    """
    if concepts.dim() != 2 or concepts.shape[0] == 0:
        raise ValueError(f"boat.dnf_loss: concepts must be [batch, {dnf.concepts}] and not empty")
    outputs: Tensor = dnf(concepts, weights)
    wanted = targets.to(outputs.dtype)
    # As a tensor, it can change without torch.compile starting again.
    share = torch.ones((), dtype=torch.float64, device="cpu") * progress
    terms = [regularization, regularize_until, sharpness, sharpen_by, ranking]
    errors: Tensor = _errors(
        outputs, wanted, weights.literals.sum(0), weights.selection, share, terms
    )[0]
    loss = errors.to(outputs.dtype)
    if ranking == 0 or dnf.classes == 1:
        return loss
    scores = outputs if soft_concepts is None else dnf(soft_concepts, weights)
    shares = (scores + _FAINTEST).log().log_softmax(1)
    return loss - (shares * wanted).sum() * (ranking / outputs.shape[0])
