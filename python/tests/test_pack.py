import copy
import inspect
import pickle
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from networks import Residual, integers, random_stack, transformer_block, with_sums_on_thresholds
from safetensors.torch import load_file
from torch import nn

import boat


def calls_in(work):
    """Returns the names of PyTorch's operators that ran."""
    with torch.profiler.profile() as profile:
        work()
    return {event.name.removeprefix("aten::") for event in profile.events()}


@pytest.mark.parametrize("seed", range(60))
def test_random_stacks_answer_exactly_as_they_did(seed):
    model, input = random_stack(seed)
    packed = boat.pack(model)
    assert torch.equal(packed(input), model(input))
    assert str(packed).count("writes bits") == 2


def test_residual_paths_and_functions_are_fused():
    model, images = with_sums_on_thresholds(Residual()), integers(2, 3, 8, 8)
    packed = boat.pack(model)
    assert type(packed) is Residual
    assert isinstance(model.head.kernel, boat.BinaryParameter)
    assert torch.equal(packed(images), model(images))
    assert torch.equal(packed(images, scale=2), model(images, scale=2))
    assert "scale" in inspect.signature(packed.forward).parameters
    assert str(packed).count("xor and popcount on the signs of its input") == 4
    assert "batch_norm" not in calls_in(lambda: packed(images))


class Tricky(nn.Module):
    def __init__(self, trick):
        super().__init__()
        self.trick = trick
        self.layer = boat.BinaryLinear(8, 8)
        self.body = nn.Sequential(boat.BinaryLinear(8, 8), nn.BatchNorm1d(8), boat.Sign())
        self.nothing = Nothing()
        self.seen = []
        self.register_buffer("count", torch.zeros(()))

    def forward(self, x):
        return self.trick(self, self.body(x))


def changes_an_alias(self, x):
    alias = x
    x += self.layer(x)
    return alias


def counts_its_calls(self, x):
    self.count += 1
    return x * self.count


def keeps_its_input(self, x):
    self.seen.append(x)
    return x * len(self.seen)


def sets_an_attribute(self, x):
    self.calls = getattr(self, "calls", 0) + 1
    return x * self.calls


def assigns_to_data(self, x):
    x.data = x.data * 2
    return self.layer(x)


def swallows_an_error(self, x):
    try:
        return x * int(x.shape[0])
    except TypeError:
        return x


def counts_in_a_list(self, x):
    self.seen.append(1)
    return x * len(self.seen)


def gets_none(self, x):
    result = self.nothing(x)
    return x if result is None else -x


class Nothing(nn.Module):
    def forward(self, x):
        return None


def casts_a_part(self, x):
    with torch.autocast("cpu"):
        return self.layer(x).float()


@pytest.mark.parametrize(
    "trick",
    [
        lambda self, x: self.layer(x) if x.sum() > 0 else x,
        lambda self, x: self.layer(x) if isinstance(x, torch.Tensor) else x,
        lambda self, x: self.layer(x) if torch.is_tensor(x) else x,
        lambda self, x: x + torch.rand(8),
        lambda self, x: x @ self.layer.kernel() + x @ self.layer.weight.T,
        lambda self, x: {"twice": (self.layer(x), self.layer(-x))},
        lambda self, x: self.layer(x) if x.dtype is torch.float32 else x,
        lambda self, x: x if hasattr(x, "logits") else self.layer(x),
        lambda self, x: OrderedDict(scores=self.layer(x)),
        assigns_to_data,
        swallows_an_error,
        counts_in_a_list,
        gets_none,
        changes_an_alias,
        counts_its_calls,
        keeps_its_input,
        sets_an_attribute,
        casts_a_part,
    ],
)
def test_code_that_a_trace_would_get_wrong_keeps_its_meaning(trick):
    model = with_sums_on_thresholds(nn.Sequential(Tricky(trick)))
    packed = boat.pack(model)
    for seed in range(3):
        answers = [(torch.manual_seed(seed), it(integers(4, 8)))[1] for it in (packed, model)]
        torch.testing.assert_close(*answers)
        assert type(answers[0]) is type(answers[1])
    assert "fused with batch norm, Sign" in str(packed)


