// Groups, schedules, frozen bits, measured thresholds, accumulation and 16-bit parameters.

#include <torch/optim/sgd.h>

#include <cmath>

#include "mixed_model.h"
#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

BOAT_TEST_ON(Control, backends());

std::unique_ptr<torch::optim::Optimizer> make_heavy_ball(std::vector<at::Tensor> parameters) {
  return std::make_unique<torch::optim::SGD>(std::move(parameters),
                                             torch::optim::SGDOptions(1).momentum(0.5));
}

TEST_P(Control, EachGroupFollowsItsOwnOptions) {
  for (const auto& factory : {Optimizer::ContinuousFactory(), {make_heavy_ball}}) {
    MixedModel model(device());
    const OptimizerOptions still{
        .learning_rate = 0, .temperature_learning_rate = 0, .bop = {.rate = 0}};
    Optimizer optimizer(model, {.bop = {.rate = 1}}, {{{model.kernel->weight, model.scale}, still}},
                        factory);
    auto before = deep_copy(state_dict(model));
    model.train_with(optimizer, 2);
    for (const auto& [name, tensor] : state_dict(model)) {
      EXPECT_EQ(tensor.equal(before[name]), name != "shift") << name;
    }
    optimizer.options(1).bop.rate = 1;
    model.train_with(optimizer, 1);
    EXPECT_GT(optimizer.statistics().flips, 0);
  }
}

TEST_P(Control, RefusesGroupsThatMakeNoSense) {
  MixedModel model(device());
  const auto make = [&](const std::vector<ParameterGroup>& groups) {
    return Optimizer(model, {}, groups);
  };
  EXPECT_ERROR("group 1 has no parameters", make({ParameterGroup()}));
  EXPECT_ERROR("not a parameter of the model", make({{{row({1})}, {}}}));
  EXPECT_ERROR("'kernel.weight' is in groups 1 and 2",
               make({{{model.kernel->weight}, {}}, {{model.kernel->temperature}, {}}}));
  EXPECT_ERROR("group must be below 1, got 1", Optimizer(model).options(1));
}

TEST(Schedule, HasItsStatedValues) {
  const auto values = [](const Schedule& at) { return std::vector{at(0), at(1), at(4), at(9)}; };
  const auto near = [](const std::vector<double>& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-4), expected);
  };
  EXPECT_THAT(values(linear_schedule(4, 5)), near({1, 2, 5, 5}));
  EXPECT_THAT(values(cosine_schedule(4)), near({1, 0.8536, 0, 0}));
  EXPECT_THAT(values(exponential_schedule(4, 16)), near({1, 2, 16, 16}));
  EXPECT_THAT(values(staircase_schedule(4, 0.5)), near({1, 1, 0.5, 0.25}));
  EXPECT_ERROR("steps must be at least 1", cosine_schedule(0));
  EXPECT_ERROR("cannot end at 0", exponential_schedule(5, 0));
}

TEST_P(Control, SchedulesEqualChangingTheOptionsByHand) {
  const auto train = [&](bool scheduled) {
    at::manual_seed(2);
    MixedModel model(device());
    Optimizer optimizer(model, {.bop = {.rate = 0.5, .threshold = 0.125}});
    const auto halving = staircase_schedule(1, 0.5);
    if (scheduled) optimizer.set_schedules({halving, halving, staircase_schedule(1, 2)});
    for (int step = 0; step < 5; ++step) {
      model.train_with(optimizer, 1);
      if (scheduled) continue;
      auto& options = optimizer.options();
      options.learning_rate /= 2;
      options.temperature_learning_rate /= 2;
      options.bop = {.rate = options.bop.rate / 2, .threshold = options.bop.threshold * 2};
    }
    EXPECT_EQ(optimizer.statistics().thresholds.at("kernel.weight"), 2);
    optimizer.set_schedules({.rate = [](auto) { return NAN; }});
    EXPECT_ERROR("the rate's schedule must be finite", optimizer.step());
    return state_dict(model);
  };
  EXPECT_TRUE(same(train(true), train(false)));
}

