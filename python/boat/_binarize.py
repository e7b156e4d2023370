"""From a pretrained model to a binary one."""

import math
import operator
import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from torch import Tensor, nn

from boat import _native
from boat._layers import BinaryConv1d, BinaryConv2d, BinaryConv3d, BinaryLayer, BinaryLinear
from boat._parameter import BinaryParameter, Coding
from boat._sharding import is_sharded

_Model = TypeVar("_Model", bound=nn.Module)
_CONVOLUTIONS: dict[type, Any] = {
    nn.Conv1d: BinaryConv1d,
    nn.Conv2d: BinaryConv2d,
    nn.Conv3d: BinaryConv3d,
}
_SLIDING = ("kernel_size", "stride", "padding", "dilation", "groups", "padding_mode")
# A subclass that defines no other methods computes as its base does.
_HARMLESS_METHODS = {"__init__", "reset_parameters", "extra_repr"}
# Subclasses, by package and name, whose own forward is the plain product too.
_HARMLESS_CLASSES = {("timm", "Linear"), ("transformers", "FalconLinear")}


def binarize(
    model: _Model, planes: int = 1, skip: Iterable[str] = (), *, verbose: bool = True
) -> _Model:
    """Replaces a model's linear layers and convolutions by binary ones, in place, and returns it.

    The first plane keeps the weights' signs and fits each output's scale. Each further plane fits
    what the earlier ones leave. A bit starts as firm as its weight was large. The model then needs
    training, best by distillation from its float self: docs/pretrained.md shows how.

    Devices, types, frozen parameters, ties and forward hooks are kept. Embeddings, and whatever is
    tied to them, stay as they are. After an error the model is as it was. Make optimizers and
    wrappers afterwards, since they would hold the old weights.

    Args:
        planes: The bits for each weight, from 1 to 8.
        skip: Modules to leave, with all that they hold, named as by `named_modules`. `*` stands
            for any text. A name that matches nothing is an error.
        verbose: Whether to tell standard error what was converted, what was left and why, and the
            size before and after.
    """
    patterns = [skip] if isinstance(skip, str) else list(skip)
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise TypeError(f"boat.binarize: skip takes the names of modules, got {pattern!r}")
    if any(isinstance(it, nn.parallel.DistributedDataParallel) for it in model.modules()):
        raise ValueError(
            "boat.binarize: DistributedDataParallel would miss the new parameters. Binarize the "
            "model first, and then wrap it."
        )
    _native.check_planes(operator.index(planes))
    paths = list(model.named_modules(remove_duplicate=False))
    names = {module: name or type(module).__name__ for name, module in model.named_modules()}
    obstacles = _find_obstacles(paths, names, patterns)
    bytes_before = _packed_bytes(model)

    replacements: dict[nn.Module, BinaryLayer] = {}
    fitted: dict[Tensor, tuple[BinaryParameter, nn.Parameter, float]] = {}
    converted, left = [], []
    for module, name in names.items():
        if module in obstacles:
            left.append((name, obstacles[module]))
        elif _matrices(module):
            weight = module.get_parameter("weight")
            if weight not in fitted:
                fitted[weight] = _fit(name, module, planes)
            kernel, gain, error = fitted[weight]
            replacements[module] = _make_like(module, planes, kernel, gain)
            converted.append((name, error))

    for path, module in paths:  # From here on, nothing can fail.
        if path and module in replacements:
            parent, _, name = path.rpartition(".")
            model.get_submodule(parent)._modules[name] = replacements[module]
    if model in replacements:  # A lone layer has no parent to hold another.
        layer: Any = replacements[model]
        model.__class__, model.__dict__ = type(layer), vars(layer)
    if verbose:
        report = _native.binarize_report(
            planes, converted, left, bytes_before, _packed_bytes(model)
        )
        print(report, end="", file=sys.stderr)
    return model


def _matrices(module: nn.Module) -> list[Tensor]:
    """Returns a module's own weights of two or more dimensions, unless they are binary already."""
    own = [] if isinstance(module, BinaryParameter) else module.parameters(recurse=False)
    return [it for it in own if nn.parameter.is_lazy(it) or it.dim() > 1]


def _name_of(kind: type) -> tuple[str, str]:
    return kind.__module__.partition(".")[0], kind.__name__


def _is_transposed(kind: type) -> bool:
    """Tells the linear layer of GPT-2, whose weights are [inputs, outputs]."""
    return _name_of(kind) == ("transformers", "Conv1D")


