"""Python against C++."""

import subprocess
from pathlib import Path

import pytest
import torch
from models import Mixed, assert_same, batch, quick, train
from safetensors.torch import load_file

import boat

FIXTURES = Path(__file__).parents[2] / "tests/fixtures"


def train_as_the_twin(model, steps):
    cnf = boat.Cnf()
    cnf.add_exactly_one(cnf.add_atoms("c", 6))
    constraint = boat.CnfLoss(cnf, choices=2)
    encoder = {
        "params": [*model.conv.parameters(), *model.linear.parameters()],
        "lr": 0.01,
        "weight_decay": 0.1,
        "latent_lr": 0.05,
    }
    by_bop = {"params": model.dnf.parameters(), "rate": 0.1, "threshold": 1e-4}
    optimizer = boat.Optimizer([encoder, by_bop])
    for step in range(steps):
        images, targets = batch()
        logits = model.logits(images)
        concepts = model.semhash(logits)
        loss = boat.dnf_loss(model.dnf, model.dnf.weights(), concepts, targets, step / steps)
        loss = loss + model.dnf(concepts).mean()
        loss = loss + constraint(logits)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            boat.revive(model.dnf, optimizer, logits > 0, targets)
    return optimizer


@pytest.mark.parametrize("method", boat.Method)
def test_one_seed_gives_identical_steps(programs, method):
    subprocess.run([programs / "boat_twin", str(method.value), "40"], check=True)
    torch.manual_seed(7)
    ours = Mixed()
    boat.set_method(ours, method)
    assert train_as_the_twin(ours, 40).statistics().total_flips > 0

    theirs = Mixed()
    boat.set_method(theirs, method)
    boat.load_archive(theirs, "twin.pt")
    assert_same(ours, theirs)
    assert boat.RuleSet.load("twin.rules") == ours.dnf.extract_rules()


def test_weights_go_to_cpp_and_come_back(programs):
    ours, whole, packed = Mixed(), Mixed(), Mixed()
    train(ours, quick(ours))
    boat.save_archive(ours, "ours.pt")
    subprocess.run([programs / "boat_twin", "0", "0", "ours.pt"], check=True)
    boat.load_archive(whole, "twin.pt")
    assert_same(ours, whole)
    boat.load_packed(packed, "twin.boat")
    images = batch()[0]
    assert packed.eval().logits(images).equal(ours.eval().logits(images))
    assert packed.dnf.extract_rules() == ours.dnf.extract_rules()


def test_a_zoo_models_weights_and_rules_open():
    folder = FIXTURES / "version2/xor2d"
    weights = load_file(folder / "weights.safetensors")
    dnf = boat.Dnf(2, rules=8)
    dnf.load_state_dict({name[4:]: value for name, value in weights.items() if name[:4] == "dnf."})
    assert dnf.extract_rules().equivalent(boat.RuleSet.load(folder / "rules.txt"))


@pytest.mark.parametrize(
    "save, load", [(boat.save_archive, boat.load_archive), (boat.save_packed, boat.load_packed)]
)
def test_a_file_that_does_not_fit_changes_nothing(save, load):
    saved, other = boat.BinaryLinear(3, 2), boat.BinaryLinear(4, 2)
    with torch.no_grad():  # These would fit, and differ from the other layer's.
        saved.gain.fill_(7)
        saved.bias.fill_(7)
    save(saved, "model")
    before = {name: value.clone() for name, value in other.state_dict().items()}
    with pytest.raises(ValueError, match="shape"):
        load(other, "model")
    Path("model").write_bytes(Path("model").read_bytes()[:100])
    with pytest.raises(ValueError, match="damaged"):
        load(other, "model")
    torch.testing.assert_close(other.state_dict(), before, rtol=0, atol=0)
