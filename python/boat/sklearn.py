"""The learner of `boat fit` as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from boat import _native

if not hasattr(_native, "TableRules"):
    raise ImportError("boat was built without its table learner, with BOAT_TABLES=OFF.")

from boat._columns import add_to_learn, add_to_score, text_of
from boat._native import TableRules

__all__ = ["RuleClassifier", "TableRules"]


def _names_of(labels: Any) -> list[str]:
    """Returns the names that distinct labels have in a rule file."""
    names = [text_of(label) for label in labels]
    if any(_native.is_missing(name) or name != name.strip() for name in names):
        return [f"'{name}'" for name in names]  # A table would read these as other labels.
    return names


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a few readable rules from numbers, Booleans, dates, categories and missing values.

    Args:
        max_conditions: A hard limit on the rules' size.
        cost: Above 1 for shorter rules, below for longer.
        effort: Multiplies the length of the search.
        class_weight: "balanced", or what an error on each class weighs.
        categorical: The names of columns of numbers that are to be read as categories.
        types: By a column's name: "number", "boolean", "date", "time" or "category", in place of
            the type that its cells show.
        exact: The names of columns of categories in which letter case and spelling matter. The
            labels are called by the name of y, or else "class".
        decimal_mark: "." or ",", for text such as "1,234" where the column does not show it.
        date_order: "dmy", "mdy" or "ymd", for text such as "01/02/2024" where the column does not
            show it.
        start: Rules to begin with. Their policy and their locked rules are kept.
        require: What the rules are proved to obey: lines such as "never if age < 18 then granted",
            or the `Path` of a file of them.
        random_state: As elsewhere in scikit-learn, but fixed by default.

    Attributes:
        rules_: The model, to print, save or export. Edited rules may be assigned to it.
        unrestricted_rules_: The same fit without `require`, to measure what that costs.
    """

    def __init__(
        self,
        max_conditions: int | None = None,
        *,
        cost: float = 1.0,
        effort: float = 1.0,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        categorical: Sequence[str] | None = None,
        types: Mapping[str, str] | None = None,
        exact: Sequence[str] | None = None,
        decimal_mark: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        start: TableRules | None = None,
        require: str | os.PathLike[str] | None = None,
        random_state: int | np.random.RandomState | None = 1,
    ) -> None:
        self.max_conditions = max_conditions
        self.cost = cost
        self.effort = effort
        self.class_weight = class_weight
        self.categorical = categorical
        self.types = types
        self.exact = exact
        self.decimal_mark = decimal_mark
        self.date_order = date_order
        self.start = start
        self.require = require
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        frame = self._frame(X, reset=True)
        if y is None:
            raise ValueError("RuleClassifier requires y to be passed, but the target y is None")
        labels = column_or_1d(y, warn=True)
        check_consistent_length(frame, labels)
        if pd.isna(labels).any():
            raise ValueError("Input y contains NaN. Leave out the rows without a label.")
        check_classification_targets(labels)
        distinct, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        target = (
            str(getattr(y, "name", None) or "class") if self.start is None else self.start.target
        )
        while target in frame:
            target += "_"
        table = self._training_table(frame, target, _names_of(distinct), codes)
        if not isinstance(self.max_conditions, int | np.integer | None):
            raise TypeError(f"max_conditions must be an integer, got {self.max_conditions!r}")
        seed = self.random_state
        if not isinstance(seed, int) or not 0 <= seed < 2**32:
            seed = int(check_random_state(seed).randint(2**31))
        self.rules_, self.unrestricted_rules_ = table.fit(
            target,
            self.max_conditions,
            self.cost,
            self.effort,
            self._weights(distinct),
            self.class_weight == "balanced",
            self.start,
            seed,
            self.require,
        )
        # Labels that the rules take for one class have its commonest spelling.
        matches = np.array(_native.match_classes(self.rules_, _names_of(distinct)))
        kept = sorted(np.argmax(counts * (matches == match)) for match in set(matches))
        self.classes_ = distinct[kept]
        self._class_rows = np.bincount(matches, counts)[matches[kept]]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        labels = self._decide(X)[0]
        answers: NDArray[Any] = self.classes_[self._places()]
        return answers.take(labels)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Returns each class's share of the training rows that the deciding rule covers.

        One more row is spread over all classes, and `class_weight` applies. The class that
        `predict` gives is always the likeliest.
        """
        rules = self._decide(X)[1]
        places = self._places()
        weights = (
            1 / self._class_rows[places]
            if self.class_weight == "balanced"
            else np.ones(len(places))
        )
        given = self._weights(self.classes_)
        for match, weight in zip(
            _native.match_classes(self.rules_, list(given)), given.values(), strict=True
        ):
            if match >= 0:
                weights[match] = weight
        shares, has_counts = zip(*_native.probabilities(self.rules_, list(weights)), strict=True)
        if not np.array(has_counts)[rules].all():
            warnings.warn(
                "an edit has left some rules without counts, so their classes only just lead",
                stacklevel=2,
            )
        table = np.zeros((len(shares), len(self.classes_)))
        table[:, places] = shares
        return table[rules]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the accuracy. A label counts in any spelling that the rules accept."""
        answers = self._decide(X)[0]
        distinct, codes = np.unique(column_or_1d(y), return_inverse=True)
        names = dict(zip(self.classes_, _names_of(self.classes_), strict=True))
        spelt = [names.get(label, text_of(label)) for label in distinct]
        labels = np.array(_native.match_classes(self.rules_, spelt))[codes]
        return float(accuracy_score(labels, answers, sample_weight=sample_weight))

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Returns the index of the rule that decides each row, or -1 for the default."""
        return self._decide(X)[1]

    def _training_table(
        self, frame: Any, target: str, labels: list[str], codes: Any
    ) -> _native.Table:
        kinds = dict.fromkeys(self.categorical or (), "category") | dict(self.types or {})
        exact = set(self.exact or ())
        if unknown := (kinds.keys() | exact) - {*frame, target}:
            raise ValueError(f"categorical, types or exact name columns that X lacks: {unknown}")
        for name, (kind, is_exact) in (
            _native.used_types(self.start) if self.start else {}
        ).items():
            kinds[name] = kind
            exact |= {name} if is_exact else set()
        table = _native.Table()
        options = _native.CellOptions(self.decimal_mark, self.date_order)
        notes = []
        for name, column in frame.items():
            notes += add_to_learn(table, name, column, options, kinds.get(name), name in exact)
        notes += [
            f"{note} Other scikit-learn tools tell all spellings apart, so give y one for each."
            for note in table.add_inferred(
                target, labels, codes, options, "category", target in exact
            )
        ]
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return table

    def _decide(self, X: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        check_is_fitted(self, "rules_")
        frame = self._frame(X, reset=False)
        table = _native.Table()
        table.add_numbers("", np.zeros(len(frame)))  # The rules may use no column.
        options = _native.CellOptions(self.decimal_mark, self.date_order)
        types = _native.used_types(self.rules_)
        for name in self.rules_.used_columns:
            if name not in frame:
                raise ValueError(f"the rules use the column '{name}', which X lacks")
            for note in add_to_score(table, name, frame[name], options, self.rules_, *types[name]):
                warnings.warn(note, stacklevel=3)
        labels, rules = table.decide(self.rules_)
        return labels, rules

    def _frame(self, X: Any, reset: bool) -> Any:
        is_frame = isinstance(X, pd.DataFrame) and X.size > 0
        X = validate_data(
            self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False
        )
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return pd.DataFrame(X).set_axis(getattr(self, "feature_names_in_", numbered), axis=1)

    def _places(self) -> list[int]:
        """Returns the index in `classes_` of each of the rules' classes."""
        matches = _native.match_classes(self.rules_, _names_of(self.classes_))
        classes = self.rules_.classes
        if unknown := {name for index, name in enumerate(classes) if index not in matches}:
            raise ValueError(f"the rules have classes that y lacked: {unknown}")
        return [matches.index(index) for index in range(len(classes))]

    def _weights(self, labels: Any) -> dict[str, float]:
        if self.class_weight is None or self.class_weight == "balanced":
            return {}
        if not isinstance(self.class_weight, Mapping):
            raise ValueError(
                f"class_weight must be 'balanced' or a dict, got {self.class_weight!r}"
            )
        names = dict(zip(labels, _names_of(labels), strict=True))
        return {names.get(label, str(label)): weight for label, weight in self.class_weight.items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Gives a classifier that was pickled by release 0.3 the attributes that it lacks."""
        added: dict[str, Any] = dict.fromkeys(
            ["types", "exact", "decimal_mark", "date_order", "require"]
        )
        if "classes_" in state:
            added["_class_rows"] = np.ones(len(state["classes_"]))
        super().__setstate__(added | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