TEST_P(Control, NoiseFlipsTheShareAskedForAtAnyScale) {
  for (const auto& [rate, ratio] : {std::pair{1e-2, 1e-3}, {1e-2, 1e-2}, {3e-2, 3e-4}}) {
    const auto faint = at::ones({4000}, device());
    const auto loud = faint.clone();
    Bop optimizer({faint, loud}, {.rate = rate, .flip_ratio = ratio}, Coding::PlusMinus);
    const auto flips_after = [&](int steps) {
      for (int step = 0; step < steps; ++step) {
        faint.mutable_grad() = normal({4000}) / 0x1p30;
        loud.mutable_grad() = faint.grad() * 0x1p40;
        optimizer.step();
      }
      return static_cast<double>(optimizer.statistics().total_flips);
    };
    EXPECT_LT(flips_after(20) / (20 * 8000), 2 * ratio);
    const auto settling = flips_after(280);
    EXPECT_NEAR((flips_after(400) - settling) / (400 * 8000) / ratio, 1, 0.2)
        << rate << ' ' << ratio;
    EXPECT_TRUE(same(faint, loud));
    optimizer.options().rate /= 10;  // The averages are still as large as before.
    flips_after(1);
    EXPECT_LT(optimizer.statistics().flip_ratio, 2 * ratio);
  }
}

TEST_P(Control, OnlyTheFirstUsableGradientsSetTheThreshold) {
  const auto bits = row({0, 1, 1});
  Bop optimizer({bits}, {.rate = 1, .threshold = 0, .flip_ratio = 0.01});
  optimizer.freeze(bits, row({0, 0, 1}) > 0);
  const auto threshold_after = [&](int steps, float gradient) {
    bits.mutable_grad() = row({gradient, -gradient, 1000});
    for (int step = 0; step < steps; ++step) optimizer.step();
    optimizer.synchronize();
    return optimizer.statistics().thresholds.at("group0.tensor0");
  };
  EXPECT_EQ(threshold_after(20, 0), 0);
  EXPECT_ERROR("non-finite", threshold_after(1, INFINITY));
  const auto first = threshold_after(8, 1);
  EXPECT_DOUBLE_EQ(threshold_after(8, 7), 5 * first);
  EXPECT_DOUBLE_EQ(threshold_after(8, 100), 5 * first);
  EXPECT_ERROR("flip_ratio must be in [0, 1]", Bop({bits}, {.flip_ratio = -1}));
}

