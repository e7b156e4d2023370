"""Writes chains of packed stages into the graph that `export_onnx` is tracing."""

from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

from boat import _native

# While a model is exported, the stages of each of its chains. They are made beforehand, since no
# real arithmetic can run during the tracing.
exported_stages: ContextVar[dict[_native.Chain, list[_native.OnnxNode]] | None] = ContextVar(
    "exported_stages", default=None
)


def is_exporting() -> bool:
    return not torch.compiler.is_dynamo_compiling() and exported_stages.get() is not None


def emit_chain(chain: _native.Chain, input: Tensor, addend: Tensor | None = None) -> Tensor | None:
    """Returns the chain's result as custom operators, or None if they cannot take this input."""
    stages = (exported_stages.get() or {}).get(chain)
    if not stages or input.dtype != torch.float32:
        return None
    is_linear = len(stages[0].integers["window"]) == 2
    leading = input.shape[:-1] if is_linear else input.shape[:1]
    fixed = [int(size) for size in input.shape[len(leading) :]]
    shapes = chain.shapes([1] * len(leading) + fixed)
    if shapes is None:
        return None

    has_sides = len(shapes[-1]) > 2
    value = input if is_linear else input.movedim(1, -1)
    if len(leading) != 1:
        value = value.reshape(-1, *fixed)
    for stage, shape in zip(stages, shapes, strict=True):
        sizes: list[Any] = [value.shape[0], *shape[1:]]
        inputs = [value, stage.weights, stage.table]
        if stage is stages[-1] and has_sides and addend is not None and addend.dim() == len(sizes):
            moved = addend.movedim(1, -1)
            if moved.dtype == torch.float32 and list(moved.shape) == sizes:
                inputs.append(moved)
                addend = None
        value = torch.onnx.ops.symbolic(
            f"ai.boat::{stage.type}",
            inputs,
            {**stage.integers, "padding_value": stage.padding_value},
            dtype=torch.float32 if stage is stages[-1] else torch.int32,
            shape=sizes,
            version=1,
        )
    if has_sides:
        value = value.movedim(-1, 1).contiguous()
    elif len(leading) != 1:
        value = value.reshape(*leading, shapes[-1][-1])
    return value if addend is None else value + addend
