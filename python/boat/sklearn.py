"""The learner of `boat fit` as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from boat import _native

if not hasattr(_native, "TableRules"):
    raise ImportError(
        "boat was built without its table learner. Install the C++ libraries fmt and "
        "nlohmann_json, and build it again."
    )

from boat._columns import add_column, holds_numbers, text_of
from boat._native import TableRules

__all__ = ["RuleClassifier", "TableRules"]


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a few readable rules from numbers, categories and missing values.

    Args:
        max_conditions: A hard limit on the rules' size.
        cost: Above 1 for shorter rules, below for longer.
        effort: Multiplies the length of the search.
        class_weight: "balanced", or what an error on each class weighs.
        categorical: The names of columns of numbers that are to be read as categories.
        start: Rules to begin with. Their policy and their locked rules are kept.
        random_state: As elsewhere in scikit-learn, but fixed by default.

    Attributes:
        rules_: The model, to print, save or export. Edited rules may be assigned to it.
    """

    def __init__(
        self,
        max_conditions: int | None = None,
        *,
        cost: float = 1.0,
        effort: float = 1.0,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        categorical: Sequence[str] | None = None,
        start: TableRules | None = None,
        random_state: int | np.random.RandomState | None = 1,
    ) -> None:
        self.max_conditions = max_conditions
        self.cost = cost
        self.effort = effort
        self.class_weight = class_weight
        self.categorical = categorical
        self.start = start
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
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if unknown := set(self.categorical or ()) - set(frame):
            raise ValueError(f"categorical names columns that X lacks: {unknown}")

        is_number = dict.fromkeys(self.categorical or (), False)
        target = str(getattr(y, "name", None) or "class")
        if self.start is not None:
            is_number |= self.start.used_columns
            target = self.start.target
        while target in frame:
            target += "_"
        table = _native.Table()
        for name, column in frame.items():
            add_column(
                table,
                name,
                column,
                is_number[name] if name in is_number else holds_numbers(name, column),
            )
        table.add_categories(target, self._class_names(), codes)
        if not isinstance(self.max_conditions, int | np.integer | None):
            raise TypeError(f"max_conditions must be an integer, got {self.max_conditions!r}")
        seed = self.random_state
        if not isinstance(seed, int) or not 0 <= seed < 2**32:
            seed = int(check_random_state(seed).randint(2**31))
        self.rules_ = table.fit(
            target,
            self.max_conditions,
            self.cost,
            self.effort,
            self._weights(),
            self.class_weight == "balanced",
            self.start,
            seed,
        )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        labels = self._decide(X)[0]
        names = self._class_names()
        if unknown := set(self.rules_.classes) - set(names):
            raise ValueError(f"the rules have classes that y lacked: {unknown}")
        answers: NDArray[Any] = self.classes_[[names.index(name) for name in self.rules_.classes]]
        return answers.take(labels)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Returns the index of the rule that decides each row, or -1 for the default."""
        return self._decide(X)[1]

    def _decide(self, X: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        check_is_fitted(self, "rules_")
        frame = self._frame(X, reset=False)
        table = _native.Table()
        table.add_numbers("", np.zeros(len(frame)))  # The rules may use no column.
        strange = {}
        for name, is_number in self.rules_.used_columns.items():
            if name not in frame:
                raise ValueError(f"the rules use the column '{name}', which X lacks")
            strange[name] = add_column(table, name, frame[name], is_number)
        strange |= table.count_unseen(self.rules_)
        if counts := {name: count for name, count in strange.items() if count > 0}:
            warnings.warn(f"unseen categories, or words among numbers: {counts}", stacklevel=3)
        labels, rules = table.decide(self.rules_)
        return labels, rules

    def _frame(self, X: Any, reset: bool) -> Any:
        is_frame = isinstance(X, pd.DataFrame) and X.size > 0
        X = validate_data(
            self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False
        )
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return pd.DataFrame(X).set_axis(getattr(self, "feature_names_in_", numbered), axis=1)

    def _class_names(self) -> list[str]:
        names = [text_of(label) for label in self.classes_]
        if any(_native.is_missing(name) or name != name.strip() for name in names):
            return [f"'{name}'" for name in names]  # A table would read these as other labels.
        return names

    def _weights(self) -> dict[str, float]:
        if self.class_weight is None or self.class_weight == "balanced":
            return {}
        if not isinstance(self.class_weight, Mapping):
            raise ValueError(
                f"class_weight must be 'balanced' or a dict, got {self.class_weight!r}"
            )
        names = dict(zip(self.classes_, self._class_names(), strict=True))
        return {names.get(label, str(label)): weight for label, weight in self.class_weight.items()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
