"""Trained models of the zoo, as PyTorch modules. See docs/python.md."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from boat import _native
from boat._dnf import Dnf, SemHash
from boat._packed_copy import PackedCopy
from boat._parameter import Method, set_method
from boat._zoo_layers import mirror, untrained

__all__ = ["Explanation", "Model", "ReadyModel", "load", "ready_models"]

_VALUES_IN_A_BATCH = 1 << 17
_Corrections = Mapping[str, bool | int | Tensor] | None


class ReadyModel(NamedTuple):
    """A trained model that comes with the package, with the command that made it, its score, and
    whose data it was trained on."""

    name: str
    folder: Path
    command: str
    test_accuracy: float
    credit: str


class Explanation(NamedTuple):
    """Why an input gets its class."""

    label: int
    """An index into the model's `classes`."""
    name: str
    """That class."""
    rule: str | None
    """The rule that fired, or else the nearest. None if the class is the default."""
    failed: list[str]
    """The concepts on which the nearest rule fails. It is empty if the rule fired."""
    concepts: dict[str, int]
    """The value of each concept."""


def ready_models() -> list[ReadyModel]:
    """Lists the models that `load` knows by name."""
    return [
        ReadyModel(it.name, it.folder, it.command, it.test_accuracy, it.credit)
        for it in _native.ready_models()
    ]


def load(name_or_folder: str | PathLike[str]) -> "Model":
    """Loads a ready model, or a folder that `boat zoo train` wrote, in evaluation mode.

    It needs no network, and runs no code from the folder.
    """
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        return Model(_native.ZooModel.load(name_or_folder))


