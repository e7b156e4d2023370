"""Stops any other optimizer before it steps bits, which would leave them bits no longer."""

from typing import Any

import torch
from torch._compile import _disable_dynamo
from torch.optim.optimizer import register_optimizer_step_pre_hook

from boat._fused_optimizer import FusedOptimizer
from boat._parameter import select_protected


@_disable_dynamo  # torch.compiler.disable would import the compiler at once, which takes seconds.
def _refuse_bits(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    # A wrapper, such as ZeroRedundancyOptimizer, lists the parameters of the optimizer inside it.
    if any(isinstance(it, FusedOptimizer) for it in (optimizer, *vars(optimizer).values())):
        return
    stepped = (it for group in optimizer.param_groups for it in group["params"])
    if any(tensor.grad is not None for tensor in select_protected(stepped)):
        raise ValueError(
            f"{type(optimizer).__name__} was about to step the bits of a boat.BinaryParameter, or "
            "their temperatures, and would ruin them. Use boat.Optimizer(model), which also runs "
            "AdamW on all other parameters, or give this optimizer only those."
        )


register_optimizer_step_pre_hook(_refuse_bits)
