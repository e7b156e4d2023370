"""The C++ classes. Their meaning is in the C++ reference, under the same names."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

_Budget: TypeAlias = tuple[int, int] | None
_Path: TypeAlias = str | PathLike[str]
_Literals: TypeAlias = Sequence[CnfLiteral]
_Schedule: TypeAlias = Callable[[int], float]
_State: TypeAlias = dict[str, Tensor]

class Literal:
    atom: int
    negated: bool

class Rule:
    label: int
    conditions: list[Literal]

class Explanation:
    label: int
    rule: int | None
    failed: list[Literal]

class Undecided(RuntimeError):
    """A search has reached its limit. The answer is unknown, and nothing is proved."""

class Counterexample:
    """An input on which the rules' answer breaks a formula."""

    input: Tensor  # Zeros and ones, [atoms].
    label: int  # The answer, as an index into the rules' classes.
    clause: int
    description: str

class RuleSet:
    """A classifier made of rules over named Boolean atoms, parsed from the text of a rule file."""

    atoms: list[str]
    classes: list[str]
    rules: list[Rule]
    conditions: int
    def __init__(self, text: str) -> None: ...
    @staticmethod
    def load(file: _Path) -> RuleSet:
        """Reads a rule file."""
    def save(self, file: _Path) -> None:
        """Writes a rule file."""
    def fires(self, inputs: Tensor) -> Tensor:
        """Returns which classes fire for inputs of [rows, atoms], as [rows, classes]."""
    def predict(self, inputs: Tensor) -> Tensor:
        """Returns each row's index into `classes`."""
    def explain(self, row: Tensor) -> Explanation:
        """Returns the rule that fired, or the nearest one and its failed conditions."""
    def simplify(self) -> RuleSet:
        """Returns the set without needless rules and conditions; no prediction changes."""
    def equivalent(self, other: RuleSet, *, seconds: float = 60) -> bool:
        """Returns whether two sets fire alike on every input, or raises `Undecided`."""
    def check(
        self, formula: Cnf, *, given: Cnf | None = None, seconds: float = 60
    ) -> Counterexample | None:
        """Returns None if the answer is proved to obey the formula on every input.

        Variables match atoms and classes by name. Inputs that break `given` are left out. Past
        `seconds` it raises `Undecided`.
        """
    def enforce(
        self,
        formula: Cnf,
        inputs: Tensor,
        labels: Tensor,
        *,
        given: Cnf | None = None,
        max_conditions: int | None = None,
        seconds: float = 60,
    ) -> RuleSet:
        """Returns rules that are proved to obey the formula, with few errors on the data."""
    def refine(
        self,
        inputs: Tensor,
        labels: Tensor,
        *,
        max_conditions: int | None = None,
        cost: float = 1,
        seed: int = 1,
    ) -> RuleSet:
        """Returns rules improved by a search on the data. A higher `cost` gives shorter ones."""

class CnfLiteral:
    """A variable of a `Cnf`, or its negation, which `~` gives."""

    index: int
    negated: bool
    def __invert__(self) -> CnfLiteral: ...

