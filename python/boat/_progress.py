"""The share of training done, as the losses take it."""

import torch
from torch import Tensor


def as_progress(progress: float | Tensor) -> Tensor:
    """Returns it as a tensor, which can change without torch.compile starting again."""
    if isinstance(progress, Tensor):
        return progress.detach()
    if not torch.compiler.is_compiling() and not 0 <= progress <= 1:
        raise ValueError(f"boat: progress must be in [0, 1], got {progress}")
    return torch.ones((), dtype=torch.float64, device="cpu") * progress
