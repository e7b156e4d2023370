"""The two optimizers: one for a whole model, and Bop alone."""

from typing import Any

from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

from boat import _groups, _native
from boat._flip_rule import FlipRule
from boat._fused_optimizer import FusedOptimizer
from boat._parameter import Coding, Method
from boat._schedules import Schedule


class Optimizer(FusedOptimizer):
    """Trains a whole model: a flip rule for its bits, Adam and a clip for their temperatures, and
    AdamW for everything else. Temperatures follow the group of their bits.

    The default rule needs no tuning. Naming any of `rate`, `threshold`, `flip_ratio` and
    `bias_correction` chooses Bop instead.

    Args:
        params: A model, or parameters or groups as for any PyTorch optimizer.
        lr: For continuous parameters. Schedulers change this one, and unless Bop is in use, bits,
            temperatures and latents slow down with it.
        inertia: Multiplies the evidence that the default rule needs to flip a bit.
        rule: A flip rule of your own.
        rate: Bop's weight of a new gradient in its average, by default 1e-5.
        threshold: Bop flips a bit when that average passes it, by default 1e-6.
        flip_ratio: If above 0, Bop sets each tensor's threshold from its first gradients, to flip
            about this share of bits in a step. Try 1e-3, with that rate too.
        bias_correction: Lets Bop flip bits from the first step.
        temperature_lr: Zero keeps the temperatures as they are.
        latent_lr: For the real numbers behind the bits under the baselines' methods.
    """

    def __init__(
        self,
        params: nn.Module | ParamsT,
        lr: float = 1e-3,
        *,
        inertia: float = 1,
        rule: FlipRule | None = None,
        rate: float | None = None,
        threshold: float | None = None,
        flip_ratio: float | None = None,
        bias_correction: bool | None = None,
        temperature_lr: float = 1e-3,
        latent_lr: float = 1e-3,
        weight_decay: float = 0,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
        require_bits: bool = True,
    ) -> None:
        defaults = {
            "lr": lr,
            "inertia": inertia,
            "rule": rule,
            "rate": rate,
            "threshold": threshold,
            "flip_ratio": flip_ratio,
            "bias_correction": bias_correction,
            "temperature_lr": temperature_lr,
            "latent_lr": latent_lr,
            "weight_decay": weight_decay,
            "betas": betas,
            "eps": eps,
            "maximize": maximize,
        }
        _groups.complete_bop_options(defaults)
        names: dict[Tensor, str] = {}
        if isinstance(params, nn.Module):
            names = {tensor: name for name, tensor in params.named_parameters()}
            params = list(names)
        super().__init__(params, defaults, names)
        if require_bits and not self._owners:
            raise ValueError("boat.Optimizer: no parameter belongs to a boat.BinaryParameter")

    def set_schedules(
        self,
        lr: Schedule | None = None,
        rate: Schedule | None = None,
        threshold: Schedule | None = None,
    ) -> None:
        """Replaces the schedules, each of which maps the steps done to a factor in all groups. One
        for `rate` or `threshold` chooses Bop. A checkpoint holds the steps, but no schedule."""
        self._set_schedules(lr, rate, threshold)
        for group in (self.defaults, *self.param_groups):
            _groups.complete_bop_options(group, uses_bop=bool(rate or threshold))

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        super().add_param_group(param_group)
        _groups.complete_bop_options(self.param_groups[-1])

    def _options(self, group: dict[str, Any]) -> dict[str, Any]:
        return group | {"peak_lr": _groups.peak_lr(group)}

    def _add(self, mirror: _native.Mirror, tensor: Tensor, name: str) -> dict[Tensor, str]:
        owner = self._owners.get(tensor)
        if owner is None or (tensor is not owner.weight and tensor is not owner.temperature):
            mirror.add_tensor(name, self._local(tensor), True)
            return {tensor: name}
        if tensor is owner.temperature and (
            owner.weight in self._owners or owner.weight.requires_grad
        ):
            return {}
        path = name.removesuffix(".weight")
        temperature = owner.temperature if owner.temperature in self._owners else None
        bits = owner._sharing(
            self._local(owner.weight), None if temperature is None else self._local(temperature)
        )
        bits.inertia = owner.inertia
        mirror.add_bits(path, bits)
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
        maximize: bool = False,
    ) -> None:
        self._coding = Coding(coding)
        defaults = {
            "lr": lr,
            "threshold": threshold,
            "flip_ratio": flip_ratio,
            "bias_correction": bias_correction,
            "maximize": maximize,
        }
        super().__init__(params, defaults, {})

    def set_schedules(self, lr: Schedule | None = None, threshold: Schedule | None = None) -> None:
        """Replaces the schedules, each of which maps the steps done to a factor in all groups."""
        self._set_schedules(None, lr, threshold)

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
        if owner is not None and owner.ones is not None:
            bits = owner._sharing(self._local(tensor), None)
        else:
            coding = self._coding if owner is None else owner.coding
            bits = _native.Bits.sharing(self._local(tensor), None, Method.BOAT, coding, None)
        mirror.add_bits(path, bits)
        return {tensor: f"{path}.weight"}
