import pytest
import torch
from models import Mixed, batch

import boat


def one_of_six():
    cnf = boat.Cnf()
    cnf.add_exactly_one(cnf.add_atoms("c", 6))
    return boat.CnfLoss(cnf, choices=2)


def arguments_of(op, constraint):
    def real(*shape, grad=False):
        return (torch.rand(shape) / 2).requires_grad_(grad)

    bits, key = real(3, 5).gt(0.25).float(), torch.tensor([5])
    learned = bits.clone().requires_grad_()
    bop = (bits, real(3, 5), real(3, 5), 0.1, 0.01)
    adam = (*(real(3, 5) for _ in range(4)), 2, 0.1, 0.9, 0.99, 1e-8)
    return {
        "noise": (learned, real(3, 5, grad=True), key),
        "noise_backward": (real(3, 5), bits, key),
        "conjunction": (real(4, 3, grad=True), real(6, 5, grad=True)),
        "conjunction_backward": (real(4, 5), real(4, 5), real(4, 3), real(6, 5), True),
        "silence": (real(4, 3, 5, grad=True), real(3, 5, grad=True)),
        "silence_backward": (real(4, 3), real(4, 3), real(4, 3, 5), real(3, 5)),
        "inertia_step": (bits, real(3, 5), torch.ones(3, 5).byte(), real(1), 2, 1.0, 1.0, 0),
        "bop_step": bop,
        "adam_step": (*adam, 0.0, -1.0, 1.0, True),
        "boat_step": (*bop, *adam),
        "read_bits": (learned, real(3, 5, grad=True), 0, 0, True, 1),
        "binary_layer": (
            *(real(4, 5, 6, grad=True), learned.detach().view(3, 5, 1).requires_grad_()),
            *(real(3, grad=True), real(3, grad=True), [1, 1, 1, 0], 1, 0, 1.0, True, 0, 0),
        ),
        "add_planes": (real(2, 6, 5, grad=True), real(3, grad=True), 1, 2),
        "scaled_weights": (real(6, 5, grad=True), real(6, grad=True), 2),
        "ste_sign": (real(3, 5, grad=True), 1),
        "semhash": (real(3, 5, grad=True), 1.0, 0.5, False, True),
        "dnf_errors": (
            real(4, 3, grad=True),
            real(4, 3),
            real(3, 5, grad=True),
            learned,
            real(),
            [0.5] * 5,
        ),
        "add_ranking_loss": (real(grad=True), real(4, 3, grad=True), real(4, 3), 0.5),
        "cnf_loss": (real(4, 6, grad=True), None, None, constraint._formula),
    }[op]


ALL_OPS = [
    name[6:] for name in sorted(torch._C._dispatch_get_all_op_names()) if name[:6] == "boat::"
]


@pytest.mark.parametrize("op", ALL_OPS)
def test_every_op_passes_opcheck(op):
    constraint = one_of_six()
    results = torch.library.opcheck(
        getattr(torch.ops.boat, op).default, arguments_of(op, constraint)
    )
    assert set(results.values()) == {"SUCCESS"}


class Constrained(Mixed):
    def __init__(self):
        super().__init__()
        self.constraint = one_of_six()

    def forward(self, images, targets, progress):
        concepts = self.semhash(self.logits(images))
        loss = boat.dnf_loss(self.dnf, self.dnf.weights(), concepts, targets, progress)
        return loss + self.constraint(self.logits(images))


def outcome(model, function, size):
    torch.manual_seed(size)
    model.zero_grad()
    loss = function(*batch(size), size / 20)
    loss.backward()
    return loss, [parameter.grad for parameter in model.parameters()]


@pytest.mark.parametrize(
    "method, backend",
    [(boat.Method.BOAT, "inductor"), *((method, "aot_eager") for method in boat.Method)],
)
def test_a_model_compiles_into_one_graph_for_any_batch_size(method, backend):
    torch.compiler.reset()
    model = Constrained()
    boat.set_method(model, method)
    options = {"fallback_random": True} if backend == "inductor" else None
    compiled = torch.compile(model, fullgraph=True, backend=backend, options=options)
    for size in range(8, 20):  # More than the limit on recompiling.
        torch.testing.assert_close(outcome(model, compiled, size), outcome(model, model, size))


def test_each_compiled_reading_has_fresh_noise():
    bits = boat.BinaryParameter(torch.ones(50))
    twice = torch.compile(lambda: torch.stack([bits(), bits()]), fullgraph=True)
    assert len(torch.cat([twice(), twice()]).unique(dim=0)) == 4
