"""Layers with binary weights, and the activation between them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from boat import _native
from boat._layer_weight import LayerWeight
from boat._ops import ops
from boat._parameter import BinaryParameter, Coding
from boat._watch import Derived

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")
_Device = torch.device | str | int | None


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


class BinaryLayer(nn.Module):
    """What the linear layer and the convolutions share."""

    kernel: Any  # A `BinaryParameter` or, after `pack`, a `PackedKernel`.
    gain: nn.Parameter | None
    bias: nn.Parameter | None
    groups = 1
    planes = 1
    padding_mode = "zeros"
    padding_value: float = 0
    _first_temperature: float | None = None
    _packed: "Derived[_native.PackedLayer] | None" = None

    def __init__(
        self,
        shape: Sequence[int],
        bias: bool | None,
        device: _Device,
        dtype: torch.dtype | None,
        affine: bool,
        coding: Coding,
        temperature: float | None,
        planes: int,
    ) -> None:
        super().__init__()
        if min(shape) < 1:
            raise self._error(f"sizes must be at least 1, got {min(shape)}")
        if planes < 1 or (planes > 1 and not affine):
            raise self._error(f"planes must be 1, or more if the layer is affine, got {planes}")
        self.planes = planes
        rows = shape[0] * planes
        draws = torch.rand((rows, *shape[1:]), dtype=torch.float32, device=device)
        bits = draws if draws.is_meta else draws < 0.5  # On the meta device, comparing is slow.
        self.kernel = BinaryParameter(bits, temperature, coding)
        self._first_temperature = temperature
        gains = torch.full((rows,), planes**-0.5, device=device)
        zeros = torch.zeros(shape[0], device=device)
        has_bias = affine if bias is None else bias
        self.register_parameter("gain", nn.Parameter(gains) if affine else None)
        self.register_parameter("bias", nn.Parameter(zeros) if has_bias else None)
        if dtype is not None:
            self.to(dtype)

    def reset_parameters(self) -> None:
        """Draws new bits and resets the rest, as a layer made on the meta device needs."""
        weight, temperature = self.kernel.weight, self.kernel.temperature
        if temperature is not None and self._first_temperature is not None:
            nn.init.constant_(temperature, self._first_temperature)
        if not weight.is_meta:
            bits = torch.rand(weight.shape, dtype=torch.float32, device=weight.device) < 0.5
            self.kernel.set_bits(bits)
        if self.gain is not None:
            nn.init.constant_(self.gain, self.planes**-0.5)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    @property
    def weight(self) -> Tensor:
        """The weights of the float layer that computes the same: gain * W / sqrt(n), summed over
        the planes.

        They are worked out when used, so writing to them changes nothing: use `kernel.set_bits`.
        """
        return self._scaled_weights() if torch.compiler.is_dynamo_compiling() else LayerWeight(self)

    def forward(self, input: Tensor) -> Tensor:
        return self._run(input)

    def _run(self, input: Tensor) -> Tensor:
        if self._packed is not None:
            output: Tensor = self.kernel.run(self, input)
            return output
        kernel = self.kernel
        is_exact = kernel._reads_exactly()
        output = ops.binary_layer(
            input,
            kernel.weight if is_exact else kernel(),
            self.gain,
            self.bias,
            self._sliding(),
            self.groups,
            _PADDING_MODES.index(self.padding_mode),
            self.padding_value,
            self.training,
            int(kernel._method) if is_exact else None,
            int(kernel.coding),
            self.planes,
        )
        return output

    def _sliding(self) -> tuple[int, ...]:
        """Returns the strides, the dilations, the paddings before and the paddings after."""
        return ()

    def _scaled_weights(self) -> Tensor:
        weights: Tensor = self.kernel()
        return weights if self.gain is None else ops.scaled_weights(weights, self.gain, self.planes)

    def _compute_on_packed_kernel(self) -> None:
        self._packed = Derived(BinaryLayer._packed_twin, self)

    def _packed_twin(self) -> tuple[_native.PackedLayer, list[nn.Module]]:
        kernel = self.kernel
        mode = _PADDING_MODES.index(self.padding_mode)
        twin = _native.PackedLayer(
            kernel._twin(),
            self.gain,
            self.bias,
            self._sliding(),
            mode,
            self.padding_value,
            self.planes,
        )
        return twin, [self, kernel]

    def _error(self, message: str) -> ValueError:
        return ValueError(f"boat.{type(self).__name__}: {message}")


class BinaryLinear(BinaryLayer):
    """`nn.Linear` with binary weights: gain * Wx / sqrt(n) + bias.

    Args:
        bias: Whether to add a learned bias; by default, if `affine`.
        affine: Without it the layer gives Wx, as suits a batch norm.
        temperature: None by default, since noise misleads a batch norm's running statistics.
        planes: The bits for each weight. Each plane has gains of its own, and the layer adds their
            results. `kernel` and `gain` hold each output's planes in turn.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool | None = None,
        device: _Device = None,
        dtype: torch.dtype | None = None,
        *,
        affine: bool = True,
        coding: Coding = Coding.PLUS_MINUS,
        temperature: float | None = None,
        planes: int = 1,
    ) -> None:
        shape = (out_features, in_features)
        super().__init__(shape, bias, device, dtype, affine, coding, temperature, planes)
        self.in_features = in_features
        self.out_features = out_features


