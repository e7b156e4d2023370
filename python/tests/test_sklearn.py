import io
import pickle
import sqlite3
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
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
    frame.assign(loan=labels).to_csv("loans.csv", index=False)
    subprocess.run(
        [programs / "boat", "fit", "loans.csv", "--target", "loan", "-o", "cli.rules"], check=True
    )
    model = RuleClassifier().fit(frame, labels)
    assert model.rules_ == TableRules.load("cli.rules")
    assert "if age > 30 and owner = true then granted" in str(model.rules_)
    assert model.score(*loans(seed=2)) == 1
    frame.to_csv("new.csv", index=False)
    answers = subprocess.check_output([programs / "boat", "predict", "cli.rules", "new.csv"])
    assert pd.read_csv(io.BytesIO(answers)).prediction.tolist() == labels.tolist()


def typed_frame(rows=600):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2023-01-01", tz="UTC")
            + pd.to_timedelta(random.integers(0, 365, rows), "D"),
            "member": pd.array(random.choice([True, False, None], rows), "boolean"),
            "rate": (random.integers(0, 30, rows) / 10).astype(np.float32),
            "shop": 2**62 + random.integers(0, 4, rows),
            "city": random.choice(["Zürich", "ZÜRICH", "Oslo"], rows),
        }
    )
    late = (frame.day >= "2023-07-01") & frame.member.fillna(False).astype(bool)
    return frame, (
        late | (frame.rate > 2.45) & (frame.city != "Oslo") | (frame.shop == 2**62 + 1)
    ).rename("loan")


@pytest.mark.filterwarnings("ignore:.*the column")
def test_csv_parquet_and_a_frame_give_the_same_rules_and_so_does_their_sql(programs):
    frame, labels = typed_frame()
    model = RuleClassifier().fit(frame, labels)
    assert "day >= 2023-07-01 and member = true" in str(model.rules_)
    frame.assign(loan=labels).to_csv("loans.csv", index=False)
    frame.assign(loan=labels).to_parquet("loans.parquet")
    for file in ["loans.csv", "loans.parquet"]:
        subprocess.run(
            [programs / "boat", "fit", file, "--target", "loan", "-o", "cli.rules"], check=True
        )
        assert str(TableRules.load("cli.rules")) == str(model.rules_)
    with pytest.warns(UserWarning, match="another letter case"):
        assert model.predict(frame).tolist() == labels.tolist()
    with sqlite3.connect(":memory:") as database:
        frame.to_sql("data", database)
        answers = pd.read_sql(model.rules_.to_sql(), database).prediction
    assert (answers == "true").tolist() == labels.tolist()


def test_an_unclear_date_asks_for_its_order():
    frame = pd.DataFrame({"day": [f"01/{month:02}/2024" for month in range(1, 13)] * 2})
    labels = np.tile(np.arange(12) >= 6, 2)
    with pytest.raises(ValueError, match="date_order="):
        RuleClassifier().fit(frame, labels)
    assert "2024-07-01" in str(RuleClassifier(date_order="dmy").fit(frame, labels).rules_)


def test_spellings_of_a_label_are_one_class_unless_they_are_exact():
    inputs = np.arange(40).reshape(-1, 1)
    labels = np.repeat(["GOOD", "Good", "Good", "bad"], 10)
    with pytest.warns(UserWarning, match="count as one"):
        model = RuleClassifier().fit(inputs, labels)
    assert model.classes_.tolist() == ["Good", "bad"]
    assert model.score(inputs, labels) == 1
    assert (
        RuleClassifier(exact=["class"]).fit(inputs, labels).predict(inputs).tolist()
        == labels.tolist()
    )


@pytest.mark.parametrize("weights", [None, "balanced", {2: 20}])
def test_probabilities_are_the_rules_shares_and_agree_with_predict(weights):
    random = np.random.default_rng(1)
    groups = random.integers(0, 3, 3000)
    truth = np.array([[0.9, 0.1, 0], [0.3, 0.7, 0], [0.1, 0.1, 0.8]])
    labels = np.array([random.choice(3, p=truth[group]) for group in groups])
    model = RuleClassifier(class_weight=weights).fit(groups[:, None], labels)
    shares = model.predict_proba(groups[:, None])
    assert (model.classes_[shares.argmax(1)] == model.predict(groups[:, None])).all()
    assert roc_auc_score(labels, shares, multi_class="ovr") > 0.8
    if weights is None:
        np.testing.assert_allclose(shares, truth[groups], atol=0.04)
    model.rules_ = TableRules(str(model.rules_) + "if x0 > 5 then 1")
    with pytest.warns(UserWarning, match="without counts"):
        model.predict_proba([[0], [1], [2], [6]])


def test_a_classifier_of_release_0_3_keeps_its_answers():
    model = RuleClassifier().fit(*loans())
    model.rules_ = TableRules(
        "boat table rules 1\ntarget: loan\nclasses: granted, refused\nnumber age\n"
        "number owner\ncategory job: pilot\n"
        "when several fire: prefer granted, refused\nwhen none fires: class refused\n"
        "if age > 30 and owner > 0 then granted\nif job = pilot then granted"
    )
    for added in ["types", "exact", "decimal_mark", "date_order", "_class_rows"]:
        delattr(model, added)
    new = pd.DataFrame({"age": ["40", "$40", "20"], "job": [None, None, "Pilot"], "owner": True})
    with pytest.warns(UserWarning):
        assert pickle.loads(pickle.dumps(model)).predict(new).tolist() == [
            "granted",
            "refused",
            "refused",
        ]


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
        frame.assign(owner=frame.owner.map({True: "Yes", False: "no"}).astype("category")),
        as_text,
    ]:
        assert RuleClassifier().fit(other, labels).rules_ == expected


def test_a_placeholder_does_not_turn_numbers_into_categories():
    frame, labels = loans()
    with pytest.raises(ValueError, match=r"'-' is not a number.*types={'age': 'number'}"):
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
    with pytest.warns(UserWarning, match="job: 1 of unseen"):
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
