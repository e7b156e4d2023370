"""What binarize_resnet.py and binarize_gpt2.py share: from a pretrained model to a packed one.

1. The float model is fine-tuned on the task, and becomes the teacher.
2. A copy is made binary, and learns to answer as the teacher does.
3. That student is packed, saved, scored and timed.
"""

import argparse
import copy
import json
import math
import resource
import sys
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.nn import functional

import boat


class Task(Protocol):
    """A pretrained model, and the data that it is to learn."""

    skip: tuple[str, ...]  # The layers that keep their floats.
    blocks: tuple[str, ...]  # The modules whose outputs the student is to copy.
    teacher_lr: float

    def pretrained(self) -> nn.Module: ...

    def batch(self) -> tuple[Tensor, Tensor]:
        """Draws training inputs, and the label of each answer that they ask for."""

    def logits(self, model: nn.Module, inputs: Tensor) -> Tensor:
        """Returns [answers, classes]."""

    def scores(self, model: nn.Module) -> dict[str, float]: ...

    def one_input(self) -> Tensor:
        """Returns the input on which the model is timed."""


def make_parser(description: str | None, name: str, **defaults: Any) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--out", type=Path, default=Path("runs") / name, help="keeps the teacher and the result")
    add("--method", choices=("boat", "ste", "float"), default="boat", help="float is the control")
    add("--planes", type=int, help="bits for each weight")
    add("--teacher-steps", type=int, help="steps of fine-tuning the float model")
    add("--steps", type=int, help="steps of distillation")
    add("--lr", type=float, help="the student's learning rate")
    add("--inertia", type=float, help="for the method boat")
    add("--latent-lr", type=float, help="for the method ste")
    add("--seed", type=int, default=1, help="the student's; the teacher's is 0")
    add("--validate", action="store_true", help="score validation data in place of test data")
    add("--score-at-most", type=int, help="images or passages, for a quick trial")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.set_defaults(**defaults)
    return parser


@contextmanager
def watching(model: nn.Module, names: Collection[str]) -> Iterator[list[tuple[Any, Any, Tensor]]]:
    """Gathers each call of the named modules, as the module, its inputs and its output."""
    calls: list[tuple[Any, Any, Tensor]] = []
    with ExitStack() as hooks:
        for module in map(model.get_submodule, names):
            hooks.enter_context(module.register_forward_hook(lambda *call: calls.append(call)))
        yield calls


def loss_of(task: Task, model: nn.Module, teacher: nn.Module | None) -> Tensor:
    """Returns the cross-entropy with the labels. With a teacher, half of it is with the teacher's
    answers instead, and the distance from the teacher's outputs of each block is added."""
    inputs, labels = task.batch()
    with watching(model, task.blocks) as own_calls:
        log_p = task.logits(model, inputs).log_softmax(1, dtype=torch.float32)
    loss = functional.nll_loss(log_p, labels)
    if teacher is None:
        return loss
    with torch.no_grad(), watching(teacher, task.blocks) as calls:
        answers = task.logits(teacher, inputs).softmax(1, dtype=torch.float32)
    loss = (loss - (answers * log_p).sum(1).mean()) / 2
    for (*_, own), (*_, wanted) in zip(own_calls, calls, strict=True):
        scale = wanted.abs().mean()
        loss = loss + functional.smooth_l1_loss(own / scale, wanted / scale)
    return loss


def suits_bfloat16(model: nn.Module) -> bool:
    """On a CPU without instructions for it, PyTorch's matrix products are many times slower."""
    return not next(model.parameters()).is_cpu or torch.ops.mkldnn._is_mkldnn_bf16_supported()


def train(
    task: Task, model: nn.Module, teacher: nn.Module | None, steps: int, **options: Any
) -> boat.Optimizer:
    """Trains in bfloat16 where that is quick, with a short warm-up and a cosine schedule."""
    optimizer = boat.Optimizer(model.train(), require_bits=False, **options)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda done: min((done + 1) / (steps / 30 + 1), (1 + math.cos(math.pi * done / steps)) / 2),
    )
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        with torch.autocast(
            next(model.parameters()).device.type, torch.bfloat16, suits_bfloat16(model)
        ):
            loss = loss_of(task, model, teacher)
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % math.ceil(steps / 20) == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", file=sys.stderr)
    return optimizer


def teacher_of(task: Task, args: argparse.Namespace) -> nn.Module:
    """Fine-tunes the float model, unless an earlier run on the same data has left it."""
    torch.manual_seed(0)
    fingerprint = zlib.crc32(task.batch()[1].cpu().numpy().tobytes())
    file = args.out / f"teacher-{args.teacher_steps}-{fingerprint:08x}.safetensors"
    torch.manual_seed(0)
    teacher = task.pretrained().to(args.device)
    if file.exists():
        load_model(teacher, file)
    else:
        train(task, teacher, None, args.teacher_steps, lr=task.teacher_lr)
        teacher.zero_grad()
        save_model(teacher, str(file.with_suffix(".partial")))
        file.with_suffix(".partial").replace(file)
    return teacher.eval()


def binary_parameters(model: nn.Module) -> dict[str, boat.BinaryParameter]:
    return {name: it for name, it in model.named_modules() if isinstance(it, boat.BinaryParameter)}


def training_bytes(model: nn.Module, optimizer: boat.Optimizer) -> int:
    """Returns the size of the binary weights, their gradients and the optimizer's state of them."""
    state = optimizer.state
    weights = [it.weight for it in binary_parameters(model).values()]
    return sum(2 * it.nbytes + sum(part.nbytes for part in state[it].values()) for it in weights)


def milliseconds(call: Callable[[], object]) -> float:
    """Returns the median time of 50 calls."""
    times = []
    for _ in range(50):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * sorted(times)[len(times) // 2]


@torch.no_grad()
def speed(model: nn.Module, layers: list[str], input: Tensor) -> dict[str, float]:
    """Times a whole model, and then the named layers alone on the inputs that it gives them."""
    with watching(model, layers) as calls:
        model(input)
    return {
        "model_ms": milliseconds(lambda: model(input)),
        "layers_ms": milliseconds(lambda: [layer(*inputs) for layer, inputs, _ in calls]),
    }


def run(task: Task, args: argparse.Namespace) -> None:
    start = time.perf_counter()
    args.out.mkdir(parents=True, exist_ok=True)
    teacher = teacher_of(task, args)

    torch.manual_seed(args.seed)
    student = copy.deepcopy(teacher)
    if args.method != "float":
        boat.binarize(student, planes=args.planes, skip=task.skip)
    if args.method == "ste":
        boat.set_method(student, boat.Method.STE)
    if suits_bfloat16(student):
        for bits in binary_parameters(student).values():
            bits.bfloat16()  # Bits are exact in it, and take half the memory.
    options = {"lr": args.lr, "inertia": args.inertia, "latent_lr": args.latent_lr}
    optimizer = train(task, student, teacher, args.steps, **options)
    report: dict[str, Any] = {
        "minutes": (time.perf_counter() - start) / 60,
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
        "binary_layers_in_training_mb": training_bytes(student, optimizer) / 1e6,
    }

    packed = boat.pack(student.float())
    file = args.out / f"{args.method}-{args.planes}.boat"
    boat.save_packed(packed, file)
    report["file_mb"] = file.stat().st_size / 1e6
    report["student"], report["teacher"] = task.scores(packed), task.scores(teacher)
    layers = [name.removesuffix(".kernel") for name in binary_parameters(student)]
    for name, model in (("student", packed), ("teacher", teacher)):
        report[name] |= speed(model.cpu(), layers, task.one_input())
    print(json.dumps(report, indent=2))