class Cnf:
    """A formula in conjunctive normal form: an AND of clauses, each an OR of literals."""

    atoms: int
    guards: int
    clauses: int
    @staticmethod
    def read_dimacs(file: _Path) -> Cnf:
        """Reads a DIMACS file."""
    def write_dimacs(self, file: _Path) -> None:
        """Writes a DIMACS file, with the names in comments."""
    def add_atom(self, name: str = "") -> CnfLiteral:
        """Adds a variable that is the next column of the network's output."""
    def add_atoms(self, name: str, count: int) -> list[CnfLiteral]:
        """Adds the atoms `name(0)` to `name(count - 1)`."""
    def add_guard(self, name: str) -> CnfLiteral:
        """Adds a variable that is true only for the samples that name it, such as a label."""
    def add_conjunction(self, factors: _Literals) -> CnfLiteral:
        """Adds the AND of some atoms or negated atoms."""
    def add_clause(self, literals: _Literals, name: str = "") -> None:
        """Requires at least one of `literals`."""
    def add_implication(
        self, conditions: _Literals, consequences: _Literals, name: str = ""
    ) -> None:
        """Requires at least one of `consequences` whenever all of `conditions` hold."""
    def add_at_most_one(
        self, literals: _Literals, name: str = "", conditions: _Literals = ()
    ) -> None:
        """Forbids each pair of `literals` whenever all of `conditions` hold."""
    def add_exactly_one(
        self, literals: _Literals, name: str = "", conditions: _Literals = ()
    ) -> None:
        """Requires exactly one of `literals` whenever all of `conditions` hold."""
    def describe(self, clause: int) -> str:
        """Returns a clause's name and first literals."""
    def __getitem__(self, name: str) -> CnfLiteral: ...

class TableCounterexample:
    """A row on which a table's rules break a requirement."""

    row: dict[str, float | str | None]  # The columns that the rules or the requirements use.
    prediction: str
    rule: int | None  # The index of the rule that decides, or None for the default.
    requirement: str

class TableRules:
    target: str
    classes: list[str]
    conditions: int
    used_columns: dict[str, bool]  # Whether each holds numbers.
    def __init__(self, text: str) -> None: ...
    @staticmethod
    def load(file: _Path) -> TableRules: ...
    def save(self, file: _Path) -> None: ...
    def to_sql(self, table: str = "data", dialect: str = "portable") -> str: ...
    def to_c(self, name: str = "rules") -> str: ...
    def to_json(self) -> str: ...
    def check(self, requirements: _Path, *, seconds: float = 60) -> TableCounterexample | None:
        """Returns None if the rules are proved to obey requirements: their text, or a `Path`."""

def diagnose_rules(rules: RuleSet, concepts: Tensor, labels: Tensor) -> list[str]:
    """Says in words which rules are always true, and which classes have only dead rules."""

def diagnose_concepts(names: Sequence[str], concepts: Tensor) -> list[str]:
    """Says in words which concepts are constant."""

# The rest is for the package itself.

class Bits:
    weight: Tensor
    temperature: Tensor | None
    inertia: float
    def __init__(
        self, bits: Tensor, temperature: float | None, coding: int, budget: _Budget, /
    ) -> None: ...
    @staticmethod
    def sharing(
        weight: Tensor, temperature: Tensor | None, method: int, coding: int, budget: _Budget, /
    ) -> Bits: ...
    def is_averaged(self) -> bool: ...
    def set_bits(self, values: Tensor, mask: Tensor | None, /) -> None: ...
    def set_firmness(self, firmness: Tensor, /) -> None: ...
    def set_method(self, method: int, /) -> None: ...
    def check_state(self, context: str, weight: Tensor, temperature: Tensor | None, /) -> None: ...

class PackedWeights:
    words: Tensor
    def __init__(self, words: Tensor, shape: Sequence[int], groups: int, coding: int) -> None: ...
    @staticmethod
    def of(weight: Tensor, method: int, coding: int, groups: int) -> PackedWeights: ...
    def unpack(self) -> Tensor: ...

class Step:
    @staticmethod
    def identity() -> Step: ...
    @staticmethod
    def sign() -> Step: ...
    @staticmethod
    def flatten() -> Step: ...
    @staticmethod
    def clamp(low: float, high: float) -> Step: ...
    @staticmethod
    def batch_norm(
        mean: Tensor, variance: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
    ) -> Step: ...
    @staticmethod
    def max_pool(size: Sequence[int], sliding: Sequence[int], ceil_mode: bool) -> Step: ...
    @staticmethod
    def float_conv(
        weight: Tensor, bias: Tensor | None, sliding: Sequence[int], groups: int
    ) -> Step: ...

