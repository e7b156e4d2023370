import copy
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import timm
import torch
import torchvision
import transformers
from models import EXAMPLES
from torch import nn
from torch.nn.utils import prune

import boat

DATA = Path(os.environ.get("BOAT_DATA", "/nonexistent")).absolute()
GPT2 = {"n_layer": 1, "n_embd": 32, "n_head": 2, "vocab_size": 50, "n_positions": 16}
SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 50}


def gpt2():
    config = transformers.GPT2Config(**GPT2, bos_token_id=0, eos_token_id=0)
    return transformers.GPT2LMHeadModel(config)


def images():
    return torch.randn(2, 3, 32, 32)


def tokens():
    return torch.randint(50, (2, 9))


MODELS = {
    "shufflenet": (lambda: torchvision.models.shufflenet_v2_x0_5(num_classes=5), images),
    "vit": (
        lambda: torchvision.models.VisionTransformer(32, 8, 1, 2, 32, 64, num_classes=5),
        images,
    ),
    "swin": (lambda: torchvision.models.SwinTransformer([4, 4], 16, [2], [2], [4, 4]), images),
    "timm-resnet": (lambda: timm.create_model("test_resnet"), images),
    "timm-convnext": (lambda: timm.create_model("test_convnext"), images),
    "timm-vit": (lambda: timm.create_model("test_vit", img_size=32), images),
    "timm-mobilenet": (lambda: timm.create_model("mobilenetv3_small_050"), images),
    "falcon": (lambda: transformers.FalconForCausalLM(transformers.FalconConfig(**SIZES)), tokens),
    "gpt2": (gpt2, tokens),
    "bert": (lambda: transformers.BertForMaskedLM(transformers.BertConfig(**SIZES)), tokens),
    "llama": (
        lambda: transformers.LlamaForCausalLM(
            transformers.LlamaConfig(**SIZES, intermediate_size=48)
        ),
        tokens,
    ),
}


def answer(model, input):
    output = model(input)
    return getattr(output, "logits", output)


def layers_of(model):
    return {name: it for name, it in model.named_modules() if hasattr(it, "planes")}


def fitted(weight, planes):
    rest = weight.flatten(1)
    for _ in range(planes):
        rest = rest - torch.where(rest >= 0, 1, -1) * rest.abs().mean(1, keepdim=True)
    return weight - rest.view_as(weight)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_as_it_comes_answers_as_with_the_fitted_weights_and_trains(name):
    make, make_input = MODELS[name]
    model, input = make().eval(), make_input()
    twin = copy.deepcopy(model)
    assert boat.binarize(model, planes=2) is model
    assert len(layers_of(model)) >= 4
    with torch.no_grad():
        for path in layers_of(model):
            layer = twin.get_submodule(path)
            weight = layer.weight.T if isinstance(layer, transformers.Conv1D) else layer.weight
            weight.copy_(fitted(weight, 2))
        for each in (model, boat.pack(model)):
            torch.testing.assert_close(answer(each, input), answer(twin, input), atol=1e-4, rtol=0)

    optimizer = boat.Optimizer(model.train())
    answer(model, input).square().mean().backward()
    optimizer.step()
    assert all(it.kernel.weight.abs().eq(1).all() for it in layers_of(model).values())


def test_it_says_what_it_did(capsys):
    model = boat.binarize(gpt2(), skip=["*.mlp.c_proj"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().err.splitlines()]
    assert lines[0] == "Made binary, with 1 plane:"
    assert lines[1].startswith("transformer.h.0.attn.c_attn weights moved by ")
    assert lines[4:] == [
        "Left as they were:",
        "transformer.wte it is an embedding",
        "transformer.wpe it is an embedding",
        "transformer.h.0.mlp.c_proj it is in skip",
        "lm_head its weights are tied to those of transformer.wte",
        "Size: 0.060 MB before, 0.029 MB once packed.",
    ]
    assert model.lm_head.weight is model.transformer.wte.weight


def test_types_layouts_frozen_parameters_ties_and_hooks_are_kept():
    first, second, conv = nn.Linear(8, 8), nn.Linear(8, 8), nn.Conv2d(4, 4, 3, bias=False)
    second.weight = first.weight
    calls = []
    first.register_forward_hook(lambda *_: calls.append(1))
    second.register_load_state_dict_pre_hook(lambda *_: None)  # It is bound to the old layer.
    conv.to(torch.bfloat16, memory_format=torch.channels_last).requires_grad_(False).eval()
    model = boat.binarize(nn.ModuleList([first, second, first, conv]), planes=2)
    assert model[0] is model[2]
    assert model[0].kernel is model[1].kernel and model[0].gain is model[1].gain
    assert model[1].bias is second.bias
    model[0](torch.ones(8))
    assert calls == [1]
    del second
    model.load_state_dict(model.state_dict())
    assert {(it.dtype, it.requires_grad) for it in model[3].parameters()} == {
        (torch.bfloat16, False)
    }
    assert model[3].kernel.weight.is_contiguous(memory_format=torch.channels_last)
    assert model[0].training and not any(it.training for it in model[3].modules())


def test_a_layer_that_computes_otherwise_is_left(capsys):
    class Doubled(nn.Linear):
        def forward(self, input):
            return 2 * super().forward(input)

    pruned = prune.l1_unstructured(nn.Linear(4, 4), "weight", 0.5)
    normed = nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))
    model = nn.Sequential(
        Doubled(4, 4), pruned, normed, nn.ConvTranspose1d(2, 2, 2), nn.LazyLinear(2)
    )
    assert not layers_of(boat.binarize(model))
    report = capsys.readouterr().err
    for reason in ("nothing", "Doubled has code of its own", "pruned", "ConvTranspose1d has no"):
        assert reason in report