class Model(nn.Module):
    """A trained model of the zoo, from `load`: an encoder, its concepts, and a head.

    Calling it is differentiable, and gives how far each class fires, or a baseline's logits.
    `predict`, `concepts`, `logits` and `explain` always evaluate, and take batches of any size.
    Images are floats in [0, 1], [batch, channels, height, width].
    """

    encoder: nn.Module
    """From inputs to the concepts' logits. An identity if the inputs are the concepts."""
    semhash: nn.Module
    """From logits to what the head sees."""
    head: nn.Module
    """A `boat.Dnf`, or a baseline's layers. An identity if the encoder gives the classes."""
    relevance: nn.Module | None
    """SENN's second network, which gives the weights of the concepts for each input."""
    input_shape: tuple[int, ...]
    """Of one input, without the batch."""
    metrics: dict[str, Any]
    """The scores that the model had when it was stored."""
    run: dict[str, Any]
    """How it was trained: benchmark, recipe, seed and settings."""

    def __init__(self, stored: _native.ZooModel) -> None:
        super().__init__()
        self._description = stored.description()
        self._shape = shape = json.loads(self._description)["architecture"]
        self.input_shape = tuple(shape["input_shape"])
        self.metrics = json.loads(stored.metrics())
        self.run = json.loads(stored.training())

        networks: dict[str, Any] = {
            name: mirror(network, self._description, (name,))
            for name, network in stored.networks().items()
        }
        self.encoder = networks.get("encoder", nn.Identity())
        self.relevance = networks.get("relevance")
        self.semhash = nn.Identity()
        if self._has_concepts() and "encoder" in networks:
            if shape["binarize"]:
                self.semhash = SemHash()
            elif shape["annotated"]:
                self.semhash = nn.Sigmoid()
        if shape["head"] == "dnf":
            self.head = Dnf(shape["concepts"], shape["outputs"], shape["rules"])
        else:
            self.head = (
                networks["head"].layers if shape["head"] in ("linear", "mlp") else nn.Identity()
            )

        if shape["method"] != "boat":
            set_method(self, Method[shape["method"].upper()])
        state = stored.state_dict()
        self.load_state_dict({name: state[self._stored_name(name)] for name in self.state_dict()})
        self.encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.eval()
        self._rules = stored.rules
        self._bits_of_rules = self._head_bits()
        self._packed = PackedCopy()

    @property
    def classes(self) -> list[str]:
        """The names that `predict` indexes."""
        return self._current_rules().classes if self._shape["outputs"] > 0 else []

    @property
    def concept_names(self) -> list[str]:
        """The names of the columns of `concepts`."""
        return self._current_rules().atoms if self._has_concepts() else []

    @property
    def rules(self) -> _native.RuleSet | None:
        """The rules that make the predictions; None for a baseline. You may assign others.

        Once the head's bits have changed, as in training, they are extracted from it again.
        """
        return self._current_rules() if isinstance(self.head, Dnf) else None

    @rules.setter
    def rules(self, rules: _native.RuleSet) -> None:
        if not isinstance(self.head, Dnf) or len(rules.atoms) != self.head.concepts:
            raise ValueError("boat.zoo: rules need a DNF head, and one atom for each concept")
        old = self.concept_names
        if any(name in old and name != was for name, was in zip(rules.atoms, old, strict=True)):
            raise ValueError(f"boat.zoo: atoms may be renamed, but must keep the order of {old}")
        self._rules, self._bits_of_rules = rules, self._head_bits()

    def forward(self, inputs: Tensor) -> Tensor:
        return self._classify(self.semhash(self.encoder(inputs)), inputs)

    def logits(self, inputs: Tensor) -> Tensor:
        """Returns the encoder's outputs. On the CPU, binary layers run on the packed kernels."""
        inputs = self._checked(inputs)
        rows = 1 + _VALUES_IN_A_BATCH // max(math.prod(self.input_shape), 512)
        with self._evaluating():
            encoder = self._packed.of(self.encoder)
            return torch.cat([encoder(self._moved(it)) for it in inputs.split(rows)])

    def concepts(self, inputs: Tensor, corrections: _Corrections = None) -> Tensor:
        """Returns what the head sees, [batch, concepts]: under rules, zeros and ones.

        Args:
            corrections: By a concept's name, the 0 or 1 that overrides what the encoder saw. A
                tensor gives one for each input.
        """
        if not self._has_concepts():
            raise ValueError("boat.zoo: this model has no concepts; `logits` gives its outputs")
        with self._evaluating():
            concepts: Tensor = self.semhash(self.logits(inputs))
        for name, given in (corrections or {}).items():
            if not (self._shape["binarize"] or self._shape["annotated"]):
                raise ValueError("boat.zoo: this model's concepts are not zeros and ones")
            if name not in self.concept_names:
                raise ValueError(f"boat.zoo: {name!r} is none of the concepts {self.concept_names}")
            value = torch.as_tensor(given).to(concepts)
            if value.shape not in ((), concepts.shape[:1]) or ((value != 0) & (value != 1)).any():
                raise ValueError(f"boat.zoo: {name!r} takes 0 or 1, or one of them for each input")
            concepts[:, self.concept_names.index(name)] = value
        return concepts

    def predict(self, inputs: Tensor, corrections: _Corrections = None) -> Tensor:
        """Returns each input's index into `classes`, as int64; see `concepts` for corrections."""
        if self._shape["outputs"] == 0:
            raise ValueError("boat.zoo: this model's outputs are not classes: call `logits`")
        if not (self._has_concepts() or corrections):
            return self.logits(inputs).argmax(1)
        concepts = self.concepts(inputs, corrections)
        rules = self._current_rules()
        if isinstance(self.head, Dnf):
            return rules.predict(concepts)
        with self._evaluating():
            parts = zip(concepts.split(256), torch.as_tensor(inputs).split(256), strict=True)
            outputs = [self._classify(it, self._moved(rows)) for it, rows in parts]
        return torch.cat(outputs).argmax(1)

    def explain(self, inputs: Tensor, corrections: _Corrections = None) -> list[Explanation]:
        """Returns for each input the rule behind its class, and its concepts."""
        if (rules := self.rules) is None:
            raise ValueError("boat.zoo: this model has no rules to explain it")
        atoms, classes = rules.atoms, rules.classes
        explanations = []
        for row in self.concepts(inputs, corrections).cpu():
            why = rules.explain(row)
            text = None if why.rule is None else _native.rule_text(rules, why.rule)
            failed = [atoms[literal.atom] for literal in why.failed]
            values = dict(zip(atoms, row.int().tolist(), strict=True))
            explanations.append(Explanation(why.label, classes[why.label], text, failed, values))
        return explanations

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes a new model folder, for `load`, the `boat` command and C++. It has no metrics.

        The weights, the rules and the size of a DNF head may have changed, but no other layer.
        """
        if Path(folder).exists() and any(Path(folder).iterdir()):
            raise ValueError(f"boat.zoo: {folder} is not empty. Choose another folder.")
        state = {self._stored_name(name): it for name, it in self.state_dict().items()}
        rules = self._current_rules()
        description = json.loads(self._description)
        if isinstance(self.head, Dnf):
            description["architecture"].update(outputs=self.head.classes, rules=self.head.rules)
        untrained(json.dumps(description)).save(folder, state, rules, json.dumps(self.run))

    def _has_concepts(self) -> bool:
        return self._shape["head"] not in ("blackbox", "none")

    def _takes_boards(self) -> bool:
        return self._shape["encoder"] in ("symmetric", "relational")

    def _stored_name(self, name: str) -> str:
        """Returns what a model folder calls one of this module's tensors."""
        if self._shape["head"] == "none":
            return name.removeprefix("encoder.")
        is_dnf = self._shape["head"] == "dnf" and name.startswith("head.")
        return name.replace("head.", "dnf.", 1) if is_dnf else name

    def _classify(self, concepts: Tensor, inputs: Tensor) -> Tensor:
        if self.relevance is not None:
            weights: Tensor = self.relevance(inputs).tanh().unflatten(1, (concepts.shape[1], -1))
            return (concepts.unsqueeze(2) * weights).sum(1)
        if self._shape["encoder"] == "none" and not isinstance(self.head, Dnf):
            concepts = torch.cat([concepts, 1 - concepts], 1)
        outputs: Tensor = self.head(concepts)
        return outputs

    def _head_bits(self) -> list[Tensor]:
        if not isinstance(self.head, Dnf):
            return []
        return [self.head.literals.bits().cpu(), self.head.selection.bits().cpu()]

    def _current_rules(self) -> _native.RuleSet:
        """Returns the rules or, for a model without any, a set that holds only the names."""
        if isinstance(self.head, Dnf) != (self._shape["head"] == "dnf"):
            raise ValueError(
                "boat.zoo: the head was replaced by one of another kind. For that, put `encoder` "
                "in a model of your own."
            )
        bits = self._head_bits()
        if isinstance(self.head, Dnf) and not all(map(torch.equal, bits, self._bits_of_rules)):
            old = self._rules
            same_classes = len(old.classes) == max(self.head.classes, 2)
            new = self.head.extract_rules(
                old.atoms if len(old.atoms) == self.head.concepts else (),
                old.classes if same_classes else (),
            ).simplify()
            keeps_policy = same_classes and self.head.classes > 1
            self._rules = _native.with_policy_of(new, old) if keeps_policy else new
            self._bits_of_rules = bits
        return self._rules

    def _checked(self, given: Tensor) -> Tensor:
        inputs = torch.as_tensor(given)
        if inputs.shape[1:] != self.input_shape:
            sides = ", ".join(map(str, self.input_shape))
            raise ValueError(
                f"boat.zoo: the model takes inputs of shape [batch, {sides}], "
                f"got {list(inputs.shape)}"
            )
        if inputs.dim() == 4 and inputs.numel() > 0:
            low, high = inputs.detach().aminmax()
            # The margins allow for a resizing's overshoot, not for bytes or standardised pixels.
            if not (inputs.is_floating_point() and low >= -0.5 and high <= 1.5):
                raise ValueError(
                    f"boat.zoo: images must be floats in [0, 1], got {inputs.dtype} from "
                    f"{low:.3g} to {high:.3g}"
                )
        elif self._takes_boards() and not torch.isin(inputs.cpu(), torch.arange(10)).all():
            raise ValueError("boat.zoo: a board's cells must be digits, with 0 for a blank")
        elif not inputs.isfinite().all():
            raise ValueError("boat.zoo: the inputs hold NaN or an infinity")
        return inputs

    def _moved(self, inputs: Tensor) -> Tensor:
        """Gives a batch the model's device and, unless it holds Sudoku boards, its type."""
        weight = next(self.parameters())
        return inputs.to(weight.device, torch.int64 if self._takes_boards() else weight.dtype)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        in_training = [it for it in self.modules() if it.training]
        for module in in_training:
            module.training = False
        try:
            with torch.no_grad():
                yield
        finally:
            for module in in_training:
                module.training = True
