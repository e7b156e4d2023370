import copy
import json
import pickle
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import boat

FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures"
READY = ["binary-cifar10", "cifar10", "mnist", "sums-to-odd"]
STORED = ["version1/bands", "version2/xor2d", "version2/sudoku", "version4/binary"]


def load(name):
    return boat.zoo.load(FIXTURES / name if "/" in name else name)


def inputs_for(model, count=6):
    shape = (count, *model.input_shape)
    return torch.randint(10, shape) if model.input_shape == (81,) else torch.rand(shape)


def swapped(rules):
    return boat.RuleSet(str(rules).replace("atoms: c1, c2", "atoms: c2, c1"))


def command(programs, *arguments):
    words = [programs / "boat", "zoo", *arguments, "--json"]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)


def answers_of_cpp(programs, folder, inputs):
    save_file({"inputs": inputs}, "inputs.safetensors")
    subprocess.run([programs / "boat_zoo_twin", folder, "inputs.safetensors"], check=True)
    return load_file("inputs.safetensors")


def test_the_ready_models_come_with_their_origin_and_are_small():
    ready = boat.zoo.ready_models()
    assert [it.name for it in ready] == READY
    for it in ready:
        assert it.folder.is_relative_to(Path(boat._native.__file__).parent)
        assert f"boat zoo train {it.name}" in it.command and it.credit
        assert it.test_accuracy == load(it.name).metrics["test_accuracy"]
    assert sum(file.stat().st_size for it in ready for file in it.folder.iterdir()) < 3_000_000
    with pytest.raises(ValueError, match="The ready models are: binary-cifar10, cifar10"):
        load("minst")


@pytest.mark.parametrize("name", READY + STORED)
def test_a_model_answers_as_in_cpp(name, programs):
    state = torch.get_rng_state()
    model = load(name)
    assert torch.equal(state, torch.get_rng_state())
    inputs = inputs_for(model, 40)
    expected = answers_of_cpp(programs, FIXTURES / name if "/" in name else name, inputs)
    # A sum next to zero may round to the other sign, so a few rows of a binary network may differ.
    errors = (model.logits(inputs) - expected["logits"]).flatten(1).abs().amax(1)
    assert errors.quantile(0.8 if "binary" in name else 1.0) < 1e-3
    if "labels" in expected:
        labels = model.predict(inputs)
        assert labels.dtype == torch.int64
        assert torch.equal(labels[errors < 1e-3], expected["labels"][errors < 1e-3])
        assert model.predict(inputs[:0]).shape == (0,)


@pytest.mark.parametrize(
    "arguments",
    [
        ["xor2d", "--head", "senn"],
        ["xor2d", "--head", "mlp", "--set", "binarize=false"],
        ["xor2d", "--head", "linear", "--set", "encoder=adapter"],
        ["xor2d", "--method", "ste"],
        ["synthetic", "--head", "linear"],
        ["synthetic", "--method", "real"],
    ],
)
def test_every_head_answers_as_in_cpp_also_once_saved_again(arguments, programs):
    command(programs, "train", *arguments, "--epochs", "5", "--out", "first")
    model = boat.zoo.load("first")
    inputs = inputs_for(model, 300)
    inputs = inputs.round() if arguments[0] == "synthetic" else 10 * inputs
    model.save("second")
    for folder in ("first", "second"):
        assert torch.equal(
            model.predict(inputs), answers_of_cpp(programs, folder, inputs)["labels"]
        )
    with pytest.raises(ValueError, match="not empty"):
        model.save("first")


@pytest.mark.parametrize("name", READY + STORED)
def test_a_copy_of_the_encoder_trains_in_another_model(name):
    model = load(name)
    inputs = inputs_for(model)
    before = model.logits(inputs)
    encoder = pickle.loads(pickle.dumps(copy.deepcopy(model.encoder)))
    other = nn.Sequential(encoder, nn.Flatten(), boat.BinaryLinear(before[0].numel(), 3)).train()
    optimizer = boat.Optimizer(other, lr=1e-3)
    losses = []
    for _ in range(8):
        optimizer.zero_grad()
        losses.append(nn.functional.cross_entropy(other(inputs), torch.arange(6) % 3))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
    assert all(it.grad is not None for it in encoder.parameters())
    assert torch.equal(model.logits(inputs), before)
    model.encoder.load_state_dict(encoder.state_dict())
    assert not torch.allclose(model.logits(inputs), before)