def test_a_lone_layer_keeps_its_signs_and_a_second_call_changes_nothing():
    layer = nn.Linear(30, 7)
    signs = layer.weight >= 0
    boat.binarize(boat.binarize(layer), planes=2)
    assert isinstance(layer, boat.BinaryLinear)
    assert layer.kernel.bits().equal(signs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": ["lm_head", "transformer.hh"]}, "'transformer.hh' in skip matches no module"),
        ({"skip": "c_attn"}, "whole path"),
        ({"skip": [""]}, "matches no module"),
        ({"planes": 0}, "from 1 to 8"),
        ({}, "the weights of 'transformer.h.0.mlp.c_proj' must be finite"),
    ],
)
def test_an_error_leaves_the_model_as_it_was(options, message):
    model = gpt2()
    nn.init.constant_(model.transformer.h[0].mlp.c_proj.weight, torch.inf)
    before = list(model.modules())
    with pytest.raises(ValueError, match=message):
        boat.binarize(model, **options)
    assert list(model.modules()) == before


def test_every_plane_is_saved_and_loads_into_a_model_from_the_meta_device():
    model, input = boat.binarize(gpt2().eval(), planes=3), tokens()
    boat.save_packed(model, "model.boat")
    with torch.device("meta"):
        empty = boat.pack(boat.binarize(gpt2(), planes=3))
    empty.to_empty(device="cpu").tie_weights()
    boat.load_packed(empty, "model.boat")
    torch.testing.assert_close(answer(empty, input), answer(model, input))
    with pytest.raises(ValueError, match="shape"):
        boat.load_packed(boat.binarize(gpt2(), planes=2), "model.boat")


def test_planes_compile():
    model = boat.binarize(nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(3600, 2)), 2)
    compiled, input = torch.compile(model, backend="aot_eager", fullgraph=True), images()
    for is_training in (True, False):
        model.train(is_training)
        torch.testing.assert_close(compiled(input), model(input))


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_the_trainer_of_transformers_trains_and_resumes():
    passages = [{"input_ids": it, "labels": it} for it in torch.arange(12).repeat(32, 1)]

    def train(resume=None):
        torch.manual_seed(1)
        model = boat.binarize(gpt2(), planes=2)
        arguments = transformers.TrainingArguments(
            "out", max_steps=40, save_steps=20, learning_rate=1e-2, logging_steps=5, use_cpu=True
        )
        trainer = transformers.Trainer(
            model,
            arguments,
            train_dataset=passages,
            optimizer_cls_and_kwargs=(boat.Optimizer, {"lr": 1e-2}),
        )
        trainer.train(resume)
        return trainer

    whole, resumed = train(), train("out/checkpoint-20")
    losses = [it["loss"] for it in whole.state.log_history if "loss" in it]
    assert losses[-1] < losses[0] / 2
    assert whole.optimizer.optimizer.statistics().total_flips > 100
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


def run_example(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *map(str, arguments), "--validate", "--device=cpu"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.skipif(not DATA.exists(), reason="BOAT_DATA is not set")
def test_the_resnet_example_learns():
    with tarfile.open(next((DATA / "cifar10").glob("cifar-10-binary.tar.*"))) as archive:
        archive.extractall(filter="data")
    options = ("--teacher-steps=60", "--steps=100", "--score-at-most=1000")
    report = run_example("binarize_resnet.py", "--data=cifar-10-batches-bin", *options)
    assert report["student"]["accuracy"] > 22  # Chance is 10, and so is the untrained student.
    assert report["file_mb"] < 1.7


@pytest.mark.skipif(not DATA.exists(), reason="BOAT_DATA is not set")
def test_the_gpt2_example_learns():
    options = ("--teacher-steps=2", "--steps=20", "--score-at-most=8")
    report = run_example("binarize_gpt2.py", f"--data={DATA}/text/tiny_shakespeare.txt", *options)
    assert report["student"]["perplexity"] < 1000
    assert report["file_mb"] < 170
