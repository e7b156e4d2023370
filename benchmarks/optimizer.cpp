#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <boat/layers.h>
#include "comparison.h"
#include "plain_boat.h"

namespace boat::bench {
namespace {

/// A weight's seven floats are read, and the four that change are written. Flips are too rare to
/// count.
constexpr double kBytesOfAStep = 44;

/// Bop, the temperatures' Adam and the clip, on `parameters` tensors of `count` weights.
Work prepare_step(std::int64_t parameters, std::int64_t count, const Setup& setup) {
  const auto model = std::make_shared<torch::nn::Module>();
  for (std::int64_t i = 0; i < parameters; ++i) {
    const BinaryParameter bits(at::rand({count}, setup.device) < 0.5);
    model->register_module(std::to_string(i), bits.ptr());
    bits->temperature.detach().uniform_(0, kMaxTemperature);
    // In a check, a third of the bits cross the threshold at once.
    for (auto& tensor : bits->parameters()) {
      tensor.mutable_grad() = at::empty_like(tensor).normal_(0, setup.checking ? 0.1 : 0.01);
    }
  }
  return [model, step = stepper(*model, setup.is_fused()), checking = setup.checking] {
    step();
    return checking ? model->parameters() : std::vector<at::Tensor>();
  };
}

/// Returns a function that counts a step and gives its gradient. Each step reads it from another
/// place, or all bits would soon agree with theirs.
auto noise_like(const at::Tensor& bits, const std::shared_ptr<std::int64_t>& count) {
  constexpr std::int64_t kPlaces = 1024;
  constexpr std::int64_t kApart = 64;
  return [=, noise = at::randn({bits.numel() + kPlaces * kApart}, bits.options())] {
    return noise.narrow(0, ++*count % kPlaces * kApart, bits.numel()).view_as(bits);
  };
}

/// The default rule on a square mask with a budget, beside the same step without one, as "free".
Work prepare_budget_step(std::int64_t side, const Budget& budget, std::int64_t group,
                         const Setup& setup) {
  const auto start =
      (at::arange(side * side, setup.device) % group < budget.ones).view({side, side});
  const auto mask = setup.is_fused() ? BinaryParameter(start, budget, kNoNoise)
                                     : BinaryParameter(start, kNoNoise);
  const auto optimizer = std::make_shared<Optimizer>(*mask.ptr());
  optimizer->set_schedules({.learning_rate = [](auto /*done*/) { return 0.5; }});
  return [=, next_gradient = noise_like(mask->weight, std::make_shared<std::int64_t>(0))] {
    mask->weight.mutable_grad() = next_gradient();
    optimizer->step();
    return std::vector<at::Tensor>();  // The two paths flip different bits.
  };
}

/// The default rule on one tensor, beside its plain form and, as "adam", LibTorch's fused Adam on
/// as many latents. Gradients are noise, which flips bits as often as training does.
Work prepare_default_step(const std::vector<std::int64_t>& shape, at::ScalarType type,
                          const Setup& setup) {
  const auto model = std::make_shared<BinaryParameterImpl>(at::rand(shape, setup.device) < 0.5,
                                                           kNoNoise, Coding::PlusMinus);
  model->to(type);
  const auto bits = model->weight;
  const auto count = std::make_shared<std::int64_t>(0);
  const auto next_gradient = noise_like(bits, count);
  if (setup.path == "adam" && !setup.checking) {  // It has other results, so none to check.
    return [=, mean = at::zeros_like(bits), square = at::zeros_like(bits)] {
      const at::NoGradGuard no_grad;
      const auto gradient = next_gradient();
      at::_fused_adam_({bits}, {gradient}, {mean}, {square}, {},
                       {at::full({}, *count, bits.options().dtype(at::kFloat))}, 1e-3, 0.9, 0.999,
                       /*weight_decay=*/0, 1e-8, /*amsgrad=*/false, /*maximize=*/false);
      return std::vector<at::Tensor>();
    };
  }
  const auto optimizer = std::make_shared<Optimizer>(*model);
  optimizer->set_schedules({.learning_rate = [](auto /*done*/) { return 0.5; }});
  const auto state = optimizer->state_dict();
  const auto firmness = state.at("state.weight.firmness");
  const auto power = state.at("state.weight.power");
  return [=, kept = model] {
    bits.mutable_grad() = next_gradient();
    if (setup.is_fused()) {
      optimizer->step();
    } else {
      reference::step(InertiaStep{bits, bits.grad(), firmness, power, *count, /*pace=*/0.5,
                                  /*inertia=*/1, /*age=*/0, Coding::PlusMinus});
    }
    return std::vector{firmness, power};
  };
}

/// Two training steps in bfloat16, from the making of 8 layers of 1,024 by 1,024 weights, so that
/// the peak memory counts the weights, the gradients and the state.
Work prepare_bfloat16_training(const Setup& setup) {
  return [=] {
    torch::nn::Module model;
    std::vector<BinaryLinear> layers;
    for (int i = 0; i < 8; ++i) {
      layers.emplace_back(model.register_module(std::to_string(i), BinaryLinear(1024, 1024)));
      layers.back()->to(setup.device, at::kBFloat16);
    }
    Optimizer optimizer(model);
    for (int step = 0; step < 2; ++step) {
      optimizer.zero_grad();
      auto values = at::randn({2, 1024}, layers.front()->gain.options());
      for (auto& layer : layers) values = layer(values);
      values.square().mean().backward();
      optimizer.step();
    }
    return std::vector<at::Tensor>();
  };
}

/// Forward and backward.
Work prepare_noise(std::int64_t count, const Setup& setup) {
  const auto bits = at::empty({count}, setup.device).bernoulli_().requires_grad_();
  const auto temperature = at::empty_like(bits).uniform_(0, kMaxTemperature).requires_grad_();
  const auto gradient = at::randn_like(bits);
  const auto uniform = [=] {  // A check needs the numbers that our path draws.
    if (!setup.checking) return at::rand_like(bits);
    return noise(at::zeros_like(bits), at::ones_like(bits), noise_key(setup.device));
  };
  return [=] {
    const auto noisy = setup.is_fused() ? noise(bits, temperature, noise_key(setup.device))
                                        : reference::noise(bits, temperature, uniform());
    auto results = torch::autograd::grad({noisy}, {bits, temperature}, {gradient});
    results.push_back(noisy);
    return results;
  };
}

}  // namespace

std::vector<Comparison> optimizer_comparisons() {
  constexpr std::int64_t kLarge = 1 << 24;
  std::vector<Comparison> comparisons;
  for (const auto& [work, type] :
       {std::pair{"default_step", at::kFloat}, {"default_step_bfloat16", at::kBFloat16}}) {
    for (const auto& shape : std::vector<std::vector<std::int64_t>>{
             {256, 256}, {4096, 4096}, {kLarge}, {kLarge / 64, 64}}) {
      // A weight and its gradient are read, and its byte of state is read and written.
      const auto bytes = static_cast<double>((2 * at::elementSize(type) + 2) * kLarge);
      comparisons.push_back({.work = work,
                             .shape = c10::Join("x", shape),
                             .prepare = std::bind_front(prepare_default_step, shape, type),
                             .baselines = {"adam", "plain"},
                             .bytes = c10::multiply_integers(shape) == kLarge ? bytes : 0});
    }
  }
  for (const std::int64_t side : {256, 4096}) {
    for (const auto& [name, budget, group] :
         {std::tuple{"tensor", Budget{.ones = side * side / 10}, side * side},
          {"row", Budget{.ones = side / 10, .per = Budget::kRow}, side},
          {"2:4", Budget{.ones = 2, .per = 4}, 4}}) {
      comparisons.push_back({"budget_step",
                             c10::str(name, "-", side, "x", side),
                             std::bind_front(prepare_budget_step, side, budget, group),
                             {"free"}});
    }
  }
  comparisons.push_back({"bfloat16_training", "8x1024x1024", prepare_bfloat16_training, {}});
  for (const std::int64_t count : {std::int64_t{1 << 16}, kLarge / 10, kLarge}) {
    const auto shape = std::to_string(count);
    comparisons.push_back({.work = "step",
                           .shape = shape,
                           .prepare = std::bind_front(prepare_step, 1, count),
                           .bytes = count == kLarge ? kBytesOfAStep * kLarge : 0});
    comparisons.push_back({"noise", shape, std::bind_front(prepare_noise, count)});
  }
  comparisons.push_back({"step", "200x1024", std::bind_front(prepare_step, 200, 1024)});
  return comparisons;
}

}  // namespace boat::bench
