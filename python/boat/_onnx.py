"""Serving with ONNX Runtime, without PyTorch."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from boat import _native
from boat._layers import BinaryLayer
from boat._onnx_nodes import exported_stages
from boat._ops import ops
from boat._pack import FusedForward, pack


def onnx_library() -> str:
    """Returns the path to give to `SessionOptions.register_custom_ops_library`.

    The library links neither PyTorch nor ONNX Runtime, whose release must be 1.17 or later.
    """
    path = Path(_native.__file__).with_name("libboat_onnx.so")
    if not path.exists():
        raise FileNotFoundError(
            "This boat was built without ONNX Runtime's headers. Build it again with "
            "--config-settings cmake.define.BOAT_ONNX_HEADERS=FOLDER, where FOLDER holds "
            "onnxruntime_cxx_api.h."
        )
    return str(path)


def _conjunction(concepts: Tensor, weights: Tensor) -> Tensor:
    # In evaluation the weights are 0 or 1, so a product over literals is a sum of logarithms.
    # Below -200 the exponential is exactly 0, and minus infinity times 0 would be NaN.
    literals = torch.cat([concepts, 1 - concepts], 1).float()
    return (literals.log().clamp_min(-200) @ weights.float()).exp()


def _silence(firing: Tensor, selection: Tensor) -> Tensor:
    return (1 - firing * selection).prod(2)


def _stages_in(model: nn.Module) -> dict[_native.Chain, list[_native.OnnxNode]]:
    chains = []
    for name, module in model.named_modules():
        if isinstance(forward := vars(module).get("forward"), FusedForward):
            chains += forward.plan.get().chains
        if isinstance(module, BinaryLayer) and module._packed is not None:
            chains.append(module._packed.get().chain())
            if not chains[-1].onnx_nodes() or module.kernel.dtype != torch.float32:
                raise ValueError(
                    f"boat.export_onnx: '{name}' must be in float32 and on the CPU. "
                    "Call .float().cpu() on the model first."
                )
    return {chain: chain.onnx_nodes() for chain in chains}


def export_onnx(
    model: nn.Module, inputs: Sequence[Tensor], file: str | PathLike[str], **options: Any
) -> None:
    """Writes a model for ONNX Runtime, as it is in evaluation, and packs it if it is not packed.

    Its binary layers become custom operators with packed weights, which need `onnx_library()`. The
    rest, a `Dnf` included, becomes standard operators. It needs the packages onnx and onnxscript.

    Args:
        inputs: Examples of the model's arguments. The first dimension of each is the batch, whose
            size stays free. The others are fixed.
        options: For `torch.onnx.export`, such as `input_names` or `opset_version`.
    """
    if isinstance(inputs, Tensor) or not all(isinstance(it, Tensor) for it in inputs):
        raise TypeError("boat.export_onnx: the inputs must be a tuple of tensors, as in (example,)")
    if fixed := options.keys() & {"dynamic_axes", "dynamic_shapes", "kwargs", "external_data"}:
        raise TypeError(f"boat.export_onnx does not take {', '.join(sorted(fixed))}")
    packed = pack(model)
    # The exporter takes a size of 1 for a constant, and one tensor given twice for one input.
    examples = tuple(torch.cat([it, it]) if it.shape[:1] == (1,) else it.clone() for it in inputs)
    batches: Any = torch.export.ShapesCollection()
    for example in examples:
        batches[example] = {0: torch.export.Dim.DYNAMIC} if example.dim() > 0 else None
    restore = exported_stages.set(_stages_in(packed))
    try:
        program = torch.export.export(packed, examples, dynamic_shapes=batches, strict=False)
    finally:
        exported_stages.reset(restore)
    if any(getattr(node.target, "namespace", "") == "boat" for node in program.graph.nodes):
        decompositions = torch.export.default_decompositions()
        program = program.run_decompositions(
            {op: rule for op, rule in decompositions.items() if op.namespace == "boat"}
            | {ops.conjunction.default: _conjunction, ops.silence.default: _silence}
        )
    exported = torch.onnx.export(program, dynamo=True, **{"verbose": False, **options})
    assert exported is not None
    for value in exported.model.graph.inputs:
        if value.shape and not isinstance(value.shape[0], int):
            exported.rename_axes({str(value.shape[0]): "batch"})
    for node in exported.model.graph:
        node.metadata_props.clear()  # They hold stack traces, with the paths of this machine.
    _native.write_file(file, exported.model_proto.SerializeToString())
