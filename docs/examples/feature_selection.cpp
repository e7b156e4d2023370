// A mask with a budget of 6 ones finds the 6 inputs of 100 that a target depends on. Two of them
// matter only through their product, so no correlation with the target would show them.

#include <torch/torch.h>

#include <iostream>

#include <boat/boat.h>

namespace nn = torch::nn;

//! [model]
struct SelectorImpl : nn::Module {
  boat::BinaryParameter mask = register_module(
      "mask", boat::BinaryParameter(torch::arange(100) < 6, boat::Budget{.ones = 6}));
  nn::Sequential network = register_module(
      "network", nn::Sequential(nn::Linear(100, 64), nn::ReLU(), nn::Linear(64, 1)));

  torch::Tensor forward(const torch::Tensor& x) { return network->forward(x * mask()).flatten(); }
};
TORCH_MODULE(Selector);
//! [model]

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  torch::manual_seed(argc > 1 ? std::stoi(argv[1]) : 1);
  const auto informative = torch::randperm(100).slice(0, 0, 6);
  const auto x = torch::randn({8192, 100});
  const auto a = x.index_select(1, informative).unbind(1);
  const auto y = a[0] - a[1] + a[2].abs() + a[3].sin() + a[4] * a[5] + 0.1 * torch::randn(8192);

  Selector model;
  boat::Optimizer optimizer(*model, {.learning_rate = 3e-3});
  for (int step = 0; step < 2000; ++step) {
    const auto rows = torch::randint(8192, {128}, torch::kLong);
    optimizer.zero_grad();
    torch::mse_loss(model(x.index_select(0, rows)), y.index_select(0, rows)).backward();
    optimizer.step();
  }

  const auto selected = model->mask->bits().nonzero().flatten();
  const auto expected = std::get<0>(informative.sort());
  for (const auto& [name, inputs] :
       {std::pair{"informative:", expected}, {"selected:   ", selected}}) {
    std::cout << name;
    for (const auto& input : inputs.unbind()) std::cout << ' ' << input.item<int>();
    std::cout << '\n';
  }
  return selected.equal(expected) ? 0 : 1;
}
