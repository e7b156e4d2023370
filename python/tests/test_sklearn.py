import io
import sqlite3
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from boat.sklearn import RuleClassifier, TableRules


def loans(rows=400, seed=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 40, rows),
            "job": random.choice(["clerk", "cook", "pilot", None], rows),
            "owner": random.random(rows) < 0.5,
        }
    )
    granted = (frame.age > 30) & frame.owner | (frame.job == "pilot")
    return frame, pd.Series(np.where(granted, "granted", "refused"), name="loan")


def test_it_passes_check_estimator():
    check_estimator(RuleClassifier(), on_skip=None)
    check_dataframe_column_names_consistency("RuleClassifier", RuleClassifier())


def test_it_learns_the_same_file_as_the_command(programs):
    frame, labels = loans()
    frame.assign(owner=1 * frame.owner, loan=labels).to_csv("loans.csv", index=False)
    subprocess.run(
        [programs / "boat", "fit", "loans.csv", "--target", "loan", "-o", "cli.rules"], check=True
    )
    model = RuleClassifier().fit(frame, labels)
    assert model.rules_ == TableRules.load("cli.rules")
    assert "if age > 30 and owner > 0 then granted" in str(model.rules_)
    assert model.score(*loans(seed=2)) == 1
    frame.to_csv("new.csv", index=False)
    answers = subprocess.check_output([programs / "boat", "predict", "cli.rules", "new.csv"])
    assert pd.read_csv(io.BytesIO(answers)).prediction.tolist() == labels.tolist()


def test_a_frames_types_do_not_change_the_rules():
    frame, labels = loans()
    frame.loc[::9, "age"] = np.nan
    expected = RuleClassifier().fit(frame, labels).rules_
    as_text = frame.assign(
        age=[f" {age}" if age > 0 else "?" for age in frame.age], job=frame.job.fillna("NA")
    )
    for other in [
        frame.convert_dtypes(),
        frame.astype({"job": "category"}),
        frame.astype(object),
        frame.astype({"owner": int}),
        as_text,
    ]:
        assert RuleClassifier().fit(other, labels).rules_ == expected


def test_a_placeholder_does_not_turn_numbers_into_categories():
    frame, labels = loans()
    with pytest.raises(ValueError, match=r"'age' has \['-'\]"):
        RuleClassifier().fit(frame.astype(object).replace(20, "-"), labels)


def test_it_works_in_a_pipeline_under_a_grid_search():
    pipeline = make_pipeline(
        FunctionTransformer(lambda frame: frame.iloc[:, ::-1]), RuleClassifier()
    )
    search = GridSearchCV(pipeline, {"ruleclassifier__max_conditions": [1, 3]}, cv=2).fit(*loans())
    assert search.best_params_ == {"ruleclassifier__max_conditions": 3}
    assert search.best_score_ == 1


@pytest.mark.parametrize("classes", [[10, 9], [True, False], ["NA", ""], [" a", "a"]])
def test_labels_come_back_as_they_were(classes):
    inputs = np.arange(40).reshape(-1, 1)
    labels = np.repeat(classes, 20)
    predicted = RuleClassifier().fit(inputs, labels).predict(inputs)
    assert predicted.dtype == labels.dtype
    assert predicted.tolist() == labels.tolist()


def test_edited_rules_take_effect_and_match_their_sql():
    frame, labels = loans()
    model = RuleClassifier().fit(frame, labels)
    model.rules_ = TableRules(str(model.rules_) + "lock if job != cook and age < 20 then granted")
    new = pd.DataFrame({"age": [19, 19, np.nan], "job": ["spy", None, "cook"], "owner": True})
    with pytest.warns(UserWarning, match="unseen.*'job': 1"):
        assert model.predict(new).tolist() == ["granted", "refused", "refused"]
        assert model.apply(new).tolist() == [2, -1, -1]
    with sqlite3.connect(":memory:") as database:
        new.to_sql("data", database)
        assert pd.read_sql(model.rules_.to_sql(), database).prediction.tolist() == [
            "granted",
            "refused",
            "refused",
        ]
    assert "lock if" in str(RuleClassifier(start=model.rules_).fit(frame, labels).rules_)


def test_options_reach_the_learner():
    codes = pd.DataFrame({"code": np.arange(1000) % 10})
    labels = (codes.code == 9) & (codes.index < 300)
    assert not RuleClassifier().fit(codes, labels).predict(codes).any()
    for weights in ["balanced", {True: 10}]:
        model = RuleClassifier(class_weight=weights, categorical=["code"]).fit(codes, labels)
        assert "category code" in str(model.rules_)
        assert model.predict(codes.astype(float)).sum() == 100
