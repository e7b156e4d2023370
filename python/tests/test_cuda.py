"""What a GPU needs of the package. Without one, all but the graphs' tests run on the CPU."""

import contextlib
import copy

import pytest
import torch
from models import Mixed, batch
from torch import nn

import boat

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
needs_gpu = pytest.mark.skipif(DEVICE.type != "cuda", reason="there is no GPU")


@contextlib.contextmanager
def no_waits():
    """On a GPU, makes any call that waits for it an error."""
    with contextlib.ExitStack() as stack:
        if DEVICE.type == "cuda":
            torch.cuda.set_sync_debug_mode("error")
            stack.callback(torch.cuda.set_sync_debug_mode, "default")
        yield


def one_of_six():
    cnf = boat.Cnf()
    cnf.add_exactly_one(cnf.add_atoms("c", 6))
    return boat.CnfLoss(cnf)


class Losses(nn.Module):
    """Both losses, without noise."""

    def __init__(self):
        super().__init__()
        self.linear = boat.BinaryLinear(16, 6)
        self.dnf = boat.Dnf(6, classes=2, rules=8).eval()
        self.constraint = one_of_six()

    def forward(self, images, targets, progress):
        logits = self.linear(images.flatten(1))
        rules = boat.dnf_loss(self.dnf, self.dnf.weights(), logits.sigmoid(), targets, progress)
        return rules + self.constraint(logits, progress=progress)


def batch_on_device():
    return [each.to(DEVICE) for each in batch()]


def gradients(model, *arguments):
    model.zero_grad()
    loss = model(*arguments)
    loss.backward()
    return [loss, *(each.grad for each in model.parameters() if each.grad is not None)]


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, check_device=False, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("progress", [0.02, 0.5, 0.9])
def test_the_losses_match_the_cpus_and_take_progress_as_a_tensor(progress):
    model, (images, targets) = Losses(), batch()
    moved = copy.deepcopy(model).to(DEVICE)
    arguments = (each.to(DEVICE) for each in (images, targets, torch.tensor(progress)))
    assert_close(gradients(moved, *arguments), gradients(model, images, targets, progress))


@pytest.mark.parametrize("autocast", [False, True])
def test_a_model_learns_without_waiting(autocast):
    model = Mixed().to(DEVICE)
    optimizer = boat.Optimizer(model, lr=0.01)
    images, targets = batch_on_device()
    losses = []
    for step in range(200):
        with no_waits() if step > 0 else contextlib.nullcontext():
            with torch.autocast(DEVICE.type, torch.bfloat16, enabled=autocast):
                loss = nn.functional.cross_entropy(model.logits(images), targets.argmax(1))
                rules = (model(images) - targets).square().mean()
            optimizer.zero_grad()
            (loss + rules).backward()
            optimizer.step()
            model.eval().train()
        losses.append(loss.detach())
    assert losses[-1] < losses[0] / 2


def test_a_budget_holds_through_steps():
    mask = boat.BinaryParameter(torch.randperm(64 * 256).view(64, 256) < 100, ones=100).to(DEVICE)
    optimizer, costs = boat.Optimizer(mask), torch.randn(64, 256, device=DEVICE)
    before = mask.bits().clone()
    for _ in range(300):
        optimizer.zero_grad()
        (mask() * costs).sum().backward()
        optimizer.step()
    assert mask.bits().sum() == 100
    assert costs[mask.bits()].sum() < costs[before].sum()


def test_a_binarized_model_packs_saves_and_loads_on_the_cpu():
    model = boat.binarize(nn.Sequential(nn.Linear(40, 9)).to(DEVICE), planes=2).eval()
    inputs = torch.randn(5, 40, device=DEVICE)
    assert_close(boat.pack(model)(inputs), model(inputs))
    boat.save_packed(model, "model.packed")
    loaded = boat.binarize(nn.Sequential(nn.Linear(40, 9)), planes=2).eval()
    boat.load_packed(loaded, "model.packed")
    assert_close(loaded(inputs.cpu()), model(inputs))


def test_decoding_answers_on_the_device_of_its_logits():
    logits = torch.randn(9, 6, device=DEVICE)
    decoded = one_of_six().decode(logits)
    assert torch.equal(decoded, nn.functional.one_hot(logits.argmax(1), 6).float())


def test_compiled_losses_follow_the_progress():
    model, (images, targets) = Losses().to(DEVICE), batch_on_device()
    options = {"mode": "reduce-overhead"} if DEVICE.type == "cuda" else {"backend": "aot_eager"}
    compiled = torch.compile(copy.deepcopy(model), fullgraph=True, **options)
    for progress in torch.tensor([0, 0.02, 0.05, 0.5, 0.9], device=DEVICE):
        torch.compiler.cudagraph_mark_step_begin()
        arguments = images, targets, progress.clone()
        assert_close(gradients(compiled, *arguments), gradients(model, *arguments))


def captured(work):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph, result


@needs_gpu
def test_replays_follow_a_tensor_of_progress_and_refuse_a_number():
    model, (images, targets) = Losses().to(DEVICE), batch_on_device()
    progress = torch.zeros((), device=DEVICE)
    graph, loss = captured(lambda: model(images, targets, progress))
    progress.fill_(0.9)
    graph.replay()
    assert_close(loss, model(images, targets, 0.9))
    with pytest.raises(ValueError, match="would keep this progress"):
        captured(lambda: model(images, targets, 0.5))


@needs_gpu
def test_no_group_is_added_after_a_step_is_captured():
    layer = boat.BinaryLinear(8, 8).to(DEVICE)
    layer(torch.randn(4, 8, device=DEVICE)).sum().backward()
    optimizer = boat.Optimizer(layer)
    graph, _ = captured(optimizer.step)
    with pytest.raises((RuntimeError, ValueError), match="add_param_group"):
        optimizer.add_param_group({"params": [torch.zeros(3, device=DEVICE, requires_grad=True)]})
    graph.replay()
    assert optimizer.statistics().steps == 2
