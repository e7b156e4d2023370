import pickle
import signal
from pathlib import Path

import pandas as pd
import pytest
import torch

import boat
from boat.sklearn import RuleClassifier

RULES = boat.RuleSet("""boat rules 1
atoms: minor, income
classes: refused, granted
when several fire: prefer granted, refused
when none fires: class refused
if income then granted
""")
ROWS = torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * 2)


def never(atom, label):
    cnf = boat.Cnf()
    cnf.add_implication([cnf.add_atom(atom)], [~cnf.add_atom(label)], "no minors")
    return cnf


def pigeonholes(holes):
    """Returns a formula that nothing satisfies, though a solver takes ages to see that."""
    cnf = boat.Cnf()
    places = [cnf.add_atoms(f"pigeon{index}", holes) for index in range(holes + 1)]
    for pigeon in places:
        cnf.add_clause(pigeon)
    for hole in zip(*places, strict=True):
        cnf.add_at_most_one(hole)
    return cnf


def test_rules_are_refuted_mended_and_proved():
    formula = never("minor", "granted")
    found = RULES.check(formula)
    assert found.input.tolist() == [1, 1]
    assert RULES.predict(found.input[None]).item() == found.label == 1
    assert "no minors" in repr(found)
    assert RULES.check(formula, given=never("minor", "income")) is None
    mended = RULES.enforce(formula, ROWS, RULES.predict(ROWS))
    assert mended.check(formula) is None
    assert mended.predict(ROWS).tolist() == [0, 1, 0, 0]
    with pytest.raises(ValueError, match=r"'minr' is neither.*'minor'"):
        RULES.check(never("minr", "granted"))
    with pytest.raises(boat.Undecided, match="limit") as raised:
        RULES.check(formula, seconds=0)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), boat.Undecided)


def test_decoding_changes_the_least_certain_output():
    loss = boat.CnfLoss(never("minor", "granted"))
    logits = torch.tensor([[3.0, 1], [1, 3], [-1, 3]], requires_grad=True)
    values, likeliest = loss.decode_in_full(logits)
    assert values.tolist() == [[1, 0], [0, 1], [0, 1]]
    assert likeliest.all()
    facts = torch.tensor([[0, 1], [0, 0], [1, 0]])
    assert loss.decode(logits, facts=facts).tolist() == [[0, 1], [0, 1], [1, 0]]
    with pytest.raises(ValueError, match="sample 2"):
        loss.decode(logits, facts=facts + torch.tensor([[0, 0], [0, 0], [0, 1]]))


def test_the_early_bound_fades_without_compiling_again():
    loss = boat.CnfLoss(never("minor", "granted"), bound=0.5)
    logits = torch.full((1, 2), 2.0)
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    with torch._dynamo.config.patch(recompile_limit=2):
        for progress, bounds in [(0.0, 10), (0.05, 5), (0.075, 2.5), (0.5, 0)]:
            extra = compiled(logits, progress=progress) - loss(logits)
            assert extra.item() == pytest.approx(bounds * 0.5 * 4)
    with pytest.raises(ValueError, match="progress"):
        loss(logits, progress=12)


def noise(rows, columns):
    generator = torch.Generator().manual_seed(1)
    return torch.randint(2, (rows, columns), generator=generator)


def endless_decoding():
    boat.CnfLoss(pigeonholes(14)).decode(torch.zeros(4, 210), seconds=1e6)


def endless_fit():
    RuleClassifier(effort=1e6, cost=0.01).fit(noise(2000, 40).numpy(), noise(2001, 1)[1:, 0])


def endless_refinement():
    start = boat.Dnf(200, 10).extract_rules()
    start.refine(noise(100_000, 200), noise(100_000, 9).sum(1), cost=0.001)


@pytest.mark.parametrize("work", [endless_decoding, endless_fit, endless_refinement])
def test_a_signal_stops_long_work(work):
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 1)
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def test_a_classifier_is_fitted_under_a_requirement():
    frame = pd.DataFrame({"age": range(10, 70), "job": ["cook", "pilot"] * 30})
    labels = frame.job.map({"cook": "refused", "pilot": "granted"})
    requirement = "never if age < 18 then granted"
    Path("minors.txt").write_text(requirement)
    model = RuleClassifier(require=Path("minors.txt")).fit(frame, labels)
    assert model.rules_.check(requirement) is None
    assert (model.predict(frame) == labels.where(frame.age >= 18, "refused")).all()

    model.rules_ = model.unrestricted_rules_
    found = model.rules_.check(requirement)
    assert found.row["age"] < 18
    assert model.predict(pd.DataFrame([found.row])).tolist() == [found.prediction] == ["granted"]
