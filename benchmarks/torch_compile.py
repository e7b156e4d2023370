"""Times the plain formulas under torch.compile, beside boat_bench's times for our kernels.

Usage: torch_compile.py BOAT_BENCH [WORK]...
"""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

# Does one round of the work and returns its results.
Work = Callable[[], Sequence[Tensor]]
Formula = Callable[..., Tensor]
# Compiles a formula, or leaves it as it is.
Wrap = Callable[[Formula], Formula]


def update(gradient: Tensor, heat_gradient: Tensor, count: Tensor, *state: Tensor) -> Tensor:
    """Bop on the bits, and Adam and the clip on their temperatures."""
    bits, temperature, momentum, mean, square = state
    momentum.lerp_(gradient, 1e-5)
    bits.masked_fill_(momentum > 1e-6, 0).masked_fill_(momentum < -1e-6, 1)
    mean.lerp_(heat_gradient, 0.1)
    square.lerp_(heat_gradient * heat_gradient, 0.001)
    # The corrections are found once, outside, or they would be found for each weight.
    divisor = square.sqrt() * count[1] + 1e-8
    return temperature.sub_(count[0] * mean / divisor).clamp_(0, 0.5)


def corrections(step: int) -> Tensor:
    return torch.tensor([1e-3 / (1 - 0.9**step), (1 - 0.999**step) ** -0.5])


def state_of(bits: Tensor, temperature: Tensor) -> list[Tensor]:
    return [bits.detach(), temperature.detach(), *(torch.zeros_like(bits) for _ in range(3))]


def noisy(bits: Tensor, temperature: Tensor) -> Tensor:
    return bits + (1 - 2 * bits.detach()) * temperature * torch.rand_like(bits)


def layer(concepts: Tensor, literals: Tensor, selection: Tensor, matrix: bool = False) -> Tensor:
    failed = torch.cat([1 - concepts, concepts], 1)
    if matrix:
        firing = (failed @ (1 - literals).clamp_min(1e-12).log()).exp()
    else:
        firing = (1 - failed[:, :, None] * literals).prod(1)
    return 1 - (1 - firing.view(-1, *selection.shape) * selection).prod(2)


def new_layer(width: int, classes: int) -> list[Tensor]:
    """The bits and temperatures of the literals, then of the selection, as a Dnf starts."""
    literals = (torch.rand(2 * width, classes * 64) < 1 / width).float()
    selection = (torch.rand(classes, 64) < 0.05).float()
    heat = torch.full_like(literals, 5 / width)
    return [literals, heat, selection, torch.full_like(selection, 0.2)]


def with_gradients(formula: Formula, inputs: Sequence[Tensor], shape: Sequence[int]) -> Work:
    leaves = [each for each in inputs if each.requires_grad]
    gradient = torch.randn(*shape)
    return lambda: torch.autograd.grad(formula(*inputs), leaves, gradient)


def step(parameters: int, size: int, wrap: Wrap) -> Work:
    formula, steps = wrap(update), itertools.count(1)
    gradients = [(torch.randn(size) / 100, torch.randn(size) / 100) for _ in range(parameters)]
    states = [state_of(torch.rand(size).round(), torch.rand(size) / 2) for _ in range(parameters)]

    def work() -> list[Tensor]:
        count = corrections(next(steps))
        return [formula(*pair, count, *own) for pair, own in zip(gradients, states, strict=True)]

    return work


def noise(size: int, wrap: Wrap) -> Work:
    inputs = [torch.rand(size).round(), torch.rand(size) / 2]
    return with_gradients(wrap(noisy), [each.requires_grad_() for each in inputs], [size])


def dnf(soft: bool, matrix: bool, wrap: Wrap) -> Work:
    parts = new_layer(112, 200)
    weights = [noisy(*parts[:2]).requires_grad_(), noisy(*parts[2:]).requires_grad_()]
    logits = torch.randn(64, 112)
    concepts = logits.sigmoid().requires_grad_() if soft else (logits > 0).float()
    return with_gradients(wrap(partial(layer, matrix=matrix)), [concepts, *weights], [64, 200])


def training(matrix: bool, wrap: Wrap) -> Work:
    def loss(concepts: Tensor, targets: Tensor, *parts: Tensor) -> Tensor:
        literals, selection = noisy(*parts[:2]), noisy(*parts[2:])
        errors = layer(concepts, literals, selection, matrix) - targets
        return errors.square().mean() + 1e-4 * (literals.sum(0) * selection).sum()

    parts = [each.requires_grad_() for each in new_layer(100, 1)]
    states = state_of(*parts[:2]), state_of(*parts[2:])
    concepts = torch.rand(128, 100).round()
    targets = concepts[:, :15].view(128, 5, 3).prod(2).amax(1, keepdim=True)
    forward, stepper, steps = wrap(loss), wrap(update), itertools.count(1)

    def work() -> list[Tensor]:
        gradients = torch.autograd.grad(forward(concepts, targets, *parts), parts)
        count = corrections(next(steps))
        return [stepper(*gradients[2 * i : 2 * i + 2], count, *states[i]) for i in range(2)]

    return work


