import copy
import pickle

import pytest
import torch
from models import Mixed, assert_same, batch, quick, train
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.nn.utils import prune

import boat


def test_a_model_its_parameters_and_groups_all_train_alike():
    first = Mixed()
    models = [copy.deepcopy(first) for _ in range(3)]
    by_shape = [{"params": [p for p in models[2].parameters() if p.dim() == n]} for n in range(5)]
    given = [models[0].parameters(), models[1].named_parameters(), by_shape]
    optimizer = quick(first)
    train(first, optimizer)
    assert optimizer.statistics().total_flips > 0
    assert "dnf.literals.weight" in optimizer.statistics().thresholds
    for model, params in zip(models, given, strict=True):
        assert_same(train(model, quick(params)), first)


def test_names_may_repeat_between_groups():
    model = Mixed()
    expected = copy.deepcopy(model)
    groups = [{"params": part.named_parameters()} for part in (model.conv, model.linear, model.dnf)]
    assert_same(train(model, quick(groups)), train(expected, quick(expected)))


def test_pytorchs_distributed_checkpoints_keep_the_state():
    model, loaded = Mixed(), Mixed()
    optimizer, its_optimizer = quick(model), quick(loaded)
    train(model, optimizer)
    weights, state = copy.deepcopy(get_state_dict(model, optimizer))
    set_state_dict(loaded, its_optimizer, model_state_dict=weights, optim_state_dict=state)
    assert_same(train(loaded, its_optimizer), train(model, optimizer))


def test_changes_that_would_be_lost_are_refused():
    model = Mixed()
    optimizer = quick(model.dnf)
    with pytest.raises(AttributeError, match="load_state_dict"):
        optimizer.state = {}
    optimizer.param_groups[0]["params"].append(model.conv.gain)
    with pytest.raises(ValueError, match="add_param_group"):
        optimizer.step()
    bits, temperature = model.linear.kernel.parameters()
    with pytest.raises(ValueError, match="follow their bits"):
        quick([{"params": bits}, {"params": temperature, "temperature_lr": 0}])
    prune.random_unstructured(model.conv.kernel, "weight", 0.5)
    with pytest.raises(ValueError, match="pruned"):
        quick(model)


def test_continuous_parameters_follow_adamw_under_a_scheduler():
    ours = torch.nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    inputs = torch.randn(8, 3)
    for model, optimizer in [
        (ours, boat.Optimizer(ours, weight_decay=0.1, require_bits=False)),
        (theirs, torch.optim.AdamW(theirs.parameters(), weight_decay=0.1)),
    ]:
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=10)
        for _ in range(10):
            optimizer.zero_grad()
            optimizer.step(lambda model=model: model(inputs).square().sum().backward())
            schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_bop_follows_its_formula_in_both_codings_under_a_scheduler():
    plain = torch.zeros(200, requires_grad=True)
    signs = boat.BinaryParameter(-torch.ones(200), None, boat.Coding.PLUS_MINUS)
    optimizer = boat.Bop([plain, signs.weight], lr=0.5, threshold=0.2)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    average, bits = torch.zeros(200), torch.zeros(200, dtype=torch.bool)
    for step in range(4):
        plain.grad = signs.weight.grad = torch.randn(200)
        average = average.lerp(plain.grad, 0.5 ** (step + 1))
        bits = torch.where(average.abs() > 0.2, average < 0, bits)
        optimizer.step()
        schedule.step()
    assert plain.equal(bits.float())
    assert signs.weight.equal(2.0 * bits - 1)
    torch.testing.assert_close(optimizer.state[plain]["momentum"], average)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("options", [{}, {"rate": 0.1, "flip_ratio": 0.01}])
def test_training_resumes_exactly_from_a_file_a_copy_and_a_pickle(dtype, options):
    model = Mixed().to(dtype)
    optimizer = boat.Optimizer(model, 0.01, **options)
    train(model, optimizer)
    torch.save([model.state_dict(), optimizer.state_dict()], "checkpoint.pt")
    loaded = Mixed().to(dtype)
    resumed = [
        (loaded, boat.Optimizer(loaded.parameters())),
        copy.deepcopy((model, optimizer)),
        pickle.loads(pickle.dumps((model, optimizer))),
    ]
    for part, state in zip(resumed[0], torch.load("checkpoint.pt"), strict=True):
        part.load_state_dict(state)
    train(model, optimizer, seed=4)
    for other, its_optimizer in resumed:
        assert_same(train(other, its_optimizer, seed=4), model)
        assert its_optimizer.statistics().steps == 10