def _obstacle_in(module: nn.Module) -> str | None:
    """Says why no binary layer can stand in for a module, if so."""
    kinds = type(module).__mro__
    known = [it for it in kinds if it is nn.Linear or it in _CONVOLUTIONS or _is_transposed(it)]
    if isinstance(module, nn.Embedding | nn.EmbeddingBag):
        return "it is an embedding"
    if not known:
        return f"{kinds[0].__name__} has no binary form"
    if dict(module.named_parameters()).keys() - {"bias"} != {"weight"} or any(
        True for _ in module.buffers()
    ):
        return "it is pruned, parametrized or quantized, or holds more than a weight and a bias"
    added = {
        name
        for kind in kinds[: kinds.index(known[0])]
        if _name_of(kind) not in _HARMLESS_CLASSES
        for name, value in vars(kind).items()
        if callable(value) or isinstance(value, property)
    }
    if added - _HARMLESS_METHODS or "forward" in vars(module):
        return f"{kinds[0].__name__} has code of its own"
    weight = module.get_parameter("weight")
    if is_sharded(weight):
        return "it is sharded; binarize the model before that"
    if not weight.is_floating_point() or weight.element_size() < 2 or weight.numel() == 0:
        return f"its weights are {weight.dtype}, of shape {list(weight.shape)}"
    return None


def _find_obstacles(
    paths: list[tuple[str, nn.Module]], names: dict[nn.Module, str], skip: list[str]
) -> dict[nn.Module, str]:
    """Returns why each module that keeps its float weights does."""
    is_skipped = _native.find_skipped([path for path, _ in paths], skip)
    skipped = {module for (_, module), it in zip(paths, is_skipped, strict=True) if it}
    obstacles = {}
    holders: dict[Tensor, list[nn.Module]] = {}
    for module in names:
        for matrix in _matrices(module):
            holders.setdefault(matrix, []).append(module)
            if reason := "it is in skip" if module in skipped else _obstacle_in(module):
                obstacles[module] = reason
    for tied in holders.values():
        stays = [it for it in tied if it in obstacles]
        if stays or len({_is_transposed(type(it)) for it in tied}) > 1:
            for module in tied:
                other = next((it for it in stays + tied if it is not module), module)
                obstacles.setdefault(module, f"its weights are tied to those of {names[other]}")
    return obstacles


def _weights_of(layer: nn.Module) -> Tensor:
    """Returns [outputs, inputs / groups, size...]."""
    weight = layer.get_parameter("weight").detach()
    return weight.T.contiguous() if any(map(_is_transposed, type(layer).__mro__)) else weight


def _fit(name: str, layer: nn.Module, planes: int) -> tuple[BinaryParameter, nn.Parameter, float]:
    """Returns a layer's bits and gains, and how far its weights moved."""
    weights, gain, error = _native.fit_planes(name, _weights_of(layer), planes)
    is_trained = layer.get_parameter("weight").requires_grad
    kernel = BinaryParameter(weights.to("meta"), None, Coding.PLUS_MINUS)
    kernel.weight = nn.Parameter(weights, is_trained)
    kernel.training = layer.training
    return kernel, nn.Parameter(gain, is_trained), error


def _make_like(old: Any, planes: int, kernel: BinaryParameter, gain: nn.Parameter) -> BinaryLayer:
    layer: BinaryLayer
    if kernel.weight.dim() == 2:
        rows, inputs = kernel.weight.shape
        layer = BinaryLinear(inputs, rows // planes, device="meta", planes=planes)
    else:
        kind = next(binary for it, binary in _CONVOLUTIONS.items() if isinstance(old, it))
        sliding = {name: getattr(old, name) for name in _SLIDING}
        layer = kind(old.in_channels, old.out_channels, **sliding, device="meta", planes=planes)
    layer.kernel, layer.gain, layer.bias, layer.training = kernel, gain, old.bias, old.training
    # Hooks on its calls carry over, and so do the marks that other libraries leave on a module.
    for name, value in vars(old).items():
        if "forward_" in name or "backward_" in name or not hasattr(layer, name):
            vars(layer)[name] = value
    return layer


def _packed_bytes(model: nn.Module) -> int:
    """Counts tied tensors once, and a binary weight as one bit."""
    tensors = [it for it in (*model.parameters(), *model.buffers()) if not nn.parameter.is_lazy(it)]
    sizes: dict[Tensor | None, int] = {it: it.numel() * it.element_size() for it in tensors}
    for bits in model.modules():
        if isinstance(bits, BinaryParameter):
            sizes |= {bits.weight: math.ceil(bits.weight.numel() / 8), bits.temperature: 0}
    return sum(sizes.values())
