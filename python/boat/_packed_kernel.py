"""The bits of a packed layer."""

from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn

from boat import _native
from boat._onnx_nodes import emit_chain, is_exporting
from boat._ops import ops
from boat._parameter import BinaryParameter
from boat._watch import Derived


class PackedKernel(nn.Module):
    """Takes the place of a layer's `kernel` in a packed model. Calling it gives floats."""

    words: Tensor  # Int32, in the kernels' own order.

    def __init__(self, bits: BinaryParameter, groups: int) -> None:
        super().__init__()
        weight = bits.weight.detach()
        self.shape = weight.shape
        self.dtype = weight.dtype
        self.groups = groups
        self.coding = bits.coding
        packed = _native.PackedWeights.of(weight, bits.method, bits.coding, groups)
        self.register_buffer("words", packed.words)

    def forward(self) -> Tensor:
        return self._twin().unpack().to(self.dtype)

    def run(self, layer: Any, input: Tensor) -> Tensor:
        """Runs the layer that holds these bits."""
        twin: Derived[_native.PackedLayer] = layer._packed
        if not torch.compiler.is_compiling():
            return twin.get().forward(input)
        output = emit_chain(twin.latest().chain(), input) if is_exporting() else None
        if output is not None and layer.planes > 1:
            output = ops.add_planes(output, layer.bias, len(self.shape) - 2, layer.planes)
        return torch.compiler.disable(_run_eagerly)(twin, input) if output is None else output

    def extra_repr(self) -> str:
        return f"{list(self.shape)}, {self.coding.name}, {self.words.nbytes:,} bytes"

    def _twin(self) -> _native.PackedWeights:
        return _native.PackedWeights(self.words, self.shape, self.groups, self.coding)

    def _layout(self) -> list[int]:
        """Returns what gives the words their meaning. Different layers may have as many."""
        return [self.groups, self.coding, *self.shape]

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, *rest: Any) -> None:
        super()._save_to_state_dict(destination, prefix, *rest)
        destination[prefix + "layout"] = torch.tensor(self._layout(), device="cpu")

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        stored = state_dict.pop(prefix + "layout", None)
        if stored is None or stored.tolist() == self._layout():
            super()._load_from_state_dict(state_dict, prefix, *rest)
        else:  # The last argument is the list of messages that load_state_dict raises.
            rest[-1].append(f"'{prefix}words' are those of another shape, grouping or coding")

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        self.dtype = fn(self.words.new_empty(0, dtype=self.dtype)).dtype
        super()._apply(fn, recurse)
        return self


def _run_eagerly(twin: Derived[_native.PackedLayer], input: Tensor) -> Tensor:
    return twin.get().forward(input)
