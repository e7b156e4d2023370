"""A PyTorch optimizer over the C++ one, which holds the state and takes the steps."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import MappingProxyType
from typing import Any, overload

import torch
from torch import Tensor, nn
from torch._compile import _disable_dynamo
from torch.optim.optimizer import ParamsT

from boat import _checkpoints, _groups, _native
from boat._flip_rule import FlipRule, call_rule
from boat._parameter import BinaryParameter, find_owners
from boat._schedules import Schedule
from boat._sharding import SumOverShards, first_index, is_sharded, own_part
from boat._statistics import Statistics


class FusedOptimizer(torch.optim.Optimizer):
    """What `Optimizer` and `Bop` share. A step raises a ValueError for a gradient that is not
    finite, after it has updated all other weights."""

    _core: _native.Optimizer
    _schedules: tuple[Schedule | None, ...] = (None, None, None)  # As in C++'s Schedules.

    def __init__(self, params: ParamsT, defaults: dict[str, Any], names: dict[Tensor, str]) -> None:
        self._names = names
        self._owners: dict[Tensor, BinaryParameter] = {}
        self._slots: dict[Tensor, str] = {}  # Each parameter's name in the C++ state.
        super().__init__(params, _groups.SINCE_VERSION_3 | defaults)
        self._build()

    def _add(self, mirror: _native.Mirror, tensor: Tensor, name: str) -> dict[Tensor, str]:
        """Adds a parameter, and returns the names of the tensors that are stepped with it."""
        raise NotImplementedError

    def _options(self, group: dict[str, Any]) -> dict[str, Any]:
        """Returns a group's options for C++."""
        raise NotImplementedError

    def _local(self, tensor: Tensor) -> Tensor:
        """Returns the tensor that C++ steps for a parameter: itself, or this process's part."""
        if not is_sharded(tensor):
            return tensor
        if tensor not in self._parts:
            self._parts[tensor] = own_part(tensor).requires_grad_(tensor.requires_grad)
        return self._parts[tensor]

    def _parameters(self) -> Iterator[Tensor]:
        return (tensor for group in self.param_groups for tensor in group["params"])

    def _unique_names(self) -> dict[Tensor, str]:
        """Returns the user's names, for messages, unless some repeat."""
        places, given = {}, dict(self._names)
        for number, group in enumerate(self.param_groups):
            given.update(zip(group["params"], group.get("param_names", ()), strict=False))
            for place, tensor in enumerate(group["params"]):
                places[tensor] = f"group{number}.tensor{place}"
        return places | given if len(set(given.values())) == len(given) else places

    def _check_groups(self) -> None:
        rates: dict[Tensor, float | None] = {}
        for group in self.param_groups:
            _groups.check_keys(group, self.defaults)
            rates |= dict.fromkeys(group["params"], group.get("temperature_lr"))
        for tensor, owner in self._owners.items():
            if not isinstance(owner.weight, nn.Parameter):
                raise ValueError(f"{owner} is pruned or parametrized, so its weights are not bits")
            if rates.get(owner.weight, rates[tensor]) != rates[tensor]:
                raise ValueError("temperatures follow their bits: set temperature_lr in that group")

    def _build(self) -> None:
        owners = find_owners()
        self._owners = {tensor: owners[tensor] for tensor in self._parameters() if tensor in owners}
        self._check_groups()
        names = self._unique_names()
        self._parts: dict[Tensor, Tensor] = {}
        mirror = _native.Mirror()
        slots: dict[Tensor, str] = {}
        members: dict[int, list[Tensor]] = {}
        for number, group in enumerate(self.param_groups):
            for tensor in group["params"]:
                if tensor not in slots and (added := self._add(mirror, tensor, names[tensor])):
                    slots |= added
                    members.setdefault(number, []).append(self._local(tensor))
        for tensor in self._owners.keys() - slots.keys():
            raise ValueError(
                f"'{names[tensor]}' holds temperatures, which were given without their bits. To "
                "tie weights, share the whole BinaryParameter."
            )
        options = [self._options(self.param_groups[number]) for number in members]
        self._core = _native.Optimizer(mirror, list(members.values()), options)
        self._core.set_schedules(*self._schedules)
        self._slots = slots
        self._groups = list(members)
        self._rules: list[FlipRule | None] = [None] * len(members)
        self._built_for = self._identities()
        self._set_sharding()
        self._update_core()

    def _set_sharding(self) -> None:
        sharded = [tensor for tensor in self._parts if is_sharded(tensor)]
        if not sharded:
            return
        shards: list[Any] = [
            (
                self._parts[it],
                it.shape,
                first_index(self._slots[it], it) if it in self._owners else 0,
            )
            for it in sharded
        ]
        self._core.set_sharding(shards, SumOverShards(sharded))

    def _update_core(self) -> None:
        """Tells C++ what may have changed since the last call."""
        groups = [self.param_groups[number] for number in self._groups]
        self._core.set_options([self._options(group) for group in groups])
        for number, group in enumerate(groups):
            if (rule := group.get("rule")) is self._rules[number]:
                continue
            if rule is None:
                self._core.set_flip_rule(number, None, None)
            elif isinstance(rule, FlipRule):
                self._core.set_flip_rule(number, rule.make_state, partial(call_rule, rule))
            else:
                raise TypeError(f"the option 'rule' must be a boat.FlipRule, got {rule!r}")
            self._rules[number] = rule
        for tensor, part in self._parts.items():  # FSDP may have moved it.
            part.data = own_part(tensor)

    def _identities(self) -> list[object]:
        return [
            *([id(tensor) for tensor in group["params"]] for group in self.param_groups),
            *((it.method, it.inertia) for it in self._owners.values()),
            # FSDP swaps a module's tensors all the time.
            *(
                (id(it.weight), id(it.temperature))
                for it in self._owners.values()
                if not self._parts
            ),
        ]

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if not hasattr(self, "_core"):
            return super().add_param_group(param_group)
        self._core.check_no_graph("add_param_group()")  # Replays write to the present state.
        saved = self.state_dict()
        super().add_param_group(param_group)
        try:
            self._build()
        except Exception:
            self.param_groups.pop()
            self._build()
            raise
        finally:
            self._load(saved)

    @contextmanager
    def _gradients_for_core(self) -> Iterator[None]:
        """Gives C++ each shard's gradient, and the opposite gradient under `maximize`."""
        replaced: list[tuple[Tensor, Tensor | None]] = []
        try:
            for group in self.param_groups:
                for tensor in group["params"] if self._parts or group.get("maximize") else ():
                    if (gradient := tensor.grad) is None:
                        continue
                    if is_sharded(gradient) and gradient.placements != tensor.placements:
                        gradient = gradient.redistribute(placements=tensor.placements)
                    local, gradient = self._local(tensor), own_part(gradient)
                    replaced.append((local, local.grad))
                    local.grad = -gradient.detach() if group.get("maximize") else gradient
            yield
        finally:
            for local, before in replaced:
                local.grad = before

    @overload
    def step(self, closure: None = None) -> None: ...
    @overload
    def step(self, closure: Callable[[], float]) -> float: ...
    @_disable_dynamo
    def step(self, closure: Callable[[], float] | None = None) -> float | None:
        """Updates every parameter that has a gradient."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        if self._identities() != self._built_for:
            raise ValueError(
                "a group or a BinaryParameter has a new method, inertia or tensor. Make the "
                "optimizer last, or use add_param_group and set_bits."
            )
        for group in self.param_groups:
            _groups.check_keys(group, self.defaults)
        self._update_core()
        with self._gradients_for_core():
            self._core.step()
        return loss

    def _set_schedules(self, *schedules: Schedule | None) -> None:
        for each in schedules:
            if each is not None and not callable(each):
                raise TypeError(f"a schedule must map the steps done to a factor, got {each!r}")
        self._core.set_schedules(*schedules)
        self._schedules = schedules

    def statistics(self) -> Statistics:
        """Returns how training is going. On a GPU this waits for the last step."""
        return Statistics(*self._core.statistics())

    def synchronize(self) -> None:
        """Waits for the steps queued on a GPU, and raises any error that they met."""
        self._core.synchronize()

    def freeze(self, bits: Tensor, mask: Tensor) -> None:
        """Holds bits as they are where the Boolean `mask` is true, and frees the rest."""
        self._core.freeze(self._parts.get(bits, bits), own_part(mask, bits))

    def forget(self, parameter: Tensor, mask: Tensor) -> None:
        """Resets the state where `mask` is true. Call it after setting those weights."""
        self._core.forget(self._parts.get(parameter, parameter), own_part(mask, parameter))

    @property  # type: ignore[override]
    def state(self) -> Mapping[Tensor, dict[str, Tensor]]:
        """Each parameter's entries, to read; docs/formats.md lists them."""
        self._update_core()
        entries = _checkpoints.by_parameter(self._core.state_dict())
        return MappingProxyType(
            {it: _checkpoints.to_pytorch(entries[self._slots[it]], it) for it in self._parameters()}
        )

    @state.setter
    def state(self, _: object) -> None:
        if hasattr(self, "_core"):  # Before that, it is PyTorch's constructor.
            raise AttributeError("use load_state_dict to replace the state")

    def state_dict(self) -> dict[str, Any]:
        """Returns all state and options, but for schedules and flip rules of your own."""
        with self.register_state_dict_post_hook(_complete_state, prepend=True):
            return super().state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Replaces all state and options or, if they do not fit, none."""
        with self.register_load_state_dict_pre_hook(_take_state):  # After the user's hooks.
            super().load_state_dict(state_dict)

    def _load(self, state_dict: dict[str, Any]) -> None:
        own = state_dict["param_groups"][0]["boat"]
        numbers = [number for group in state_dict["param_groups"] for number in group["params"]]
        masks = own.get("frozen") or [None] * len(numbers)
        self._update_core()
        saved = {
            self._slots[tensor]: _checkpoints.to_native(
                state_dict["state"].get(number, {}) | _checkpoints.mask_entry(mask, tensor), tensor
            )
            for number, mask, tensor in zip(numbers, masks, self._parameters(), strict=False)
            # A distributed checkpoint leaves out the state of what is not being trained.
            if tensor.requires_grad or state_dict["state"].get(number)
        }
        named = {
            key: value
            for key, value in self._core.state_dict().items()
            if key.removeprefix("state.").rpartition(".")[0] not in saved
        }
        named |= {key: torch.tensor(own[key]) for key in _checkpoints.COUNTS}
        named |= {f"state.{name}.{key}": it for name in saved for key, it in saved[name].items()}
        self._core.load_state_dict(named)

    def __getstate__(self) -> dict[str, Any]:
        names = ("defaults", "param_groups", "_names", "_owners", "_coding", "_schedules")
        kept = {key: value for key, value in vars(self).items() if key in names}
        return kept | {"saved": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = state.pop("saved", None)
        if saved is None:  # PyTorch's load_state_dict calls this too. The rules stay as they are.
            for group, own in zip(state["param_groups"], self.param_groups, strict=True):
                group["rule"] = own.get("rule")
        super().__setstate__(state)
        if saved is not None:
            self.defaults = _groups.SINCE_VERSION_3 | self.defaults
            self.param_groups = _groups_to_load(self, saved, self.param_groups)
            self._build()
            self._load(saved)


def _complete_state(optimizer: Any, state_dict: dict[str, Any]) -> None:
    counts = optimizer._core.state_dict()
    own: dict[str, Any] = {key: int(counts[key]) for key in _checkpoints.COUNTS}
    own["frozen"] = [_checkpoints.take_mask(entries) for entries in state_dict["state"].values()]
    # In a group, as tools that rewrite a state keep only PyTorch's two keys.
    state_dict["param_groups"][0]["boat"] = own
    for group in state_dict["param_groups"]:
        if "rule" in group:
            group["rule"] = None  # It is code, which a checkpoint should not hold.


def _groups_to_load(
    optimizer: FusedOptimizer, state_dict: dict[str, Any], groups: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Returns `groups` with the options that an older state lacks, less those that it ignored."""
    is_old = state_dict["param_groups"][0]["boat"]["format_version"] < 3
    loaded = []
    for group in groups:
        ignored = [*_groups.ignored_keys(group, optimizer.defaults), "maximize"] if is_old else []
        kept = {key: value for key, value in group.items() if key not in ignored}
        loaded.append(_groups.SINCE_VERSION_3 | kept | {"boat": None})
    return loaded


def _take_state(optimizer: Any, state_dict: dict[str, Any]) -> dict[str, Any]:
    """Loads the tensors, and leaves PyTorch only the groups: it would cast the tensors to their
    parameters' types."""
    groups = state_dict["param_groups"]
    if not groups[0].get("boat"):
        raise ValueError("this is not the state of a BOAT optimizer")
    own, theirs = (
        [(len(group["params"]), "rate" in group) for group in each]
        for each in (optimizer.param_groups, groups)
    )
    if own != theirs:
        raise ValueError("the state is of another optimizer, or of other parameter groups")
    optimizer._load(state_dict)
    if groups[0]["boat"]["format_version"] < 3 and "rate" in optimizer.defaults:
        _groups.complete_bop_options(optimizer.defaults, uses_bop=True)  # For groups added later.
    return {"state": {}, "param_groups": _groups_to_load(optimizer, state_dict, groups)}
