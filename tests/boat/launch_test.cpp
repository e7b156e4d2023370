// What a GPU needs of a step: one launch, no waiting, and capture in a graph.

#include <torch/nn/modules/container/modulelist.h>
#include <torch/optim/sgd.h>

#include <cmath>

#include <boat/reference.h>
#include "mixed_model.h"
#include "support/assertions.h"
#include "support/backends.h"
#include "support/graph.h"
#include "support/waits.h"

namespace boat::test {
namespace {

BOAT_TEST_ON(Launch, backends());

TEST_P(Launch, ManyTensorsGetThePlainStepAndTheirOwnCounts) {
  const ThreadCount threads(3);
  for (const int count : {2, 17, 500}) {  // A short table, a long one, and several.
    std::vector<at::Tensor> tensors;
    std::vector<BopStep> plain;
    for (int i = 0; i < count; ++i) {
      const std::int64_t size = i % 7 == 0 ? 0 : i * 37 % 900;
      const auto& bits = tensors.emplace_back(coin_flips({size}));
      bits.mutable_grad() = normal({size});
      plain.push_back({bits.clone(), bits.grad(), at::zeros_like(bits), 0.5, 0.25});
    }
    Bop optimizer(tensors, {.rate = 0.5, .threshold = 0.25});
    const auto before = at::cat(tensors);
    optimizer.step();
    for (int i = 0; i < count; ++i) {
      reference::step(plain[i]);
      EXPECT_TRUE(same(tensors[i], plain[i].bits)) << i << " of " << count;
    }
    EXPECT_EQ(optimizer.statistics().flips, at::cat(tensors).ne(before).sum().item<int>());
    tensors.back().grad()[-1].fill_(NAN);
    EXPECT_ERROR(c10::str("'group0.tensor", count - 1, "' had 1 non-finite"),
                 (optimizer.step(), optimizer.synchronize()));
  }
}

// Beside a large tensor, a GPU's warps take several tiles each.
TEST_P(Launch, ATensorsStepDoesNotDependOnTheOthers) {
  const auto after_steps = [](std::int64_t others, const OptimizerOptions& options) {
    at::manual_seed(4);
    torch::nn::ModuleList model(BinaryParameter(coin_flips({77, 90})),
                                BinaryParameter(at::zeros({others}, device())));
    const auto bits = model->parameters().front();
    const auto gradients = normal({3, 77, 90});
    Optimizer optimizer(*model, options);
    for (const auto& each : model->parameters()) each.mutable_grad() = at::zeros_like(each);
    for (const auto& gradient : gradients.unbind()) {
      bits.grad().copy_(gradient);
      optimizer.step();
    }
    auto state = optimizer.state_dict();
    std::erase_if(state, [](const auto& each) { return !each.first.starts_with("state.0."); });
    EXPECT_FALSE(state.empty());
    state["bits"] = bits;
    state["flips"] = at::tensor(optimizer.statistics().total_flips);
    return state;
  };
  for (const auto& options : {OptimizerOptions{}, {.bop = {.rate = 0.5, .threshold = 0.3}}})
    EXPECT_TRUE(same(after_steps(7'000'000, options), after_steps(1, options)));
}

TEST_P(Launch, NoStepWaits) {
  for (const auto type : {at::kFloat, at::kBFloat16, at::kDouble}) {
    MixedModel model(device());
    model.to(type);
    Optimizer optimizer(model);
    optimizer.set_schedules({.learning_rate = linear_schedule(30)});
    optimizer.freeze(model.kernel->weight, at::rand({4, 3, 3, 3}) < 0.5);
    const Waits waits;
    for (int step = 0; step < 25; ++step) {
      if (step == 5) optimizer.options().bop = {.rate = 0.1, .flip_ratio = 0.01};
      model.backward();
      optimizer.step();
    }
    EXPECT_THAT(Waits::calls(), testing::IsEmpty());
  }
  const Waits waits;
  at::ones({}).item();
  EXPECT_THAT(Waits::calls(), testing::ElementsAre("aten::item"));
}

/// A model whose gradients are written in place, as a graph's backward pass would.
struct Trainee {
  explicit Trainee(at::Device device, const OptimizerOptions& options)
      : model((at::manual_seed(3), device)), optimizer(model, options) {
    for (auto& tensor : model.parameters()) tensor.mutable_grad() = at::zeros_like(tensor);
  }

