"""Models for inference, whose binary layers hold only bits."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from boat import _native
from boat._files import unwrapped
from boat._fusion import find_runs, rewrite
from boat._layers import BinaryLayer
from boat._onnx_nodes import is_exporting
from boat._packed_kernel import PackedKernel
from boat._steps import is_custom, module_of
from boat._tracing import kept_activations, required_arguments, trace
from boat._watch import Derived

_Model = TypeVar("_Model", bound=nn.Module)


def pack(model: _Model) -> _Model:
    """Returns a copy for inference, whose binary layers hold only bits and compute on them.

    It has the model's class, needs no gradients, and answers as the model does in evaluation:
    exactly where a layer's inputs are signs, and up to rounding where they are floats. Pooling,
    batch norms, signs and residual sums are fused with the layers. Printing it names each layer's
    kernel, and says why it is no faster one.
    """
    model = unwrapped(model)
    with torch.inference_mode(False):  # The kernels notice a change by a tensor's version.
        packed = _copy_with_packed_layers(model).eval().requires_grad_(False)
        holders = [it for it in packed.modules() if _holds_layers(it) and not _is_replaced(it)]
        for module in holders:
            module.forward = FusedForward(module)
        for module in packed.modules():
            if isinstance(module, BinaryLayer):
                module.extra_repr = _KernelNote(packed, module)  # type: ignore[method-assign]
        for _ in plans_in(packed):  # Now, and not in the first call, which may be on many threads.
            pass
    return packed


def _copy_with_packed_layers(model: _Model) -> _Model:
    """Copies a model, but never its binary layers' floats. Tied bits stay tied."""
    layers = [it for it in model.modules() if isinstance(it, BinaryLayer) and it._packed is None]
    kernels: dict[tuple[int, int], PackedKernel] = {}
    copies = kept_activations(model)
    names = {module: name for name, module in model.named_modules()}
    for layer in layers:
        bits = layer.kernel
        key = (id(bits.weight), layer.groups)
        if key not in kernels:
            with torch.inference_mode(bits.weight.is_inference()):
                bits._twin()  # It refuses sharded bits.
                bits._check(f"boat.pack: '{names[bits]}.weight'", bits.weight, bits.temperature)
            kernels[key] = PackedKernel(bits, layer.groups)
        others = {name: it for name, it in layer._modules.items() if name != "kernel"}
        copies[id(layer._modules)] = {"kernel": kernels[key], **copy.deepcopy(others, copies)}
    packed = copy.deepcopy(model, copies)
    for layer in layers:
        copies[id(layer)]._compute_on_packed_kernel()
    return packed


def _holds_layers(module: nn.Module) -> bool:
    return any(isinstance(it, BinaryLayer) for it in module.modules() if it is not module)


def _is_replaced(module: nn.Module) -> bool:
    forward = vars(module).get("forward")
    return forward is not None and not isinstance(forward, FusedForward)


@dataclass
class Plan:
    """How one module runs when it is called with tensors for its required arguments."""

    function: Callable[..., Any] | None = None  # None if the module's own code runs.
    obstacle: str = ""  # Why that is.
    arguments: int = 0
    inlined: list[nn.Module] = field(default_factory=list)
    chains: list[_native.Chain] = field(default_factory=list)
    places: dict[nn.Module, tuple[_native.Chain, int]] = field(default_factory=dict)


def _make_plan(module: nn.Module) -> tuple[Plan, list[nn.Module]]:
    traced = "it is in training" if module.training else trace(module, _is_replaced)
    if isinstance(traced, str):
        return Plan(obstacle=traced), []
    graph, inlined = traced
    plan = Plan(arguments=len(required_arguments(module)), inlined=inlined)
    runs = find_runs(module, graph)
    # The graph calls a user's opaque modules as they are, and those may change in every call.
    called = {module_of(module, node) for node in graph.nodes}
    read = [node.target.rpartition(".")[0] for node in graph.find_nodes(op="get_attr")]
    for run in runs:
        plan.chains.append(run.chain)
        for place, node in enumerate(run.nodes):
            if (member := module_of(module, node)) is not None:
                plan.places.setdefault(member, (run.chain, place))
    unwatched = {
        part
        for it in called - set(plan.places)
        if it is not None and is_custom(it)
        for part in it.modules()
    }
    unwatched -= {*plan.places, *inlined, *map(module.get_submodule, read)}
    plan.function = rewrite(module, graph, runs)
    return plan, [it for it in module.modules() if it not in unwatched]


class FusedForward:
    """Stands in for a module's `forward`. It runs the fused graph, or else the module's code."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self.plan = Derived(_make_plan, module)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling() and not is_exporting():
            return torch.compiler.disable(self._call)(args, kwargs)
        return self._call(args, kwargs)

    @property
    def __wrapped__(self) -> Any:
        """The module's own `forward`, whose signature `inspect` then reports."""
        return type(self.module).forward.__get__(self.module)

    @property
    def __code__(self) -> Any:
        return self.__wrapped__.__code__

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        is_cast = torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda")
        is_plain = not (kwargs or is_cast or self.module.training)
        if is_plain and all(isinstance(it, Tensor) for it in args):
            plan = self.plan.latest() if is_exporting() else self.plan.get()
            if plan.function is not None and len(args) == plan.arguments:
                return plan.function(*args)
        return self.__wrapped__(*args, **kwargs)


def plans_in(module: nn.Module) -> Iterator[tuple[nn.Module, Plan]]:
    """Yields the plans that a call of this module runs, the outermost first."""
    inlined: set[nn.Module] = set()
    for part in module.modules():
        if isinstance(forward := vars(part).get("forward"), FusedForward) and part not in inlined:
            plan = forward.plan.get()
            inlined.update(plan.inlined)
            yield part, plan


@dataclass
class _KernelNote:
    """Stands in for a layer's `extra_repr`, and says how the layer runs at present."""

    root: nn.Module
    layer: BinaryLayer

    def __call__(self) -> str:
        obstacle = ""
        for owner, plan in plans_in(self.root):
            if self.layer in plan.places:
                chain, place = plan.places[self.layer]
                return chain.describe()[place]
            if plan.obstacle and any(it is self.layer for it in owner.children()):
                obstacle = (
                    f"; not fused, as {type(owner).__name__} cannot be traced: {plan.obstacle}"
                )
        assert self.layer._packed is not None
        if type(self.layer).forward is not BinaryLayer.forward:
            obstacle = (
                "; not fused, as it has its own forward, which computes on floats wherever it "
                "reads `weight` or `kernel()`"
            )
        return self.layer._packed.get().describe() + obstacle
