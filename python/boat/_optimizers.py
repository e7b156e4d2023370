"""PyTorch optimizers over the C++ one, which holds the state and takes the steps."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, overload

import torch
from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

from boat import _native
from boat._parameter import BinaryParameter, Coding, Method, find_owners

_COUNTS = ("format_version", "steps", "total_flips")
_OTHER_SPELLINGS = {
    "learning_rate": "lr",
    "temperature_learning_rate": "temperature_lr",
    "latent_learning_rate": "latent_lr",
    "epsilon": "eps",
    "rate": "lr",
}


class Statistics(NamedTuple):
    """How training is going."""

    steps: int
    bits: int
    flips: int  # In the last step.
    flip_ratio: float
    total_flips: int
    non_finite: int  # Gradients that the last step skipped.
    mean_temperature: float
    thresholds: dict[str, float]  # Those that Bop last used, by name.


class FusedOptimizer(torch.optim.Optimizer):
    """What `Optimizer` and `Bop` share. A step raises a ValueError for a gradient that is not
    finite, after it has updated all other weights."""

    _core: _native.Optimizer

    def __init__(self, params: ParamsT, defaults: dict[str, Any], names: dict[Tensor, str]) -> None:
        self._names = names
        self._owners: dict[Tensor, BinaryParameter] = {}
        self._slots: dict[Tensor, str] = {}  # Each parameter's name in the C++ state.
        super().__init__(params, defaults)
        self._build()

    def _add(self, mirror: _native.Mirror, tensor: Tensor, name: str) -> dict[Tensor, str]:
        """Adds a parameter, and returns the names of the tensors that are stepped with it."""
        raise NotImplementedError

    def _options(self, group: dict[str, Any]) -> dict[str, Any]:
        return group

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
            for key in group.keys() & _OTHER_SPELLINGS.keys() - self.defaults.keys():
                raise ValueError(
                    f"in a parameter group, '{key}' is called '{_OTHER_SPELLINGS[key]}'"
                )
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
        mirror = _native.Mirror()
        slots: dict[Tensor, str] = {}
        members: dict[int, list[Tensor]] = {}
        for number, group in enumerate(self.param_groups):
            for tensor in group["params"]:
                if tensor not in slots and (added := self._add(mirror, tensor, names[tensor])):
                    slots |= added
                    members.setdefault(number, []).append(tensor)
        for tensor in self._owners.keys() - slots.keys():
            raise ValueError(
                f"'{names[tensor]}' holds temperatures, which were given without their bits. To "
                "tie weights, share the whole BinaryParameter."
            )
        options = [self._options(self.param_groups[number]) for number in members]
        self._core = _native.Optimizer(mirror, list(members.values()), options)
        self._slots = slots
        self._groups = list(members)
        self._built_for = self._identities()

    def _identities(self) -> list[object]:
        return [
            *([id(tensor) for tensor in group["params"]] for group in self.param_groups),
            *((it.method, id(it.weight), id(it.temperature)) for it in self._owners.values()),
        ]

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if not hasattr(self, "_core"):
            return super().add_param_group(param_group)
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

    @overload
    def step(self, closure: None = None) -> None: ...
    @overload
    def step(self, closure: Callable[[], float]) -> float: ...
    @torch.compiler.disable
    def step(self, closure: Callable[[], float] | None = None) -> float | None:
        """Updates every parameter that has a gradient."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        if self._identities() != self._built_for:
            raise ValueError(
                "a group or a BinaryParameter has a new method or tensor. Make the optimizer "
                "last, or use add_param_group and set_bits."
            )
        self._core.step([self._options(self.param_groups[number]) for number in self._groups])
        return loss

    def statistics(self) -> Statistics:
        """Returns how training is going. On a GPU this waits for the last step."""
        return Statistics(*self._core.statistics())

    def synchronize(self) -> None:
        """Waits for the steps queued on a GPU, and raises any error that they met."""
        self._core.synchronize()

    def freeze(self, bits: Tensor, mask: Tensor) -> None:
        """Holds bits as they are where the Boolean `mask` is true, and frees the rest."""
        self._core.freeze(bits, mask)

    def forget(self, parameter: Tensor, mask: Tensor) -> None:
        """Zeroes the moving averages where `mask` is true. Call it after setting those weights."""
        self._core.forget(parameter, mask)

    @property  # type: ignore[override]
    def state(self) -> Mapping[Tensor, dict[str, Tensor]]:
        """Each parameter's entries, to read; docs/formats.md lists them."""
        by_name: dict[str, dict[str, Tensor]] = {}
        for key, value in self._core.state_dict().items():
            name, _, entry = key.rpartition(".")
            by_name.setdefault(name, {})[entry] = value
        return MappingProxyType(
            {tensor: by_name["state." + self._slots[tensor]] for tensor in self._parameters()}
        )

    @state.setter
    def state(self, _: object) -> None:
        if hasattr(self, "_core"):  # Before that, it is PyTorch's constructor.
            raise AttributeError("use load_state_dict to replace the state")

    def state_dict(self) -> dict[str, Any]:
        counts = self._core.state_dict()
        state = super().state_dict()
        # In a group, as tools that rewrite a state keep only PyTorch's two keys.
        state["param_groups"][0]["boat"] = {key: int(counts[key]) for key in _COUNTS}
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Replaces all state and options or, if they do not fit, none."""
        if "boat" not in state_dict["param_groups"][0]:
            raise ValueError("this is not the state of a BOAT optimizer")
        own, theirs = (
            [
                (len(group["params"]), self.defaults.keys() <= group.keys(), "rate" in group)
                for group in groups
            ]
            for groups in (self.param_groups, state_dict["param_groups"])
        )
        if own != theirs:
            raise ValueError("the state is of another optimizer, or of other parameter groups")
        self._load(state_dict)
        # Only the groups: PyTorch would cast the float32 averages to their parameters' types.
        super().load_state_dict(state_dict | {"state": {}})
        del self.param_groups[0]["boat"]

    def _load(self, state_dict: dict[str, Any]) -> None:
        numbers = (number for group in state_dict["param_groups"] for number in group["params"])
        saved = {
            "state." + self._slots[tensor]: state_dict["state"].get(number, {})
            for number, tensor in zip(numbers, self._parameters(), strict=False)
        }
        named = {
            key: value
            for key, value in self._core.state_dict().items()
            if key.rpartition(".")[0] not in saved
        }
        named |= {key: torch.tensor(state_dict["param_groups"][0]["boat"][key]) for key in _COUNTS}
        named |= {
            f"{name}.{entry}": value for name in saved for entry, value in saved[name].items()
        }
        self._core.load_state_dict(named)

    def __getstate__(self) -> dict[str, Any]:
        kept = {
            key: value
            for key, value in vars(self).items()
            if key in ("defaults", "param_groups", "_names", "_owners", "_coding")
        }
        return kept | {"saved": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = state.pop("saved", None)
        super().__setstate__(state)
        if saved is not None:  # PyTorch's load_state_dict calls this too.
            self._build()
            self._load(saved)


class Optimizer(FusedOptimizer):
    """Trains a whole model: Bop for its bits, Adam and a clip for their temperatures, and AdamW
    for everything else. Temperatures follow the group of their bits.

    Args:
        params: A model, or parameters or groups as for any PyTorch optimizer.
        lr: For continuous parameters. Schedulers change this one.
        rate: Bop's weight of a new gradient in its average.
        threshold: A bit flips when that average passes it.
        flip_ratio: If above 0, sets each tensor's threshold from its first gradients, to flip
            about this share of bits in a step. Try 1e-3, with that rate too.
        bias_correction: Lets bits flip from the first step.
        temperature_lr: Zero keeps the temperatures as they are.
        latent_lr: For the real numbers behind the bits under the baselines' methods.
    """

    def __init__(
        self,
        params: nn.Module | ParamsT,
        lr: float = 1e-3,
        *,
        rate: float = 1e-5,
        threshold: float = 1e-6,
        flip_ratio: float = 0,
        bias_correction: bool = False,
        temperature_lr: float = 1e-3,
        latent_lr: float = 1e-3,
        weight_decay: float = 0,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        require_bits: bool = True,
    ) -> None:
        defaults = {
            "lr": lr,
            "rate": rate,
            "threshold": threshold,
            "flip_ratio": flip_ratio,
            "bias_correction": bias_correction,
            "temperature_lr": temperature_lr,
            "latent_lr": latent_lr,
            "weight_decay": weight_decay,
            "betas": betas,
            "eps": eps,
        }
        names: dict[Tensor, str] = {}
        if isinstance(params, nn.Module):
            names = {tensor: name for name, tensor in params.named_parameters()}
            params = list(names)
        super().__init__(params, defaults, names)
        if require_bits and not self._owners:
            raise ValueError("boat.Optimizer: no parameter belongs to a boat.BinaryParameter")

    def _add(self, mirror: _native.Mirror, tensor: Tensor, name: str) -> dict[Tensor, str]:
        owner = self._owners.get(tensor)
        if owner is None or (tensor is not owner.weight and tensor is not owner.temperature):
            mirror.add_tensor(name, tensor, True)
            return {tensor: name}
        if tensor is owner.temperature and (
            owner.weight in self._owners or owner.weight.requires_grad
        ):
            return {}
        path = name.removesuffix(".weight")
        temperature = owner.temperature if owner.temperature in self._owners else None
        mirror.add_bits(
            path, _native.Bits.sharing(owner.weight, temperature, owner.method, owner.coding)
        )
        added: dict[Tensor, str] = {owner.weight: f"{path}.weight"}
        return added if temperature is None else added | {temperature: f"{path}.temperature"}


class Bop(FusedOptimizer):
    """Bop with threshold, on bits alone: plain tensors, or the `weight` of a `BinaryParameter`.

    Args:
        lr: The weight of a new gradient in the average, which `Optimizer` calls `rate`.
        coding: The two values that plain tensors hold.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-5,
        *,
        threshold: float = 1e-6,
        flip_ratio: float = 0,
        bias_correction: bool = False,
        coding: Coding = Coding.ZERO_ONE,
    ) -> None:
        self._coding = Coding(coding)
        defaults = {
            "lr": lr,
            "threshold": threshold,
            "flip_ratio": flip_ratio,
            "bias_correction": bias_correction,
        }
        super().__init__(params, defaults, {})

    def _options(self, group: dict[str, Any]) -> dict[str, Any]:
        return group | {"rate": group["lr"]}

    def _add(self, mirror: _native.Mirror, tensor: Tensor, name: str) -> dict[Tensor, str]:
        owner = self._owners.get(tensor)
        if not tensor.is_floating_point() or (owner is not None and tensor is not owner.weight):
            raise ValueError(
                f"boat.Bop: '{name}' must hold bits as floating-point numbers. For a whole model, "
                "use boat.Optimizer."
            )
        path = name.removesuffix(".weight")
        coding = self._coding if owner is None else owner.coding
        mirror.add_bits(path, _native.Bits.sharing(tensor, None, Method.BOAT, coding))
        return {tensor: f"{path}.weight"}