class OnnxNode:
    type: str
    integers: dict[str, list[int]]
    padding_value: float
    weights: Tensor
    table: Tensor

class Chain:
    length: int
    takes_addend: bool
    def __init__(self, steps: Sequence[Step]) -> None: ...
    def forward(
        self, input: Tensor, addend: Tensor | None, channels_last: bool
    ) -> Tensor | None: ...
    def describe(self) -> dict[int, str]: ...
    def shapes(self, input: Sequence[int]) -> list[list[int]] | None: ...
    def onnx_nodes(self) -> list[OnnxNode]: ...

class PackedLayer:
    def __init__(
        self,
        weights: PackedWeights,
        gain: Tensor | None,
        bias: Tensor | None,
        sliding: Sequence[int],
        padding_mode: int,
        padding_value: float,
        planes: int,
    ) -> None: ...
    def forward(self, input: Tensor) -> Tensor: ...
    def step(self) -> Step | None: ...
    def describe(self) -> str: ...
    def chain(self) -> Chain: ...

def check_planes(planes: int) -> None: ...
def find_skipped(paths: Sequence[str], patterns: Sequence[str]) -> list[bool]: ...
def fit_planes(name: str, weights: Tensor, planes: int) -> tuple[Tensor, Tensor, float]: ...
def binarize_report(
    planes: int,
    converted: Sequence[tuple[str, float]],
    left: Sequence[tuple[str, str]],
    bytes_before: int,
    bytes_after: int,
) -> str: ...
def write_file(file: _Path, content: bytes) -> None: ...

class Mirror:
    def add_packed(self, path: str, weights: PackedWeights) -> None: ...
    def add_module(self, path: str, /) -> None: ...
    def add_bits(self, path: str, bits: Bits, /) -> None: ...
    def add_tensor(self, path: str, tensor: Tensor, is_parameter: bool, /) -> None: ...
    def save_archive(self, file: _Path, /) -> None: ...
    def load_archive(self, file: _Path, /) -> None: ...
    def save_packed(self, file: _Path, /) -> None: ...
    def load_packed(self, file: _Path, /) -> None: ...

class Optimizer:
    def __init__(
        self, model: Mirror, groups: list[list[Tensor]], options: list[dict[str, Any]], /
    ) -> None: ...
    def set_options(self, options: list[dict[str, Any]], /) -> None: ...
    def set_flip_rule(
        self,
        group: int,
        make_state: Callable[[Tensor], _State] | None,
        step: Callable[..., tuple[Tensor, _State]] | None,
        /,
    ) -> None: ...
    def set_sharding(
        self, shards: list[tuple[Tensor, Sequence[int], int]], sum: Callable[[Tensor], None], /
    ) -> None: ...
    def set_schedules(self, /, *schedules: _Schedule | None) -> None: ...
    def step(self) -> None: ...
    def synchronize(self) -> None: ...
    def check_no_graph(self, call: str, /) -> None: ...
    def forget(self, parameter: Tensor, mask: Tensor, /) -> None: ...
    def freeze(self, bits: Tensor, mask: Tensor, /) -> None: ...
    def statistics(self) -> tuple[Any, ...]: ...
    def state_dict(self) -> dict[str, Tensor]: ...
    def load_state_dict(self, state: dict[str, Tensor], /) -> None: ...

class Dnf:
    temperature: float
    literals: Tensor
    selection: Tensor
    inertias: tuple[float, float]
    def __init__(self, *options: float | None) -> None: ...
    @staticmethod
    def sharing(literals: Bits, selection: Bits, /, *temperatures: float) -> Dnf: ...
    def extract_rules(self, atoms: Sequence[str], classes: Sequence[str], /) -> RuleSet: ...
    def load_rules(self, rules: RuleSet, /) -> None: ...
    def revive(
        self,
        optimizer: Optimizer,
        concepts: Tensor,
        targets: Tensor,
        tolerance: float,
        rules: int,
        /,
    ) -> int: ...