  void receive(int seed) {
    at::manual_seed(seed);
    for (const auto& tensor : model.parameters()) tensor.grad().normal_();
  }

  std::function<void()> capture_step() {
    return capture(model.scale.device(), [&] { optimizer.step(); });
  }

  MixedModel model;
  Optimizer optimizer;
};

void expect_replays_to_match_the_host(at::Device device, const OptimizerOptions& options) {
  Trainee eager(device, options);
  Trainee replayed(device, options);
  std::function<void()> replay;
  for (int step = 0; step < 40; ++step) {
    eager.receive(step);
    eager.optimizer.step();
    replayed.receive(step);
    if (step == 1 || step == 25) replay = replayed.capture_step();
    if (step == 10) {
      EXPECT_EQ(replayed.optimizer.statistics().steps, 10);
    }
    if (step == 0 || step == 15) {
      replayed.optimizer.step();
    } else {
      replay();
    }
  }
  EXPECT_GT(eager.optimizer.statistics().total_flips, 0);
  for (const auto& [actual, expected] :
       {std::pair{state_dict(replayed.model), state_dict(eager.model)},
        {replayed.optimizer.state_dict(), eager.optimizer.state_dict()}}) {
    for (const auto& [name, tensor] : expected) {
      EXPECT_TRUE(close(actual.at(name), tensor, 1e-5)) << name;
    }
  }
  replayed.model.shift.grad().fill_(NAN);
  replay();
  replay();
  EXPECT_ERROR("by step 42, 'shift' had 2 non-finite", replayed.optimizer.synchronize());
}

TEST_P(Launch, ReplaysTakeTheStepsThatTheHostWould) {
  expect_replays_to_match_the_host(device(), {.learning_rate = 0.1});
  expect_replays_to_match_the_host(
      device(),
      {.learning_rate = 0.1, .bop = {.rate = 0.05, .threshold = 0.3, .bias_correction = true}});
}

TEST_P(Launch, RefusesWhatAReplayWouldMiss) {
  Trainee trainee(device(), {});
  auto& optimizer = trainee.optimizer;
  EXPECT_ERROR("take an ordinary step before capturing", trainee.capture_step());
  optimizer.step();
  optimizer.options().bop.flip_ratio = 0.1;
  EXPECT_ERROR("cannot follow flip_ratio", trainee.capture_step());
  optimizer.options().bop.flip_ratio = 0;
  optimizer.set_schedules({.rate = linear_schedule(9)});
  EXPECT_ERROR("cannot follow schedules", trainee.capture_step());
  optimizer.set_schedules({});
  EXPECT_ERROR("take an ordinary step", trainee.capture_step());  // Bop has no state yet.
  optimizer.step();
  const auto replay = trainee.capture_step();

  const auto& bits = trainee.model.kernel;
  EXPECT_ERROR("freeze() must come before", optimizer.freeze(bits->weight, bits->bits()));
  EXPECT_ERROR("set_schedules() must come before", optimizer.set_schedules({}));
  EXPECT_ERROR("checkpoint must come before", optimizer.load_state_dict(optimizer.state_dict()));
  trainee.model.shift.mutable_grad().reset();
  EXPECT_ERROR("gradients for the same parameters", optimizer.step());

  const auto loose = coin_flips({9});
  loose.mutable_grad() = normal({9});
  Bop bop({loose});
  bop.step();
  capture(device(), [&] { bop.step(); });
  EXPECT_ERROR("add_param_group() must come before", bop.add_param_group({coin_flips({9})}, {}));

  Optimizer with_sgd(trainee.model, {}, [](const auto& parameters) {
    return std::make_unique<torch::optim::SGD>(parameters, torch::optim::SGDOptions(0.1));
  });
  with_sgd.step();
  EXPECT_ERROR("cannot follow another optimizer", capture(device(), [&] { with_sgd.step(); }));
}

TEST_P(Launch, EachReplayDrawsFreshNoise) {
  if (!device().is_cuda()) GTEST_SKIP() << "only a GPU can replay LibTorch's generator";
  BinaryParameter bits(coin_flips({1000}));
  const at::NoGradGuard no_grad;
  auto noisy = bits();
  const auto replay = capture(device(), [&] { noisy = bits(); });
  replay();
  const auto first = noisy.clone();
  replay();
  EXPECT_GT(noisy.ne(first).sum().item<int>(), 990);
}

}  // namespace
}  // namespace boat::test
