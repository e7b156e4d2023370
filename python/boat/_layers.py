"""Layers with binary weights, and the activation between them."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from boat._ops import ops
from boat._parameter import BinaryParameter, Coding


class Estimator(IntEnum):
    """What a sign's gradient is taken to be: 1, or 1 only where the input is in [-1, 1]."""

    IDENTITY = 0
    SATURATED = 1


def ste_sign(input: Tensor, estimator: Estimator = Estimator.SATURATED) -> Tensor:
    """Returns 1 where the input is at least 0 and -1 elsewhere, with the estimated gradient."""
    signs: Tensor = ops.ste_sign(input, estimator.value)
    return signs


class Sign(nn.Module):
    """`ste_sign` as a module. Normalise its input, as only [-1, 1] gets a gradient by default."""

    def __init__(self, estimator: Estimator = Estimator.SATURATED) -> None:
        super().__init__()
        self.estimator = Estimator(estimator)

    def forward(self, input: Tensor) -> Tensor:
        return ste_sign(input, self.estimator)


class _BinaryLayer(nn.Module):
    gain: nn.Parameter | None
    bias: nn.Parameter | None

    def __init__(
        self, shape: Sequence[int], affine: bool, coding: Coding, temperature: float | None
    ) -> None:
        super().__init__()
        if min(shape) < 1:
            raise ValueError(
                f"boat.{type(self).__name__}: sizes must be at least 1, got {min(shape)}"
            )
        self.kernel = BinaryParameter(
            torch.rand(shape, dtype=torch.float32) < 0.5, temperature, coding
        )
        self.register_parameter("gain", nn.Parameter(torch.ones(shape[0])) if affine else None)
        self.register_parameter("bias", nn.Parameter(torch.zeros(shape[0])) if affine else None)
        self._scale = 1 / math.sqrt(math.prod(shape[1:]))

    def _affine(self, sums: Tensor, *trailing: int) -> Tensor:
        if self.gain is None or self.bias is None:
            return sums
        return self.bias.view(-1, *trailing).addcmul(
            sums, self.gain.view(-1, *trailing), value=self._scale
        )


class BinaryLinear(_BinaryLayer):
    """A linear layer with binary weights: gain * Wx / sqrt(n) + bias.

    Args:
        affine: Without it the layer gives Wx, as suits a batch norm.
        temperature: None by default, since noise misleads a batch norm's running statistics.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        affine: bool = True,
        coding: Coding = Coding.PLUS_MINUS,
        temperature: float | None = None,
    ) -> None:
        super().__init__((out_features, in_features), affine, coding, temperature)
        self.in_features = in_features
        self.out_features = out_features

    def forward(self, input: Tensor) -> Tensor:
        return self._affine(functional.linear(input, self.kernel()))


class _BinaryConv(_BinaryLayer):
    _dimensions: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        *,
        padding_value: float = 0,
        affine: bool = True,
        coding: Coding = Coding.PLUS_MINUS,
        temperature: float | None = None,
    ) -> None:
        if groups < 1 or in_channels % groups != 0 or out_channels % groups != 0:
            raise ValueError(
                f"boat.{type(self).__name__}: groups must divide {in_channels} and "
                f"{out_channels}, got {groups}"
            )
        size = self._sides("kernel_size", kernel_size, least=1)
        super().__init__((out_channels, in_channels // groups, *size), affine, coding, temperature)
        self.stride = self._sides("stride", stride, least=1)
        self.padding = self._sides("padding", padding, least=0)
        self.dilation = self._sides("dilation", dilation, least=1)
        self.groups = groups
        self.padding_value = padding_value

    def _sides(self, name: str, given: int | Sequence[int], least: int) -> tuple[int, ...]:
        sides = tuple(given) if isinstance(given, Sequence) else (given,) * self._dimensions
        if isinstance(given, str) or len(sides) != self._dimensions or min(sides) < least:
            raise ValueError(
                f"boat.{type(self).__name__}: {name} must be 1 or {self._dimensions} integers of "
                f"at least {least}, got {given!r}"
            )
        return sides

    def forward(self, input: Tensor) -> Tensor:
        padding = self.padding
        if self.padding_value != 0:
            ends = [side for side in reversed(padding) for _ in range(2)]
            input = functional.pad(input, ends, value=self.padding_value)
            padding = (0,) * self._dimensions
        convolve = (torch.conv1d, torch.conv2d, torch.conv3d)[self._dimensions - 1]
        sums = convolve(
            input, self.kernel(), None, self.stride, padding, self.dilation, self.groups
        )
        return self._affine(sums, *[1] * self._dimensions)


class BinaryConv1d(_BinaryConv):
    """As `BinaryConv2d`, for [batch, channels, length]."""

    _dimensions = 1


class BinaryConv2d(_BinaryConv):
    """`nn.Conv2d` with binary weights, scaled as in `BinaryLinear`.

    With a `padding_value` of 1 or -1, inputs that are signs stay binary.
    """

    _dimensions = 2


class BinaryConv3d(_BinaryConv):
    """As `BinaryConv2d`, for [batch, channels, depth, height, width]."""

    _dimensions = 3
