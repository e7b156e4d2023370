"""The share of training done, as the losses take it."""

import torch
from torch import Tensor


def as_progress(progress: float | Tensor, device: torch.device) -> Tensor:
    """Returns it as a tensor on the device. That can change without torch.compile starting again,
    and between the replays of a CUDA graph."""
    is_tensor_there = isinstance(progress, Tensor) and progress.device == device
    if not torch.compiler.is_compiling():
        if (
            device.type == "cuda"
            and not is_tensor_there
            and torch.cuda.is_current_stream_capturing()
        ):
            raise ValueError(
                "boat: a CUDA graph would keep this progress for all its replays. Pass a tensor on "
                f"{device}, and change it in place."
            )
        if not isinstance(progress, Tensor) and not 0 <= progress <= 1:
            raise ValueError(f"boat: progress must be in [0, 1], got {progress}")
    return torch.ones((), dtype=torch.float64, device=device) * progress
