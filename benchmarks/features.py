"""The jobs that interfaces.py times. Each writes the files that interfaces.cpp reads."""

import copy
import random
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch  # First, so that its C++ runtime is loaded, which may be newer than the system's.

# isort: split
import numpy as np
import pandas as pd
from pysat.examples.rc2 import RC2Stratified
from pysat.formula import CNF, WCNF
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn
from torchvision.io import write_png

import boat
from boat.sklearn import RuleClassifier

Work = Callable[[], object]


class Ways(NamedTuple):
    python: Work
    peer: Work | None = None
    command: Sequence[str] = ()  # The arguments of `boat`.


class Feature(NamedTuple):
    prepare: Callable[[int], Ways]
    small: int
    usual: int
    unit: str


FEATURES: dict[str, Feature] = {}


def feature(small: int, usual: int, unit: str) -> Callable[[Callable[[int], Ways]], None]:
    return lambda it: FEATURES.update({it.__name__: Feature(it, small, usual, unit)})


@feature(0, 0, "")
def start(_: int) -> Ways:
    def importing(name: str) -> Work:
        return partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True)

    return Ways(importing("boat"), importing("torch"), ["--version"])


class SteLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        signs = self.weight + (self.weight.sign() - self.weight).detach()
        return nn.functional.linear(input, signs, self.bias)


def training(optimizer: torch.optim.Optimizer, loss: Callable[[], Tensor]) -> Work:
    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def stack(layer: type[nn.Module], count: int) -> nn.Sequential:
    return nn.Sequential(*(layer(72, 72) for _ in range(count)))


@feature(40, 1200, "hidden units")
def train(width: int) -> Ways:
    inputs = torch.randn(48, 600)
    ours = nn.Sequential(boat.BinaryLinear(600, width), nn.ReLU(), boat.BinaryLinear(width, 10))
    peer = nn.Sequential(SteLinear(600, width), nn.ReLU(), SteLinear(width, 10))
    adam = torch.optim.Adam(peer.parameters(), fused=True)
    return Ways(
        training(boat.Optimizer(ours), lambda: ours(inputs).square().mean()),
        training(adam, lambda: peer(inputs).square().mean()),
    )


def with_gradients(model: nn.Module) -> nn.Module:
    for parameter in model.parameters():
        parameter.grad = torch.randn_like(parameter)
    return model


@feature(10, 300, "layers")
def optimizer(count: int) -> Ways:
    ours, peer = (with_gradients(stack(it, count)) for it in (boat.BinaryLinear, nn.Linear))
    return Ways(
        lambda: boat.Optimizer(ours).step(),
        lambda: torch.optim.Adam(peer.parameters(), fused=True).step(),
    )


@feature(10_000, 1_000_000, "bits")
def flip_ratio(count: int) -> Ways:
    def stepping(scale: float) -> Work:
        bits = torch.zeros(count)
        bits.grad = scale * torch.randn(count)
        bop = boat.Bop([bits], flip_ratio=0.01)
        for _ in range(20):
            bop.step()
        return bop.step

    return Ways(stepping(0), stepping(1))  # On zero gradients it never stops measuring.


@feature(10, 300, "layers")
def save_and_load(count: int) -> Ways:
    def ours(model: nn.Module) -> None:
        boat.save_packed(model, "model.packed")
        boat.load_packed(model, "model.packed")

    def peer(model: nn.Module) -> None:
        torch.save(model.state_dict(), "model.pt")
        model.load_state_dict(torch.load("model.pt"))

    return Ways(
        partial(ours, stack(boat.BinaryLinear, count)), partial(peer, stack(nn.Linear, count))
    )


@feature(10, 100, "layers")
def pack(count: int) -> Ways:
    return Ways(
        partial(boat.pack, stack(boat.BinaryLinear, count).eval()),
        partial(torch.ao.quantization.quantize_dynamic, stack(nn.Linear, count)),
    )


@feature(10, 100, "layers")
def binarize(count: int) -> Ways:
    model = stack(nn.Linear, count)
    return Ways(
        lambda: boat.binarize(copy.deepcopy(model), verbose=False),
        partial(torch.ao.quantization.quantize_dynamic, model),
    )