EARLY_PART: float

class CnfLoss:
    cnf: Cnf
    bound: float
    def __init__(
        self, cnf: Cnf, choices: int, bound: float | None, form: int, early_bound: float, /
    ) -> None: ...
    def decode(
        self,
        logits: Tensor,
        facts: Tensor | None,
        guards: Tensor | None,
        calls: int,
        seconds: float,
        /,
    ) -> tuple[Tensor, Tensor]: ...
    @property
    def formula_number(self) -> int: ...
    def count_violations(self, probabilities: Tensor, /, *evidence: Tensor | None) -> Tensor: ...
    def violations(
        self, probabilities: Tensor, /, *evidence: Tensor | None
    ) -> list[tuple[int, int, str, bool]]: ...

class CellOptions:
    def __init__(self, decimal_mark: str | None, date_order: str | None, /) -> None: ...

class Table:
    def add_numbers(self, name: str, values: NDArray[Any], /) -> None: ...
    def add_inferred(
        self,
        name: str,
        texts: list[str],
        codes: NDArray[Any],
        options: CellOptions,
        type: str | None,
        exact: bool,
        /,
    ) -> list[str]: ...
    def add_scored(
        self,
        name: str,
        texts: list[str],
        codes: NDArray[Any],
        options: CellOptions,
        rules: TableRules,
        /,
    ) -> list[str]: ...
    def fit(
        self,
        target: str,
        max_conditions: int | None,
        cost: float,
        effort: float,
        class_weights: dict[str, float],
        balanced: bool,
        start: TableRules | None,
        seed: int,
        require: _Path | None,
        /,
    ) -> tuple[TableRules, TableRules]: ...
    def decide(self, rules: TableRules, /) -> NDArray[np.int64]: ...

def linear_schedule(steps: int, last: float, /) -> _Schedule: ...
def cosine_schedule(steps: int, last: float, /) -> _Schedule: ...
def exponential_schedule(steps: int, last: float, /) -> _Schedule: ...
def staircase_schedule(steps: int, factor: float, /) -> _Schedule: ...
def diagnose_flips(earlier: object, now: object, /) -> str | None: ...
def pack_mask(mask: Tensor, /) -> bytes: ...
def unpack_mask(packed: bytes, shape: Sequence[int], /) -> Tensor: ...
def is_missing(cell: str, /) -> bool: ...
def used_types(rules: TableRules, /) -> dict[str, tuple[str, bool]]: ...
def match_classes(rules: TableRules, labels: list[str], /) -> list[int]: ...
def probabilities(rules: TableRules, weights: list[float], /) -> list[tuple[list[float], bool]]: ...

class ZooLayer:
    def constructor(self) -> tuple[str, tuple[Any, ...]] | None: ...
    def layers(self) -> list[ZooLayer]: ...
    def name(self) -> str: ...
    def parameters(self) -> dict[str, Tensor]: ...
    def buffers(self) -> dict[str, Tensor]: ...
    def forward(self, input: Tensor, is_training: bool) -> Tensor: ...

class ZooModel:
    rules: RuleSet
    def __init__(self, description: str) -> None: ...
    @staticmethod
    def load(name_or_folder: _Path) -> ZooModel: ...
    def description(self) -> str: ...
    def training(self) -> str: ...
    def metrics(self) -> str: ...
    def networks(self) -> dict[str, ZooLayer]: ...
    def state_dict(self) -> dict[str, Tensor]: ...
    def save(
        self, folder: _Path, state: dict[str, Tensor], rules: RuleSet, training: str
    ) -> None: ...

class ReadyModel:
    name: str
    folder: Path
    command: str
    test_accuracy: float
    credit: str

def ready_models() -> list[ReadyModel]: ...
def rule_text(rules: RuleSet, index: int) -> str: ...
def with_policy_of(rules: RuleSet, other: RuleSet) -> RuleSet: ...