def test_printing_says_why_a_layer_is_not_faster():
    packed = boat.pack(Tricky(lambda self, x: self.layer(x) if x.sum() > 0 else x))
    assert "not fused, as Tricky cannot be traced: symbolically traced" in str(packed)
    assert "table lookups on floats, as no Sign feeds it" in str(packed)
    assert "as it is not in float32" in str(packed.bfloat16())
    assert "too narrow" in str(boat.pack(boat.BinaryConv2d(8, 8, 3, groups=8)))


def test_a_packed_model_follows_later_changes():
    model, input = random_stack(1)
    packed = boat.pack(model)
    seen = []
    changes = [
        lambda it: it.state_dict()["3.gain"].neg_(),
        lambda it: it[0].append(nn.Tanh()).append(boat.Sign()),
        lambda it: it[1][0].register_forward_hook(lambda *_: seen.append(1)),
        lambda it: it.double().float(),
        lambda it: it[3].gain.data.neg_(),
        lambda it: it.train(),
        lambda it: it.eval(),
    ]
    for change in changes:
        change(model), change(packed)
        torch.testing.assert_close(packed(input), model(input))
    assert len(seen) == 10


def test_new_statistics_and_replaced_grandchildren_are_followed():
    model = Tricky(lambda self, x: self.inner.last(x))
    model.inner = nn.Module()
    model.inner.last = boat.BinaryLinear(8, 3)
    packed, input = boat.pack(model), integers(20, 8)
    for it in (packed, model):
        it.eval()(input)
        it.train()(9 + input)
        it.eval()
    torch.testing.assert_close(packed(input), model(input))
    packed.inner.last = nn.Identity()
    assert packed(input).shape == (20, 8)


def test_weights_that_are_loaded_under_inference_mode_are_followed():
    images = integers(2, 3, 8, 8)
    with torch.inference_mode():
        packed = copy.deepcopy(boat.pack(Residual()))
        for _ in range(2):
            model = with_sums_on_thresholds(Residual())
            boat.save_packed(model, "model.boat")
            boat.load_packed(packed, "model.boat")
            assert torch.equal(packed(images), model(images))


def test_a_users_code_gets_the_memory_layout_that_it_had():
    class Viewing(boat.Sign):
        def forward(self, x):
            return super().forward(x.view(len(x), -1))

    class Permuting(nn.Sequential):
        def forward(self, x):
            return self[0](x).permute(0, 2, 3, 1).view(-1, 16)

    conv, images = boat.BinaryConv2d(4, 16, 1), integers(2, 4, 3, 3)
    last = images.to(memory_format=torch.channels_last)
    for model, input in [(nn.Sequential(conv, Viewing()), images), (Permuting(conv), last)]:
        assert torch.equal(boat.pack(model)(input), model.eval()(input))


def test_a_state_dict_of_another_shape_is_refused():
    packed, same, wider = (boat.pack(boat.BinaryLinear(width, 8)) for width in (20, 20, 32))
    with pytest.raises(RuntimeError, match="another shape"):
        packed.load_state_dict(wider.state_dict())
    packed.load_state_dict(same.state_dict())
    assert torch.equal(packed.kernel(), same.kernel())


def test_copies_pickles_threads_and_compilation_agree():
    model, images = with_sums_on_thresholds(Residual()), integers(2, 3, 8, 8)
    with torch.inference_mode():
        packed = boat.pack(model)
    others = [copy.deepcopy(packed), pickle.loads(pickle.dumps(packed)), boat.pack(packed)]
    expected = model(images)
    assert torch.equal(torch.compile(packed, backend="eager")(images), expected)
    with ThreadPoolExecutor(4) as pool:
        assert all(it.equal(expected) for it in pool.map(packed, [images] * 20))
    packed.head.gain.zero_()
    assert all(it(images).equal(expected) for it in others)