TEST_P(Control, TheFirstStepFlipsLittleAtTheDefaultRateOrAfterAnOverflow) {
  const auto bits = at::ones({20'000}, device());
  Bop optimizer({bits}, {.bias_correction = true, .flip_ratio = 1e-3});
  bits.mutable_grad() = at::cat({row({INFINITY}), normal({19'999})});
  EXPECT_ERROR("non-finite", (optimizer.step(), optimizer.synchronize()));
  // About 20 of the 20,000 bits should flip.
  EXPECT_THAT((bits != 1).sum().item<std::int64_t>(),
              testing::AllOf(testing::Gt(2), testing::Lt(60)));
  EXPECT_LT(optimizer.statistics().flip_ratio, 3e-3);
}

TEST_P(Control, ALaterGroupOfPlainTensorsHasTheFirstOnesCoding) {
  const auto later = row({1});
  Bop optimizer({row({-1})}, {}, Coding::PlusMinus);
  optimizer.add_param_group({later}, {.rate = 1});
  later.mutable_grad() = row({1});
  optimizer.step();
  EXPECT_TRUE(same(later, row({-1})));
}

TEST_P(Control, FrozenBitsStayUnderEveryMethodUntilTheyAreFreed) {
  for (const auto method : {Method::Boat, Method::Ste, Method::Real}) {
    BinaryParameter bits(row({1, 1, 1}));
    set_method(*bits, method);
    Optimizer optimizer(*bits,
                        {.latent_learning_rate = 1e-9, .bop = {.rate = 0.1, .threshold = 9}});
    const auto push_down = [&] {
      for (int step = 0; step < 30; ++step) {
        optimizer.zero_grad();
        bits().sum().backward();
        optimizer.step();
      }
      return bits->bits().to(at::kFloat);
    };
    EXPECT_TRUE(same(push_down(), row({1, 1, 1})));  // But the averages now press on them.
    optimizer.options() = {.latent_learning_rate = 1, .bop = {.rate = 0.1, .threshold = 0}};
    optimizer.freeze(bits->weight, row({1, 0, 1}) > 0);
    EXPECT_TRUE(same(push_down(), row({1, 0, 1})));
    optimizer.freeze(bits->weight, row({0, 0, 1}) > 0);
    EXPECT_TRUE(same(push_down(), row({0, 0, 1})));
    EXPECT_ERROR("is for bits", optimizer.freeze(bits->temperature, bits->bits()));
    EXPECT_ERROR("the mask must be Boolean", optimizer.freeze(bits->weight, row({1, 1, 1})));
  }
}

TEST_P(Control, AccumulatedGradientsGiveTheStepOfTheWholeBatch) {
  const auto inputs = (4 * normal({16, 8})).round();
  const auto train = [&](std::int64_t parts) {
    at::manual_seed(2);
    BinaryLinear layer(8, 4, {.affine = false});
    layer->to(device());
    Optimizer optimizer(*layer, {.bop = {.rate = 0.5, .flip_ratio = 0.1}});
    for (int step = 0; step < 4; ++step) {
      optimizer.zero_grad();
      for (const auto& part : inputs.chunk(parts)) (layer(part).square().mean() / parts).backward();
      optimizer.step();
    }
    EXPECT_GT(optimizer.statistics().total_flips, 0);
    return optimizer.state_dict();
  };
  EXPECT_TRUE(same(train(4), train(1)));
}

TEST_P(Control, SixteenBitParametersKeepStepsTooSmallForTheirType) {
  for (const auto type : {at::kBFloat16, at::kHalf}) {
    MixedModel model(device());
    model.to(type);
    Optimizer optimizer(model, {.learning_rate = 1e-4, .bop = {.rate = 0.1}});
    const auto descend_from = [&](double start) {
      model.shift.detach().fill_(start);
      for (int step = 0; step < 625; ++step) {
        optimizer.zero_grad();
        (model.shift + model.kernel().sum()).backward();
        optimizer.step();
      }
      return model.shift.item<double>();
    };
    EXPECT_EQ(descend_from(1), 0.9375);
    EXPECT_EQ(descend_from(2), 1.9375);  // A value written from outside counts.
    EXPECT_FALSE(model.kernel->bits().any().item<bool>());
    EXPECT_EQ(optimizer.state_dict().at("state.kernel.weight.momentum").scalar_type(), at::kFloat);
  }
}

TEST_P(Control, AllOfThisResumesExactly) {
  for (const auto& factory : {Optimizer::ContinuousFactory(), {make_heavy_ball}}) {
    const auto make = [&](MixedModel& model) {
      model.to(at::kBFloat16);
      const OptimizerOptions options{.bop = {.rate = 0.1, .flip_ratio = 0.05}};
      Optimizer optimizer(model, options, {{{model.scale}, {.learning_rate = 2e-3}}}, factory);
      optimizer.set_schedules({.learning_rate = cosine_schedule(30), .rate = linear_schedule(30)});
      return optimizer;
    };
    MixedModel whole(device());
    auto first = make(whole);
    first.freeze(whole.kernel->weight, uniform({4, 3, 3, 3}) < 0.5);
    whole.train_with(first, 5);
    MixedModel resumed(device());
    auto second = make(resumed);
    load_state_dict(resumed, state_dict(whole));
    second.load_state_dict(first.state_dict());
    for (const auto& [model, optimizer] : {std::pair{&whole, &first}, {&resumed, &second}}) {
      at::manual_seed(7);
      model->train_with(*optimizer, 20);
    }
    EXPECT_TRUE(same(state_dict(resumed), state_dict(whole)));
    EXPECT_EQ(second.statistics().thresholds, first.statistics().thresholds);
  }
}

}  // namespace
}  // namespace boat::test
