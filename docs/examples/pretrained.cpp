// A float model is trained, made binary in one call, and taught to answer as it did before.

#include <torch/torch.h>

#include <iostream>

#include <boat/boat.h>

namespace nn = torch::nn;

int main() {  // NOLINT(bugprone-exception-escape)
  torch::manual_seed(1);
  const auto x = torch::randn({1024, 4});
  const auto y = (x.select(1, 0) * x.select(1, 1) + x.select(1, 2) > 0).to(torch::kLong);
  nn::Sequential model(nn::Linear(4, 64), nn::ReLU(), nn::Linear(64, 64), nn::ReLU(),
                       nn::Linear(64, 2));
  const auto train = [&](torch::optim::Optimizer& optimizer, const torch::Tensor& targets) {
    for (int step = 0; step < 300; ++step) {
      optimizer.zero_grad();
      nn::functional::cross_entropy(model->forward(x), targets).backward();
      optimizer.step();
    }
  };
  torch::optim::Adam adam(model->parameters(), 3e-3);
  train(adam, y);

  //! [binarize]
  const auto answers = model->forward(x).softmax(1).detach();
  std::cout << boat::binarize(model, /*planes=*/2, /*skip=*/{"0", "4"});
  boat::Optimizer optimizer(*model);
  train(optimizer, answers);
  boat::pack(*model);
  //! [binarize]

  const auto accuracy = model->forward(x).argmax(1).eq(y).to(torch::kFloat).mean().item<double>();
  std::cout << "accuracy " << accuracy << '\n';
  return accuracy > 0.98 ? 0 : 1;
}
