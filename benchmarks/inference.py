"""Times packed models beside their float and int8 twins, and binary layers beside float ones.

Usage: inference.py PROGRAMS [--threads N] [TABLE]...
PROGRAMS is the folder of boat_bench and serve_onnx. The tables are models, linear, shapes, layers.
"""

import argparse
import itertools
import json
import logging
import math
import os
import random
import statistics
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch  # First, so that its C++ runtime is loaded, which may be newer than the system's.

# isort: split
import onnxruntime
from inference_models import Kit, bi_real_18, vgg
from onnxruntime import quantization
from timing import Timer, race, timer
from torch import Tensor, nn

import boat


def in_torch(model: Callable[[Tensor], object], input: Tensor, seconds: float = 0.05) -> Timer:
    return torch.no_grad()(timer(lambda: model(input), seconds))


def in_onnx_runtime(file: str, input: Tensor) -> Timer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.register_custom_ops_library(boat.onnx_library())
    session = onnxruntime.InferenceSession(file, options)
    feed = {session.get_inputs()[0].name: input.numpy()}
    return timer(lambda: session.run(None, feed))


def in_cpp(programs: Path, name: str) -> Timer:
    flags = [f"filter=^{name}/", "format=json", "min_time=0.1s"]
    command = [programs / "boat_bench", *(f"--benchmark_{flag}" for flag in flags)]
    threads = {**os.environ, "OMP_NUM_THREADS": str(torch.get_num_threads())}
    run = partial(subprocess.run, command, capture_output=True, check=True, env=threads)
    return lambda: float(json.loads(run().stdout)["benchmarks"][0]["real_time"])


def in_cpp_onnx_runtime(programs: Path, file: str, batch: int) -> Timer:
    arguments = [file, boat.onnx_library(), str(batch), str(torch.get_num_threads())]
    return lambda: float(subprocess.check_output([programs / "serve_onnx", *arguments]).split()[0])


def int8_twin(model: nn.Module, example: Tensor) -> str:
    """Quantises weights and activations statically, with the batch norms folded into the layers."""
    boat.export_onnx(model, (example,), "float.onnx", input_names=["input"])
    quantization.quant_pre_process("float.onnx", "folded.onnx", skip_symbolic_shape=True)
    batches = iter([{"input": example.numpy()}])
    reader: Any = type("Reader", (), {"get_next": lambda _: next(batches, None)})()
    quantization.quantize_static(
        "folded.onnx", "int8.onnx", reader, per_channel=True,
        activation_type=quantization.QuantType.QUInt8, weight_type=quantization.QuantType.QInt8,
    )  # fmt: skip
    return "int8.onnx"


def with_pooling_last(model: nn.Module) -> nn.Module:
    """Moves each pooling behind its batch norm and ReLU, so that an int8 engine can fold those."""
    layers = list(model.children())
    for i in range(len(layers) - 2):
        if isinstance(layers[i], nn.MaxPool2d) and isinstance(layers[i + 1], nn.BatchNorm2d):
            layers[i : i + 3] = [*layers[i + 1 : i + 3], layers[i]]
    return nn.Sequential(*layers).eval()


def row(*cells: object) -> str:
    texts = [f"{float(f'{it:.3g}'):g}" if isinstance(it, float) else str(it) for it in cells]
    return f"| {' | '.join(texts)} |"


def header(*names: str) -> str:
    return f"\n{row(*names)}\n{'|---' * len(names)}|"


def against(reference: float, milliseconds: float | None) -> str:
    return "" if milliseconds is None else f"{milliseconds:.3g} ({reference / milliseconds:.1f}x)"


