"""The loss that trains a DNF."""

from torch import Tensor

from boat._dnf import Dnf, DnfWeights
from boat._ops import ops
from boat._progress import as_progress


def dnf_loss(
    dnf: Dnf,
    weights: DnfWeights,
    concepts: Tensor,
    targets: Tensor,
    progress: float | Tensor,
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
        progress: The share of training done, in [0, 1]. In a CUDA graph, a tensor on the GPU.
        soft_concepts: For the ranking: the sigmoids of the logits behind `concepts`.
    """
    if concepts.dim() != 2 or concepts.shape[0] == 0:
        raise ValueError(f"boat.dnf_loss: concepts must be [batch, {dnf.concepts}] and not empty")
    outputs: Tensor = dnf(concepts, weights)
    wanted = targets.to(outputs.dtype)
    share = as_progress(progress, outputs.device)
    terms = [regularization, regularize_until, sharpness, sharpen_by, ranking]
    lengths = weights.literals.sum(0)
    loss: Tensor = ops.dnf_errors(outputs, wanted, lengths, weights.selection, share, terms)[0]
    if ranking != 0 and dnf.classes > 1:
        scores = outputs if soft_concepts is None else dnf(soft_concepts, weights)
        loss = ops.add_ranking_loss(loss, scores, wanted, ranking)
    return loss