class _BinaryConv(BinaryLayer):
    _dimensions: ClassVar[int]
    padding: tuple[int, ...] | str

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] | str = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        bias: bool | None = None,
        padding_mode: str = "zeros",
        device: _Device = None,
        dtype: torch.dtype | None = None,
        *,
        padding_value: float = 0,
        affine: bool = True,
        coding: Coding = Coding.PLUS_MINUS,
        temperature: float | None = None,
        planes: int = 1,
    ) -> None:
        if groups < 1 or in_channels % groups != 0 or out_channels % groups != 0:
            raise self._error(f"groups must divide {in_channels} and {out_channels}, got {groups}")
        if padding_mode not in _PADDING_MODES:
            raise self._error(f"padding_mode must be one of {_PADDING_MODES}, got {padding_mode!r}")
        if padding_value != 0 and padding_mode != "zeros":
            raise self._error(f"a padding_value cannot go with padding_mode={padding_mode!r}")
        size = self._sides("kernel_size", kernel_size, least=1)
        shape = (out_channels, in_channels // groups, *size)
        super().__init__(shape, bias, device, dtype, affine, coding, temperature, planes)
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = size
        self.stride = self._sides("stride", stride, least=1)
        self.dilation = self._sides("dilation", dilation, least=1)
        self.groups = groups
        self.padding_mode = padding_mode
        self.padding_value = padding_value
        if isinstance(padding, str) and padding in ("same", "valid"):
            if padding == "same" and max(self.stride) > 1:
                raise self._error(f"padding='same' needs a stride of 1, got {stride!r}")
            self.padding = padding
        else:
            self.padding = self._sides("padding", padding, least=0)

    def _sides(self, name: str, given: int | Sequence[Any], least: int) -> tuple[int, ...]:
        sides = tuple(given) if isinstance(given, Sequence) else (given,)
        sides *= self._dimensions if len(sides) == 1 else 1
        if isinstance(given, str) or len(sides) != self._dimensions or min(sides) < least:
            raise self._error(
                f"{name} must be 1 or {self._dimensions} integers of at least {least}, "
                f"got {given!r}"
            )
        return sides

    def _sliding(self) -> tuple[int, ...]:
        return sliding_of(self)


def sliding_of(conv: Any) -> tuple[int, ...]:
    """Returns a convolution's strides, dilations, paddings before and paddings after, in turn."""
    if conv.padding == "valid":
        return (*conv.stride, *conv.dilation, *[0] * (2 * len(conv.stride)))
    if conv.padding != "same":
        return (*conv.stride, *conv.dilation, *conv.padding, *conv.padding)
    totals = [step * (size - 1) for step, size in zip(conv.dilation, conv.kernel_size, strict=True)]
    before = [total // 2 for total in totals]
    return (*conv.stride, *conv.dilation, *before, *[total - total // 2 for total in totals])


class BinaryConv1d(_BinaryConv):
    """A binary convolution for [batch, channels, length]; `BinaryConv2d` explains the arguments."""

    _dimensions = 1


class BinaryConv2d(_BinaryConv):
    """`nn.Conv2d` with binary weights, scaled as in `BinaryLinear`.

    With a `padding_value` of 1 or -1, inputs that are signs stay binary.
    """

    _dimensions = 2


class BinaryConv3d(_BinaryConv):
    """A binary convolution for [batch, channels, depth, height, width]; see `BinaryConv2d`."""

    _dimensions = 3