@feature(3, 10, "layers")
def export_onnx(count: int) -> Ways:
    inputs, peer = (torch.randn(2, 72),), stack(nn.Linear, count).eval()
    batch = [{0: torch.export.Dim.DYNAMIC}]
    return Ways(
        partial(boat.export_onnx, stack(boat.BinaryLinear, count), inputs, "packed.onnx"),
        partial(torch.onnx.export, peer, inputs, "a.onnx", dynamic_shapes=batch, verbose=False),
    )


@feature(8, 300, "rules")
def dnf(rules: int) -> Ways:
    concepts, targets = torch.rand(96, 60).round(), torch.rand(96, 1).round()
    ours = boat.Dnf(60, rules=rules)
    literals, selection = (nn.Parameter(torch.randn(rows, rules) - 4) for rows in (120, 1))

    def matrix_form() -> Tensor:
        firing = (torch.cat([1 - concepts, concepts], 1) @ (-literals).sigmoid().log()).exp()
        outputs = 1 - (1 - firing * selection.sigmoid()).prod(1, keepdim=True)
        return (outputs - targets).square().mean() + 1e-4 * literals.sigmoid().sum()

    return Ways(
        training(
            boat.Optimizer(ours),
            lambda: boat.dnf_loss(ours, ours.weights(), concepts, targets, 0.5),
        ),
        training(torch.optim.Adam([literals, selection], fused=True), matrix_form),
    )


def write_formula(clauses: int) -> Tensor:
    """Writes random 3-SAT with three clauses an atom, and returns its literals, [clauses, 3]."""
    atoms = clauses // 3
    chosen = torch.randint(atoms, (clauses, 1)) + torch.randint(1, 9, (clauses, 3)).cumsum(1) * 7
    literals = (chosen % atoms + 1) * (2 * torch.randint(2, (clauses, 3)) - 1)
    CNF(from_clauses=literals.tolist()).to_file("formula.cnf")
    return literals


@feature(600, 60_000, "clauses")
def read_dimacs(clauses: int) -> Ways:
    write_formula(clauses)
    return Ways(partial(boat.Cnf.read_dimacs, "formula.cnf"), partial(CNF, "formula.cnf"))


@feature(600, 15_000, "clauses")
def cnf_loss(clauses: int) -> Ways:
    literals = write_formula(clauses)
    loss = boat.CnfLoss(cnf := boat.Cnf.read_dimacs("formula.cnf"))
    logits = torch.randn(48, cnf.atoms, requires_grad=True)

    def product_logic() -> None:
        chances = logits.sigmoid()[:, literals.abs() - 1]
        torch.where(literals > 0, 1 - chances, chances).prod(2).mean().backward()

    return Ways(lambda: loss(logits).backward(), product_logic)


@feature(4, 100, "samples")
def decode(batch: int) -> Ways:
    cnf = boat.Cnf()  # Six things in six places.
    atoms = cnf.add_atoms("at", 36)
    for line in range(6):
        cnf.add_exactly_one(atoms[line::6])
        cnf.add_exactly_one(atoms[6 * line : 6 * line + 6])
    cnf.write_dimacs("formula.cnf")
    hard, logits = CNF("formula.cnf").clauses, torch.randn(batch, 36)

    def max_sat() -> None:
        for sample in logits.tolist():
            weighted = WCNF()
            weighted.extend(hard)
            for atom, logit in enumerate(sample, 1):
                weighted.append([atom if logit > 0 else -atom], 1 + int(1000 * abs(logit)))
            with RC2Stratified(weighted) as solver:
                solver.compute()

    return Ways(partial(boat.CnfLoss(cnf).decode, logits), max_sat)


def random_rules(count: int) -> boat.RuleSet:
    """Writes rules of six conditions over 150 atoms. They never say yes if c0 holds."""
    draw = random.Random(count)
    lines = ["boat rules 1", "atoms: " + ", ".join(f"c{atom}" for atom in range(150))]
    lines += ["classes: no, yes", "when several fire: prefer yes, no", "when none fires: class no"]
    for _ in range(count):
        tests = [draw.choice(["c", "not c"]) + str(atom) for atom in draw.sample(range(1, 150), 5)]
        lines.append(f"if not c0 and {' and '.join(tests)} then yes")
    Path("set.rules").write_text("\n".join(lines))
    return boat.RuleSet.load("set.rules")