def models_table(programs: Path) -> Iterator[str]:
    ours = ("Python", "C++", "ONNX, Python", "ONNX, C++")
    yield header("Model", "Batch", "Float twin", "Int8 twin", *ours)
    odd = partial(vgg, float_first=True)
    cases: list[tuple[str, Callable[[Kit], nn.Module], int, tuple[int, ...]]] = [
        ("BinaryNet", vgg, 32, (1, 32)),
        ("Bi-Real ResNet-18", bi_real_18, 224, (1,)),
        (
            "Widths 96 to 384, 48 pixels",
            partial(odd, channels=(96, 96, 192, 192, 384, 384), hidden=(512,), side=48),
            48,
            (1,),
        ),
        (
            "Widths 100 to 300, 5 x 5",
            partial(odd, channels=(100, 100, 200, 300), hidden=(300,), side=28, size=5),
            28,
            (4,),
        ),
    ]
    for name, make, side, batches in cases:
        packed, twin = boat.pack(make(Kit(True))), with_pooling_last(make(Kit(False)))
        example = torch.randn(2, 3, side, side)
        boat.export_onnx(packed, (example,), "packed.onnx")
        int8 = int8_twin(twin, example)
        for batch in batches:
            images = torch.randn(batch, 3, side, side)
            timers = {
                "float": in_torch(twin, images),
                "int8": in_onnx_runtime(int8, images),
                "Python": in_torch(packed, images),
                "ONNX, Python": in_onnx_runtime("packed.onnx", images),
                "ONNX, C++": in_cpp_onnx_runtime(programs, "packed.onnx", batch),
            }
            if name == "BinaryNet":
                timers["C++"] = in_cpp(programs, f"binarynet/fused/{batch}")
            ms = race(timers)
            ratios = [against(ms["int8"], ms.get(way)) for way in ours]
            yield row(name, batch, ms["float"], ms["int8"], *ratios)


def linear_table(_: Path) -> Iterator[str]:
    yield header(
        "Input",
        "Rows x inputs x outputs",
        "Float32",
        "Best int8",
        "Packed",
        "Against float32",
        "Against int8",
    )
    cases = [(True, 256, 4096, 4096), (False, 1, 4096, 4096), (False, 256, 4096, 4096)]
    cases += [(False, 1, 2560, 6912), (False, 1, 11008, 4096), (False, 1, 3001, 5003)]
    for on_signs, rows, inputs, outputs in cases:
        input = torch.randn(rows, inputs).sign() if on_signs else torch.randn(rows, inputs)
        twin = nn.Sequential(nn.Linear(inputs, outputs))
        small = [it.to(torch.int8) for it in (input, 100 * twin[0].weight.detach())]  # type: ignore[operator]
        dynamic = torch.ao.quantization.quantize_dynamic(twin, {nn.Linear})
        timers = {
            "float": in_torch(twin, input),
            "packed": in_torch(boat.pack(boat.BinaryLinear(inputs, outputs)), input),
            "_int_mm": in_torch(partial(torch._int_mm, mat2=small[1].t()), small[0]),
            "FBGEMM": in_torch(dynamic, input),
            "ONNX Runtime": in_onnx_runtime(int8_twin(twin, input), input),
        }
        ms = race(timers)
        plain, packed = ms.pop("float"), ms.pop("packed")
        best = min(ms, key=lambda name: ms[name])
        shape = f"{rows} x {inputs} x {outputs}"
        kind = "signs" if on_signs else "floats"
        yield row(
            kind,
            shape,
            plain,
            f"{ms[best]:.3g} ({best})",
            packed,
            plain / packed,
            ms[best] / packed,
        )


# A layer's class and arguments, and the input's shape.
Case = tuple[str, tuple[Any, ...], dict[str, Any], tuple[int, ...]]
USUAL: list[Case] = [
    ("Linear", (64, 64), {}, (8, 64)),
    ("Linear", (512, 512), {}, (32, 512)),
    ("Linear", (4096, 4096), {}, (1, 4096)),
    ("Linear", (4096, 4096), {}, (256, 4096)),
    ("Linear", (768, 3072), {}, (2048, 768)),
    ("Conv2d", (64, 64, 3), {"padding": 1}, (32, 64, 32, 32)),
    ("Conv2d", (512, 512, 3), {"padding": 1}, (1, 512, 7, 7)),
]