def rules(wrap: Wrap) -> Work:
    """Twenty rules of five conditions, as gathers and not as a float layer, which is slower."""
    atoms, wanted = torch.randperm(100).view(20, 5), torch.rand(20, 5).round()
    table = torch.rand(100_000, 100).round()
    formula = wrap(lambda rows: (rows[:, atoms] == wanted).all(2).any(1).float())
    return lambda: [formula(table)]


def sudoku_clauses() -> Tensor:
    """Each digit is once in each row, column and box: signs, [8991, 729]."""
    atoms = torch.arange(729).view(3, 3, 3, 3, 9)
    orders = (0, 1, 4, 2, 3), (2, 3, 4, 0, 1), (0, 2, 4, 1, 3)
    units = torch.cat([atoms.permute(order).reshape(81, 9) for order in orders])
    pairs = units[:, torch.combinations(torch.arange(9))].flatten(0, 1)
    signs = [torch.zeros(len(part), 729).scatter_(1, part, 1) for part in (units, pairs)]
    return torch.cat([signs[0], -signs[1]])


def cnf(wrap: Wrap) -> Work:
    signs = sudoku_clauses()
    positive, negative, lengths = signs.clamp_min(0), (-signs).clamp_min(0), signs.abs().sum(1)

    def loss(probabilities: Tensor, facts: Tensor) -> Tensor:
        values = torch.where(facts == 0, probabilities, facts.clamp_min(0))
        bits = (values >= 0.5) + (values - values.detach())
        by_facts, by_values = signs * facts, positive * bits + negative * (1 - bits)
        counts = ~(by_facts == 1).any(1)
        deduce = lengths - (by_facts == -1).sum(1) == 1
        unsat = (1 - by_values).prod(1)
        keep = torch.where(by_values == 1, 1 - by_values, by_values).sum(1)
        total = (unsat * (deduce & counts)).sum()
        for terms, which in ((unsat, (unsat == 1) & counts), (keep, (unsat == 0) & counts)):
            total = total + (terms * which).sum() / which.sum().clamp_min(1)
        return total[None]

    atom = torch.arange(729)
    solution = atom % 9 == (3 * (atom // 81) + atom // 243 + atom // 9) % 9
    facts = (2.0 * solution - 1) * (torch.rand(729) < 1 / 3)
    return with_gradients(wrap(loss), [torch.rand(729, requires_grad=True), facts], [1])


# Our benchmark's work and shape, the form of the formula, and what prepares it.
CASES: list[tuple[str, str, str, Callable[[Wrap], Work]]] = [
    ("step", "16777216", "", partial(step, 1, 1 << 24)),
    ("step", "200x1024", "", partial(step, 200, 1024)),
    ("noise", "16777216", "", partial(noise, 1 << 24)),
    ("dnf_boolean", "64x112x12800", "prod", partial(dnf, False, False)),
    ("dnf_boolean", "64x112x12800", "matrix", partial(dnf, False, True)),
    ("dnf_soft", "64x112x12800", "prod", partial(dnf, True, False)),
    ("dnf_training", "128x100x64", "prod", partial(training, False)),
    ("dnf_training", "128x100x64", "matrix", partial(training, True)),
    ("pack_rules", "100000x100", "", rules),
    ("cnf", "sudoku-1", "", cnf),
]


def checked(prepare: Callable[[Wrap], Work]) -> Work:
    """Returns the compiled work, once its results are as large as the uncompiled one's.

    Only sizes can agree, since a compiled formula draws other random numbers.
    """
    torch.compiler.reset()
    torch.manual_seed(0)
    expected = prepare(lambda formula: formula)()
    torch.manual_seed(0)
    work = prepare(lambda formula: torch.compile(formula, fullgraph=True, dynamic=False))
    for actual, wanted in zip(work(), expected, strict=True):
        torch.testing.assert_close(actual.square().sum(), wanted.square().sum(), rtol=0.02, atol=0)
    return work


def milliseconds(work: Work) -> float:
    """The median of five stretches of at least 0.2 s."""
    means = []
    for _ in range(5):
        start, rounds = time.perf_counter(), 0
        while time.perf_counter() - start < 0.2:
            work()
            rounds += 1
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        means.append(1000 * (time.perf_counter() - start) / rounds)
    return statistics.median(means)


def our_milliseconds(program: str, name: str) -> float:
    flags = [f"filter=^{name}/", "format=json", "repetitions=5", "min_time=0.2s"]
    command = [program, *(f"--benchmark_{flag}" for flag in flags)]
    runs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["benchmarks"]
    return float(next(run["real_time"] for run in runs if run.get("aggregate_name") == "median"))


def main(program: str, *wanted: str) -> None:
    if unknown := set(wanted) - {case[0] for case in CASES}:
        sys.exit(f"Unknown work: {', '.join(sorted(unknown))}")
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")  # As boat_bench does.
    print("| Work | Shape | Form | `torch.compile`, ms | Ours, ms | Ratio |\n" + "|---" * 6 + "|")
    for work, shape, form, prepare in CASES:
        if wanted and work not in wanted:
            continue
        theirs = milliseconds(checked(prepare))
        ours = our_milliseconds(program, f"{work}/fused/{shape}")
        numbers = " | ".join(f"{float(f'{each:.3g}'):g}" for each in (theirs, ours, theirs / ours))
        print(f"| `{work}` | {shape} | {form} | {numbers} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
