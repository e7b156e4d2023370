import random
import subprocess
from pathlib import Path

import onnx
import onnxruntime
import pytest
import torch
from networks import Residual, integers, random_stack, transformer_block, with_sums_on_thresholds
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from torch import nn

import boat

FIXTURE = Path(__file__).parents[2] / "tests/fixtures/version4/model.onnx"
ERRORS = (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.RuntimeException)
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def serve(model, input, with_library=True):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 2
    if with_library:
        options.register_custom_ops_library(boat.onnx_library())
    session = onnxruntime.InferenceSession(model, options)
    return torch.from_numpy(session.run(None, {session.get_inputs()[0].name: input.numpy()})[0])


def operators(file):
    return [node.op_type for node in onnx.load(file).graph.node]


def test_every_plane_is_exported():
    model = nn.Sequential(nn.Conv2d(4, 20, 3, groups=2), nn.ReLU(), nn.Flatten(), nn.Linear(180, 7))
    boat.export_onnx(
        boat.binarize(model.eval(), planes=3), (torch.randn(1, 4, 5, 5),), "model.onnx"
    )
    assert operators("model.onnx").count("Layer") == 2
    input = torch.randn(3, 4, 5, 5)
    torch.testing.assert_close(serve("model.onnx", input), model(input))


@pytest.mark.parametrize("seed", range(6))
def test_random_stacks_answer_exactly_at_any_batch_size(seed):
    model, example = random_stack(seed)
    boat.export_onnx(boat.pack(model), (example[:1],), "model.onnx")
    assert {"LayerToBits", "LayerOnBits", "LayerFromBits"} <= set(operators("model.onnx"))
    for batch in (1, 70):
        input = integers(batch, *example.shape[1:])
        assert torch.equal(serve("model.onnx", input), model(input))


def test_residual_paths_and_transformers_export():
    cases = [
        (with_sums_on_thresholds(Residual()), integers(5, 3, 8, 8), 6),
        (transformer_block().eval(), torch.randn(5, 4, 32), 3),
        (boat.BinaryLinear(7, 3), torch.randn(5, 7), 1),
    ]
    for model, input, layers in cases:
        boat.export_onnx(model, (input[:2],), "model.onnx")
        assert operators("model.onnx").count("Layer") == layers
        torch.testing.assert_close(serve("model.onnx", input), model(input))


def test_one_example_given_twice_makes_two_inputs():
    class Pair(nn.Sequential):
        def forward(self, a, b):
            return self[0](a) - 2 * self[0](b)

    example = torch.ones(2, 4)
    boat.export_onnx(Pair(boat.BinaryLinear(4, 3)), (example, example), "model.onnx")
    read = {name for node in onnx.load("model.onnx").graph.node for name in node.input}
    assert {"a", "b"} <= read


@pytest.mark.parametrize("binarizer", [boat.SemHash(), nn.Sigmoid()])
def test_a_dnf_with_its_encoder_needs_only_standard_operators(binarizer):
    dnf = boat.Dnf(6, 3, 8, selection_probability=0.3)
    model = nn.Sequential(nn.Linear(4, 6), binarizer, dnf)
    input = torch.randn(200, 4)
    boat.export_onnx(model, (input[:1],), "model.onnx")
    expected = model.eval()(input)
    assert expected.std() > 0.1
    torch.testing.assert_close(serve("model.onnx", input, with_library=False), expected)


def test_the_stored_graph_and_packed_file_still_open_and_agree():
    model = nn.Sequential(
        boat.BinaryConv2d(3, 8, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(8), boat.Sign(),
        nn.Flatten(), boat.BinaryLinear(32, 5),
    ).eval()  # fmt: skip
    boat.load_packed(model, FIXTURE.with_suffix(".boat"))
    images = integers(9, 3, 4, 4)
    torch.testing.assert_close(serve(FIXTURE, images), model(images))
    with pytest.raises(ERRORS, match="a NaN reached a Sign"):
        serve(FIXTURE, images / 0)


def test_a_malformed_operator_is_an_error_and_never_a_crash():
    pick = random.Random(0).choice
    refused = 0
    for _ in range(400):
        model = onnx.load(FIXTURE)
        node = pick([it for it in model.graph.node if it.domain == "ai.boat"])
        attribute = pick([it for it in node.attribute if it.ints])
        damage = pick(["number"] * 4 + ["shorten", "remove", "swap", "drop", "rename", "add"])
        if damage == "number":
            place = pick(range(len(attribute.ints)))
            attribute.ints[place] = pick([-(2**63), -1, 0, 1, 2, 3, 33, 2**16, 2**31, 2**62])
        elif damage == "shorten":
            attribute.ints.pop()
        elif damage == "remove":
            node.attribute.remove(attribute)
        elif damage == "swap":
            node.input[pick(range(3))] = pick(
                ["", *node.input, *(it.name for it in model.graph.initializer)]
            )
        elif damage == "drop":
            node.input.pop()
        elif damage == "rename":
            node.op_type = pick(["Layer", "LayerToBits", "LayerOnBits", "LayerFromBits"])
        else:
            node.input.append(pick(node.input))
        try:
            serve(model.SerializeToString(), integers(2, 3, 4, 4))
        except ERRORS:
            refused += 1
    assert refused > 250


def test_the_library_links_neither_pytorch_nor_onnx_runtime():
    entries = subprocess.check_output(["readelf", "--dynamic", boat.onnx_library()], text=True)
    needed = " ".join(line.split()[-1] for line in entries.splitlines() if "NEEDED" in line)
    assert "libstdc++" in needed
    assert not any(name in needed for name in ("torch", "c10", "onnxruntime", "libboat.so"))


def test_what_cannot_be_exported_is_refused_by_name():
    model = nn.Sequential(boat.BinaryLinear(4, 4)).bfloat16()
    with pytest.raises(ValueError, match="'0' must be in float32"):
        boat.export_onnx(model, (torch.ones(2, 4).bfloat16(),), "model.onnx")
    with pytest.raises(TypeError, match="tuple of tensors"):
        boat.export_onnx(model, torch.ones(2, 4), "model.onnx")