@pytest.mark.parametrize("shape", [(5, 8), (8,), (0, 8), (5, 8, 8), (3, 2, 8)])
def test_a_linear_layer_takes_any_leading_dimensions(shape):
    norm = nn.BatchNorm1d(shape[1]) if len(shape) > 1 else nn.Identity()
    model = nn.Sequential(boat.BinaryLinear(8, 8), norm, boat.Sign(), boat.BinaryLinear(8, 3))
    with_sums_on_thresholds(model)
    input = integers(*shape)
    assert torch.equal(boat.pack(model)(input), model(input))


def test_an_input_that_does_not_fit_gets_pytorchs_error():
    packed = boat.pack(random_stack(2)[0])
    with pytest.raises(RuntimeError, match=r"to have .* channels"):
        packed(torch.ones(1, 7, *random_stack(2)[1].shape[2:]))


def test_a_transformer_block_really_runs_the_packed_kernels():
    block, tokens = transformer_block(), torch.randn(3, 4, 32)
    trained = block(tokens)
    packed = boat.pack(nn.TransformerEncoder(block, 1))
    mask = torch.zeros(3, 4, dtype=torch.bool)
    with torch.no_grad():
        torch.testing.assert_close(block.eval()(tokens), trained)
        torch.testing.assert_close(packed(tokens, src_key_padding_mask=mask), trained)
        ran = calls_in(lambda: packed(tokens))
    assert not ran & {
        "_transformer_encoder_layer_fwd",
        "_native_multi_head_attention",
        "bitwise_and",
    }
    trained.square().sum().backward()
    assert block.self_attn.out_proj.kernel.weight.grad.any()


def test_a_gradient_for_the_input_is_right():
    model, input = nn.Sequential(boat.BinaryConv1d(4, 6, 3), nn.Tanh()), torch.randn(2, 4, 9)
    input.requires_grad_()
    gradients = [torch.autograd.grad(it(input).sum(), input) for it in (boat.pack(model), model)]
    torch.testing.assert_close(*gradients)
    packed = boat.pack(model)
    torch.testing.assert_close(torch.func.grad(lambda x: packed(x).sum())(input), gradients[0][0])
    packed.requires_grad_()(input.detach()).sum().backward()
    assert packed[0].gain.grad.any()


def test_a_model_from_the_meta_device_loads_without_float_weights():
    model, images = with_sums_on_thresholds(Residual()), integers(2, 3, 8, 8)
    boat.save_packed(model, "model.boat")
    with torch.device("meta"):
        empty = Residual()
    packed = boat.pack(empty)
    with pytest.raises(ValueError, match="to_empty"):
        boat.load_packed(packed, "model.boat")
    packed.to_empty(device="cpu")
    assert "bitwise_and" not in calls_in(lambda: boat.load_packed(packed, "model.boat"))
    assert torch.equal(packed(images), model(images))
    assert load_file("model.boat")["bits.head.kernel.weight"].shape == (256 * 10 // 8,)


def test_tied_weights_stay_tied_and_are_stored_once(tmp_path):
    def make():
        layers = [nn.Embedding(500, 256), boat.BinaryLinear(256, 256), boat.BinaryLinear(256, 256)]
        model = nn.Sequential(*layers, nn.Linear(256, 500, bias=False))
        model[3].weight, model[2].kernel = model[0].weight, model[1].kernel
        return model

    model, other = make(), boat.pack(make())
    assert other[1].kernel is other[2].kernel
    boat.save_packed(model, "model.boat")
    assert (tmp_path / "model.boat").stat().st_size < 500 * 256 * 4 + 2 * 256 * 256 / 8
    boat.load_packed(other, "model.boat")
    torch.testing.assert_close(other(torch.arange(9)), model(torch.arange(9)), atol=1e-4, rtol=0)