def call_text(kind: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
    return (
        f"`{kind}({', '.join([*map(str, arguments), *(f'{k}={v}' for k, v in options.items())])})`"
    )


def random_cases() -> Iterator[Case]:
    """Yields layers and inputs of every kind, from a few numbers up to some millions."""
    pick = random.Random(3).choice
    widths = [1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 33, 64, 100, 256]
    sides = {1: [10, 200, 5000], 2: [3, 7, 14, 32, 100], 3: [4, 16]}
    while True:
        if (dimensions := pick([0, 0, 1, 2, 2, 2, 3])) == 0:
            inputs, outputs = pick([*widths, 1000, 5000]), pick([*widths, 1000])
            rows = pick([1, 8, 60, 200, 1000, 20000])
            case: Case = ("Linear", (inputs, outputs), {}, (rows, inputs))
        else:
            groups, size = pick([1, 1, 1, 2, 8, 48]), pick([1, 3, 3, 5])
            inputs, outputs = (groups * pick(widths if groups < 8 else widths[:4]) for _ in "io")
            options = {"stride": pick([1, 1, 2]), "padding": size // 2, "groups": groups}
            shape = (pick([1, 1, 8]), inputs, *[pick(sides[dimensions])] * dimensions)
            case = (f"Conv{dimensions}d", (inputs, outputs, size), options, shape)
        if math.prod(case[3]) * max(outputs, 32) < 1e8:
            yield case


def shapes_table(_: Path) -> Iterator[str]:
    found: list[tuple[Any, ...]] = []
    for kind, arguments, options, shape in itertools.islice(random_cases(), 300):
        layer, input = (
            getattr(boat, f"Binary{kind}")(*arguments, **options).eval(),
            torch.randn(shape),
        )
        ways = {"unpacked": layer, "packed": boat.pack(layer)}
        ms = race({name: in_torch(it, input, seconds=0.003) for name, it in ways.items()})
        found.append(
            (
                ms["unpacked"] / ms["packed"],
                call_text(kind, arguments, options),
                list(shape),
                *ms.values(),
            )
        )
    found.sort()
    ratios = [it[0] for it in found]
    yield (
        f"\nOf {len(found)} random layers on floats, packing makes the median one "
        f"{statistics.median(ratios):.1f} times as fast, and "
        f"{sum(it < 0.9 for it in ratios)} slower by over a tenth. The worst:"
    )
    yield header("Ratio", "Layer", "Input", "Unpacked", "Packed")
    yield from (row(*it) for it in found[:5])


def train_once(layer: nn.Module, input: Tensor, gradient: Tensor) -> None:
    torch.autograd.grad(layer(input), [input, *layer.parameters()], gradient)


def layers_table(_: Path) -> Iterator[str]:
    yield header(
        "Layer", "Input", "Float, training", "Binary / float", "Float, evaluation", "Binary / float"
    )
    for kind, arguments, options, shape in USUAL:
        layers = {
            "float": getattr(nn, kind)(*arguments, **options),
            "binary": getattr(boat, f"Binary{kind}")(*arguments, **options),
        }
        input = torch.randn(shape, requires_grad=True)
        gradient = torch.randn_like(layers["float"](input))
        trained = race(
            {name: timer(partial(train_once, it, input, gradient)) for name, it in layers.items()}
        )
        used = race({name: in_torch(it.eval(), input) for name, it in layers.items()})
        cells = [
            each for ms in (trained, used) for each in (ms["float"], ms["binary"] / ms["float"])
        ]
        yield row(call_text(kind, arguments, options), list(shape), *cells)


def main() -> None:
    tables = {
        "models": models_table,
        "linear": linear_table,
        "shapes": shapes_table,
        "layers": layers_table,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_intermixed_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"unknown table: {', '.join(sorted(unknown))}")
    programs = options.programs.resolve()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    print(f"Milliseconds a call, on {options.threads} thread(s).")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.tables or tables:
            for line in tables[name](programs):
                print(line, flush=True)


if __name__ == "__main__":
    main()
