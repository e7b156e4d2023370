"""A packed copy that follows a module through training."""

from typing import Any

import torch
from torch import Tensor, nn

from boat._layers import BinaryLayer
from boat._pack import pack
from boat._watch import Snapshot


class PackedCopy:
    """Keeps `pack(module)`, and packs again once the module has changed."""

    def __init__(self) -> None:
        self._made: tuple[nn.Module, list[nn.Module], Snapshot, list[Tensor]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedCopy, ()

    def of(self, module: nn.Module) -> nn.Module:
        """Returns the copy, or the module itself if packing would not make it faster."""
        parts = list(module.modules())
        if not any(isinstance(it, BinaryLayer) for it in parts):
            return module
        tensors = [*module.parameters(), *module.buffers()]
        if not all(it.is_cpu for it in tensors):
            return module
        if self._made is not None:
            packed, old_parts, snapshot, values = self._made
            # The values are compared, since a fused optimizer raises no tensor's version.
            if parts == old_parts and snapshot.holds() and all(map(_same, tensors, values)):
                return packed
        self._made = (pack(module), parts, Snapshot(parts), [it.detach().clone() for it in tensors])
        return self._made[0]


def _same(one: Tensor, other: Tensor) -> bool:
    return one.dtype == other.dtype and torch.equal(one, other)