def test_a_layer_that_runs_in_cpp_has_exact_gradients_and_keeps_its_statistics():
    solver = load("version4/sudoku").double()
    layer = solver.encoder.layers[1]
    names = [name for name, _ in layer.named_parameters()]

    def run(features, *weights):
        given = dict(zip(names, weights, strict=True))
        return torch.func.functional_call(layer, given, (features,)).sum((1, 2, 3, 4, 5))

    features = torch.rand(1, 3, 3, 3, 3, 9, 1, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(run, (features, *layer.parameters()), fast_mode=True)

    model = load("version2/xor2d").train()
    counts = model.encoder.layers[0].num_batches_tracked.item()
    model.predict(torch.rand(4, 2))
    model(torch.rand(4, 2))
    assert model.encoder.layers[0].num_batches_tracked.item() == counts + 1
    assert model.encoder.layers[0].training


def test_corrections_change_the_concepts_the_class_and_its_explanation():
    model = load("mnist")
    images = torch.rand(2, 1, 28, 28)
    rule = next(it for it in model.rules.rules if model.classes[it.label] == "7")
    corrections = {model.concept_names[it.atom]: not it.negated for it in rule.conditions}
    assert model.predict(images, corrections).tolist() == [7, 7]
    why = model.explain(images, corrections)[0]
    assert (why.name, why.failed) == ("7", []) and why.rule.endswith("then 7")
    assert why.concepts.items() >= corrections.items()
    assert model.concepts(images, {"c2": torch.tensor([0, 1])})[:, 1].tolist() == [0, 1]

    model.rules = boat.RuleSet(
        "boat rules 1\natoms: a, b, c, d, e\nclasses: x, y\nwhen several fire: prefer x, y\n"
        "when none fires: nearest\nif a and b then y"
    )
    why = model.explain(images, {"a": 1, "b": 0})[0]
    assert (why.name, why.rule, why.failed) == ("y", "if a and b then y", ["b"])


def test_the_rules_follow_a_head_that_is_trained_on(programs):
    command(programs, "train", "xor2d", "--out", "model")
    model = boat.zoo.load("model")
    inputs = 10 * torch.rand(256, 2)
    wanted = model.concepts(inputs)[:, :1]
    assert not torch.equal(model.predict(inputs), wanted[:, 0].long())
    optimizer = boat.Optimizer(model.head.train(), rate=1e-3)
    for step in range(600):
        concepts = model.concepts(inputs)
        optimizer.zero_grad()
        boat.dnf_loss(model.head, model.head.weights(), concepts, wanted, step / 600).backward()
        optimizer.step()
        if step % 100 == 99 and step < 400:
            boat.revive(model.head, optimizer, concepts, wanted)
    assert torch.equal(model.predict(inputs), wanted[:, 0].long())
    model.save("retrained")
    assert boat.zoo.load("retrained").rules == model.rules


def test_a_new_dnf_head_is_saved_with_its_size():
    model = load("mnist")
    model.head = boat.Dnf(5, classes=3, rules=4, selection_probability=1)
    model.save("three")
    images = torch.rand(20, 1, 28, 28)
    assert boat.zoo.load("three").classes == model.classes == ["0", "1", "2"]
    assert torch.equal(boat.zoo.load("three").predict(images), model.predict(images))


def test_predictions_follow_writes_that_raise_no_version_and_new_hooks():
    with torch.inference_mode():
        model = load("version4/binary")
    images = inputs_for(model)
    before = model.logits(images)
    model.encoder.layers[-1].bias.data += 5
    assert torch.allclose(model.logits(images), before + 5, atol=1e-4)
    model.encoder.register_forward_hook(lambda module, inputs, output: 0 * output)
    assert not model.logits(images).any()


def test_the_binary_network_predicts_on_packed_kernels():
    model = load("binary-cifar10")
    with torch.profiler.profile() as profile:
        model.predict(torch.rand(2, 3, 32, 32))
    assert sum(it.name == "aten::conv2d" for it in profile.events()) <= 1  # The first layer's.


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, x: m.predict(x[0]), r"shape \[batch, 1, 28, 28\], got \[1, 28, 28\]"),
        (lambda m, x: m.predict(x * 255), r"floats in \[0, 1\]"),
        (lambda m, x: m.predict(x.round().byte()), r"floats in \[0, 1\]"),
        (lambda m, x: m.predict(x * torch.nan), r"floats in \[0, 1\]"),
        (lambda m, x: m.predict(x, {"c9": 1}), "'c9' is none of the concepts"),
        (lambda m, x: m.predict(x, {"c1": 2}), "takes 0 or 1"),
        (lambda m, x: setattr(m, "rules", swapped(m.rules)), "must keep the order"),
        (lambda m, x: (setattr(m, "head", nn.Linear(5, 3)), m.predict(x)), "another kind"),
        (lambda m, x: load("version2/xor2d").predict(torch.ones(1, 2) / 0), "an infinity"),
        (lambda m, x: load("version4/sudoku").logits(torch.full((1, 81), 1.5)), "must be digits"),
        (lambda m, x: load("binary-cifar10").explain(x), "no rules"),
        (lambda m, x: load("version4/sudoku").predict(x), "not classes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(load("mnist"), torch.rand(2, 1, 28, 28))
