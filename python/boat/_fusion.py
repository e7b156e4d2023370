"""Rewrites a traced graph so that runs of its nodes become single calls of the packed kernels."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn import functional

from boat import _native
from boat._onnx_nodes import emit_chain, is_exporting
from boat._ops import ops
from boat._steps import is_custom, is_unaltered, module_of, step_of

_ADDITIONS = (operator.add, operator.iadd, torch.add)
# These take any memory layout, and pass it on.
_ANY_LAYOUT = (
    *_ADDITIONS,
    *(operator.sub, operator.mul, torch.cat, torch.relu, ops.ste_sign, "relu"),
    *(functional.relu, functional.hardtanh, functional.max_pool2d, functional.avg_pool2d),
)

# The steps first offered to a chain. All that follow would take quadratic time in a deep model.
_REACH = 16


@dataclass
class FusedRun:
    """Nodes that follow each other, each feeding only the next, and the chain that runs them."""

    chain: _native.Chain
    nodes: list[fx.Node]
    addition: fx.Node | None = None  # The next node, if it adds an earlier tensor to the result.
    channels_last: bool = False
    calls: list[Callable[[Any], Any]] = field(default_factory=list)  # The nodes, one by one.

    def run(self, model_has_channels_last: bool, value: Any, addend: Any = None) -> Any:
        channels_last = self.channels_last or model_has_channels_last
        output = None
        if isinstance(value, Tensor) and (addend is None or isinstance(addend, Tensor)):
            if is_exporting():
                output = emit_chain(self.chain, value, addend)
            else:
                output = self.chain.forward(value, addend, channels_last)
        if output is not None:
            return output
        for call in self.calls:
            value = call(value)
        value = value if addend is None else value + addend
        return value if channels_last or value.is_nested else value.contiguous()


def find_runs(root: nn.Module, graph: fx.Graph) -> list[FusedRun]:
    runs = []
    nodes = list(graph.nodes)
    steps = [step_of(root, node) for node in nodes]
    first, reach = 0, _REACH
    while first < len(nodes):
        found: list[_native.Step] = []
        for index in range(first, min(first + reach, len(nodes))):
            step = steps[index]
            if step is None or (found and list(nodes[index - 1].users) != [nodes[index]]):
                break
            found.append(step)
        chain = _native.Chain(found)
        if 2 * chain.length >= reach:
            reach *= 2
            continue
        if chain.length > 0:
            run = FusedRun(chain, nodes[first : first + chain.length])
            run.calls = [_call_of(root, node) for node in run.nodes]
            run.addition = _addition_after(run.nodes[-1]) if chain.takes_addend else None
            runs.append(run)
        first, reach = first + max(chain.length, 1), _REACH
    _choose_layouts(root, runs)
    return runs


def _call_of(root: nn.Module, node: fx.Node) -> Callable[[Any], Any]:
    target: Any = node.target
    function = getattr(Tensor, target) if node.op == "call_method" else target
    if node.op == "call_module":
        function = root.get_submodule(target)
    args, kwargs = node.args[1:], node.kwargs
    return lambda value: function(value, *args, **kwargs)


def _addition_after(last: fx.Node) -> fx.Node | None:
    node = last.next
    if list(last.users) != [node] or node.target not in _ADDITIONS or node.kwargs:
        return None
    # `other += last` must go on changing `other`.
    changes_other = node.target is operator.iadd and node.args[0] is not last
    return node if len(node.all_input_nodes) == 2 and not changes_other else None


def _choose_layouts(root: nn.Module, runs: list[FusedRun]) -> None:
    """Leaves a result's channels last, as the kernels write them, where nothing can tell."""
    fused = {node for run in runs for node in (run.nodes[0], run.addition)}

    def hides_layout(node: fx.Node) -> bool:
        module = module_of(root, node)
        if module is not None and not is_unaltered(module):
            return False
        if type(module) is nn.AdaptiveAvgPool2d:
            return module.output_size in (1, (1, 1))
        if type(module) is nn.Flatten:
            return (module.start_dim, module.end_dim) == (1, -1)
        flattens = node.target in ("flatten", torch.flatten) and node.args[1:] == (1,)
        return node in fused or flattens or node.target == "size"

    def takes_any_layout(node: fx.Node) -> bool:
        module = module_of(root, node)
        if module is None:
            return node.target in _ANY_LAYOUT or (node.target in ("mean", torch.mean))
        return not is_custom(module) and is_unaltered(module)

    may_differ: dict[fx.Node, bool] = {}
    for node in reversed(runs[0].nodes[0].graph.nodes if runs else []):
        may_differ[node] = all(
            hides_layout(user) or (takes_any_layout(user) and may_differ[user])
            for user in node.users
        )
    for run in runs:
        run.channels_last = may_differ[run.addition or run.nodes[-1]]


def rewrite(root: nn.Module, graph: fx.Graph, runs: list[FusedRun]) -> Callable[..., Any]:
    """Returns a function that runs the graph, with one call for each run."""
    arguments = graph.find_nodes(op="placeholder")
    with graph.inserting_before(next(it for it in graph.nodes if it.op != "placeholder")):
        layout = graph.call_function(_has_channels_last, tuple(arguments))
    for run in runs:
        old = run.nodes if run.addition is None else [*run.nodes, run.addition]
        inputs = [layout, old[0].args[0]]
        if run.addition is not None:
            inputs += [it for it in run.addition.all_input_nodes if it is not run.nodes[-1]]
        with graph.inserting_after(old[-1]):
            old[-1].replace_all_uses_with(graph.call_function(_as_function(run), tuple(inputs)))
        for node in reversed(old):
            graph.erase_node(node)
    return fx.GraphModule(root, graph).forward


def _has_channels_last(*inputs: Tensor) -> bool:
    """Returns whether PyTorch's convolutions would pass that layout on from these inputs."""
    return any(it.dim() > 3 and not it.is_contiguous() and it.stride(1) == 1 for it in inputs)


def _as_function(run: FusedRun) -> Callable[..., Any]:
    def fused(*inputs: Any) -> Any:  # A graph can call only what has a name.
        return run.run(*inputs)

    return fused