def write_ban(atom: str) -> boat.Cnf:
    cnf = boat.Cnf()
    cnf.add_clause([~cnf.add_atom(atom), ~cnf.add_atom("yes")])
    cnf.write_dimacs("ban.cnf")
    return cnf


@feature(20, 1000, "rules")
def simplify(count: int) -> Ways:
    return Ways(random_rules(count).simplify)


@feature(20, 1000, "rules")
def equivalent(count: int) -> Ways:
    rules = random_rules(count)
    return Ways(partial(rules.equivalent, rules.simplify()))


@feature(20, 1000, "rules")
def check(count: int) -> Ways:
    work = partial(random_rules(count).check, write_ban("c0"))
    return Ways(work, command=["check", "set.rules", "ban.cnf"])


@feature(20, 300, "rules")
def enforce(count: int) -> Ways:
    rules, rows = random_rules(count), torch.rand(5000, 150) < 0.5
    return Ways(partial(rules.enforce, write_ban("c1"), rows, rules.predict(rows)))


@feature(100, 30_000, "rows")
def rule_set(count: int) -> Ways:
    rules, rows = random_rules(20), torch.rand(count, 150).round()
    signs = torch.zeros(150, 20)
    for index, rule in enumerate(rules.rules):
        for literal in rule.conditions:
            signs[literal.atom, index] = -1 if literal.negated else 1
    needed = signs.relu().sum(0)
    return Ways(partial(rules.predict, rows), lambda: (rows @ signs == needed).any(1))


@feature(500, 10_000, "rows")
def refine(count: int) -> Ways:
    rows = torch.rand(count, 150) < 0.5
    empty, truth = random_rules(0), random_rules(8)
    return Ways(partial(empty.refine, rows, truth.predict(rows)))


def write_table(rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """Writes 12 columns of numbers and 4 of categories. Three rules give 95% of the labels."""
    draw = np.random.default_rng(rows)
    frame = pd.DataFrame({f"x{i}": draw.normal(size=rows).round(3) for i in range(12)})
    for i in range(4):
        frame[f"k{i}"] = draw.choice(["ash", "birch", "elm", "fir", "oak", "pine"], rows)
    truth = frame.eval("(x0 > 0.5 & x1 < 0) | (k0 == 'oak' & x2 > 0) | (x3 > 1 & k1 != 'elm')")
    labels = (truth ^ (draw.random(rows) < 0.05)).map({True: "high", False: "low"})
    frame.assign(y=labels).to_csv("table.csv", index=False)
    return frame, labels


@feature(500, 30_000, "rows")
def fit(rows: int) -> Ways:
    frame, labels = write_table(rows)
    return Ways(
        lambda: RuleClassifier().fit(frame, labels),
        lambda: DecisionTreeClassifier(max_leaf_nodes=32).fit(pd.get_dummies(frame), labels),
        ["fit", "table.csv", "--target", "y", "-o", "table.rules"],
    )


@feature(500, 100_000, "rows")
def predict(rows: int) -> Ways:
    frame, labels = write_table(2000)
    ours = RuleClassifier().fit(frame, labels)
    ours.rules_.save("table.rules")
    tree = DecisionTreeClassifier(max_leaf_nodes=32).fit(pd.get_dummies(frame), labels)
    frame, _ = write_table(rows)
    return Ways(
        lambda: ours.predict(frame),
        lambda: tree.predict(pd.get_dummies(frame)),
        ["predict", "table.rules", "table.csv", "-o", "answers.csv"],
    )


@feature(1, 100, "images")
def zoo_predict(count: int) -> Ways:
    model, images = boat.zoo.load("mnist"), torch.rand(count, 1, 28, 28)
    files = [f"{index}.png" for index in range(count)]
    for image, file in zip(images, files, strict=True):
        write_png((255 * image).byte(), file)
    encoder = torch.no_grad()(partial(model.encoder, images))
    return Ways(partial(model.predict, images), encoder, ["zoo", "predict", "mnist", *files])
