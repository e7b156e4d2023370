"""The constraint loss."""

from enum import IntEnum
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from boat import _native
from boat._ops import ops
from boat._progress import as_progress


class CnfForm(IntEnum):
    """How a sample's clauses are weighed; docs/constraints.md has the formulas."""

    PER_SAMPLE = 0
    PUBLISHED = 1


class Violation(NamedTuple):
    """A clause that a sample breaks."""

    sample: int
    clause: int
    description: str
    contradiction: bool  # The evidence alone breaks it, so no output can mend it.


def _widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


class CnfLoss(nn.Module):
    """The constraint loss CL-STE: teaches a network to give outputs that obey a formula.

    Its methods take what is known of each sample as signed integers: `facts`, [batch, atoms], is 1
    for true, -1 for false and 0 for unknown; `guards`, [batch] or [batch, any], has the index of
    each guard that holds, padded with -1.

    Args:
        cnf: The formula, which is copied.
        choices: The atoms come in groups of this many, with a softmax over each; at 1, a sigmoid.
        bound: The weight of the logits' mean square. By default it suits the formula.
        early_bound: Further bounds, which fade over the first tenth of training. They keep a
            network from settling on a wrong reading, and need the `progress` of `forward`.
    """

    def __init__(
        self,
        cnf: _native.Cnf,
        choices: int = 1,
        *,
        bound: float | None = None,
        form: CnfForm = CnfForm.PER_SAMPLE,
        early_bound: float = 10,
    ) -> None:
        super().__init__()
        self._atoms = cnf.atoms
        self._choices = choices
        self._form = CnfForm(form)
        self.early_bound = early_bound
        self._prepare(cnf, bound)
        self.bound = self._native.bound

    def _prepare(self, cnf: _native.Cnf, bound: float | None) -> None:
        self._native = _native.CnfLoss(cnf, self._choices, bound, self._form, self.early_bound)
        self._formula = self._native.formula_number

    def _by_atom(self, name: str, tensor: Tensor) -> Tensor:
        if tensor.dim() < 2 or tensor.shape[1:].numel() != self._atoms:
            raise ValueError(
                f"boat.CnfLoss: {name} must be [batch, {self._atoms}], with a column for each "
                f"atom, got {list(tensor.shape)}"
            )
        return tensor.flatten(1)

    def probabilities(self, logits: Tensor) -> Tensor:
        """Returns the probabilities that `forward` uses, [batch, atoms]."""
        flat = _widened(self._by_atom("logits", logits))
        if self._choices == 1:
            return flat.sigmoid()
        grouped: Tensor = flat.unflatten(1, (self._atoms // self._choices, self._choices))
        return grouped.softmax(2).flatten(1)

    def forward(
        self,
        logits: Tensor,
        facts: Tensor | None = None,
        guards: Tensor | None = None,
        *,
        progress: float | Tensor | None = None,
    ) -> Tensor:
        """Returns the batch's mean loss plus the bound, from logits, [batch, atoms].

        Args:
            progress: The share of training done, in [0, 1], for `early_bound`.
        """
        losses = self.per_sample(self.probabilities(logits), facts, guards)
        if losses.numel() == 0:  # A batch may have no unlabelled samples.
            return losses.sum()
        squares = _widened(logits).square().mean()
        if progress is not None:
            early = (1 - as_progress(progress, squares.device) / _native.EARLY_PART).clamp(0, 1)
            squares = squares * (1 + self.early_bound * early).to(squares.dtype)
        return losses.mean().add(squares, alpha=self.bound)

    def decode(
        self,
        logits: Tensor,
        facts: Tensor | None = None,
        guards: Tensor | None = None,
        *,
        calls: int = 1000,
        seconds: float = 60,
    ) -> Tensor:
        """Returns zeros and ones, [batch, atoms], that satisfy the formula and the evidence.

        They are the network's own where those are valid. Otherwise a solver looks for the likeliest
        valid ones, and `decode_in_full` tells whether it proved them so. Of each group of `choices`
        atoms, exactly one is true.

        Args:
            calls: For each sample, the most calls of the solver after it has a first assignment.
            seconds: The limit for each sample. With no assignment by then, it raises `Undecided`.
        """
        return self.decode_in_full(logits, facts, guards, calls=calls, seconds=seconds)[0]

    def decode_in_full(
        self,
        logits: Tensor,
        facts: Tensor | None = None,
        guards: Tensor | None = None,
        *,
        calls: int = 1000,
        seconds: float = 60,
    ) -> tuple[Tensor, Tensor]:
        """Returns what `decode` does, and for each sample whether none is likelier, [batch]."""
        return self._native.decode(logits, facts, guards, calls, seconds)

    def per_sample(
        self, probabilities: Tensor, facts: Tensor | None = None, guards: Tensor | None = None
    ) -> Tensor:
        """Returns each sample's loss, [batch], without the bound."""
        flat = self._by_atom("probabilities", probabilities)
        losses: Tensor = ops.cnf_loss(flat, facts, guards, self._formula)[0]
        return losses.to(torch.promote_types(flat.dtype, torch.float32))

    def count_violations(
        self, probabilities: Tensor, facts: Tensor | None = None, guards: Tensor | None = None
    ) -> Tensor:
        """Returns how many clauses each sample breaks, [batch]. This tracks progress."""
        return self._native.count_violations(probabilities, facts, guards)

    def violations(
        self, probabilities: Tensor, facts: Tensor | None = None, guards: Tensor | None = None
    ) -> list[Violation]:
        """Lists those clauses, by sample and then by clause."""
        return [Violation(*it) for it in self._native.violations(probabilities, facts, guards)]

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return state | {"_native": self._native.cnf}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"early_bound": 10} | state)  # Release 0.3 stored none.
        self._prepare(state["_native"], self.bound)