def test_a_state_that_does_not_fit_changes_nothing():
    def trained(layer, steps, **options):
        optimizer = boat.Optimizer(layer, **options)
        for _ in range(steps):
            optimizer.zero_grad()
            layer(torch.randn(5, layer.in_features)).square().sum().backward()
            optimizer.step()
        return optimizer

    layer = boat.BinaryLinear(3, 2)
    optimizer = trained(layer, 2, lr=0.5)
    before = copy.deepcopy(optimizer.state_dict())
    newer = trained(boat.BinaryLinear(3, 2), 3).state_dict()
    newer["param_groups"][0]["boat"]["format_version"] = 99
    for state, cause in [
        (trained(boat.BinaryLinear(4, 2), 3).state_dict(), "shape"),
        (boat.Optimizer(Mixed()).state_dict(), "other parameter groups"),
        (torch.optim.Adam(layer.parameters()).state_dict(), "not the state"),
        (newer, "99"),
    ]:
        with pytest.raises(ValueError, match=cause):
            optimizer.load_state_dict(state)
        after = optimizer.state_dict()
        torch.testing.assert_close(after["state"], before["state"], rtol=0, atol=0)
    assert before["state"]
    assert optimizer.statistics().steps == 2
    assert optimizer.param_groups[0]["lr"] == 0.5


def test_an_added_group_trains_and_the_others_keep_their_state():
    model = Mixed()
    optimizer = quick(model.dnf)
    train(model, optimizer)
    before = optimizer.state[model.dnf.literals.weight]["momentum"].clone()
    with pytest.raises(ValueError, match="rate"):
        optimizer.add_param_group({"params": model.linear.parameters(), "rate": 2})
    optimizer.add_param_group({"params": model.linear.parameters(), "temperature_lr": 0})
    assert optimizer.state[model.dnf.literals.weight]["momentum"].equal(before)
    bits = model.linear.kernel.bits()
    train(model, optimizer)
    assert not model.linear.kernel.bits().equal(bits)
    assert (model.linear.kernel.temperature == 0.1).all()


def test_frozen_bits_stay_while_their_temperatures_learn():
    model = Mixed()
    model.linear.kernel.weight.requires_grad_(False)
    optimizer = quick(p for p in model.parameters() if p.requires_grad)
    optimizer.freeze(model.conv.kernel.weight, torch.ones(4, 1, 3, 3, dtype=torch.bool))
    before = copy.deepcopy(model)
    train(model, optimizer)
    assert model.conv.kernel.weight.equal(before.conv.kernel.weight)
    assert model.linear.kernel.weight.equal(before.linear.kernel.weight)
    assert not model.linear.kernel.temperature.equal(before.linear.kernel.temperature)


def test_state_follows_a_model_that_is_converted_later():
    model = Mixed()
    optimizer = quick(model)
    train(model, optimizer).to(torch.float64, memory_format=torch.channels_last)
    flips = optimizer.statistics().total_flips
    train(model, optimizer)
    assert optimizer.statistics().total_flips > flips
    assert model.dnf.literals.weight.dtype == torch.float64
    assert model.dnf.literals.temperature.dtype == torch.float32


def test_a_grad_scaler_under_autocast_changes_no_step_and_skips_overflows():
    def run(model, scaler):
        optimizer = quick(model)
        torch.manual_seed(2)
        for factor in [1, 1, torch.inf, 1] if scaler.is_enabled() else [1, 1, None, 1]:
            images, targets = batch()
            with torch.autocast("cpu", torch.bfloat16):
                loss = (model(images) - targets).square().mean()
            if factor is not None:
                optimizer.zero_grad()
                scaler.scale(factor * loss).backward()
                scaler.step(optimizer)
                scaler.update()
        assert optimizer.statistics().steps == 3
        return model

    model = Mixed()
    scaled = run(copy.deepcopy(model), torch.amp.GradScaler("cpu"))
    assert_same(run(model, torch.amp.GradScaler("cpu", enabled=False)), scaled)


def test_mistakes_are_named():
    model = Mixed()
    for make, cause in [
        (lambda: boat.Optimizer(torch.nn.Linear(1, 1)), "no parameter belongs"),
        (lambda: boat.Optimizer([model.dnf.literals.temperature]), "without their bits"),
        (lambda: boat.Optimizer([{"params": model.parameters(), "learning_rate": 1}]), "'lr'"),
        (lambda: boat.Bop([{"params": [model.conv.kernel.weight], "rate": 1}]), "'lr'"),
        (lambda: boat.Bop(model.dnf.parameters()), "use boat.Optimizer"),
        (lambda: boat.Bop([torch.randn(3, requires_grad=True)]), "0 or 1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make()
    optimizer = quick(model)
    with pytest.warns(UserWarning, match="no parameter has a gradient"):
        optimizer.step()
    model.conv.gain.grad = torch.full((4,), torch.nan)
    with pytest.raises(ValueError, match=r"conv\.gain"):
        optimizer.step()
    boat.set_method(model, boat.Method.STE)
    with pytest.raises(ValueError, match="new method"):
        optimizer.step()
