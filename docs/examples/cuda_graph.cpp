// Trains a DNF by replaying one captured step. It is built only against a LibTorch with CUDA.

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/torch.h>

#include <iostream>

#include <boat/boat.h>
#include <boat/modules/dnf_loss.h>

int main() {
  if (!torch::cuda::is_available()) return 77;  // CTest's "skipped".
  torch::manual_seed(1);
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());  // Not the default one.
  const auto draw = [](std::int64_t rows) { return torch::rand({rows, 10}, torch::kCUDA).round(); };
  const auto formula = [](const torch::Tensor& bits) {
    return bits.slice(1, 0, 9).view({-1, 3, 3}).prod(2).amax(1, /*keepdim=*/true);
  };
  boat::modules::Dnf dnf({.concepts = 10});
  dnf->to(torch::kCUDA);
  boat::Optimizer optimizer(*dnf, {.bop = {.rate = 1e-4}});

  auto inputs = draw(128);
  const auto step = [&] {
    optimizer.zero_grad();
    dnf_loss(*dnf, dnf->weights(), inputs, formula(inputs), 0, {.regularization = 0}).backward();
    optimizer.step();
  };
  step();  // Makes the optimizer's state.

  at::cuda::CUDAGraph graph;
  graph.capture_begin();
  step();
  graph.capture_end();
  for (int done = 1; done < 2000; ++done) {
    inputs.copy_(draw(128));
    graph.replay();
  }
  optimizer.synchronize();

  dnf->eval();
  const auto test = draw(1000);
  const auto right = dnf(test).eq(formula(test)).sum().item<int>();
  std::cout << right << " of 1000 right after " << optimizer.statistics().steps << " steps\n";
  return right >= 950 && optimizer.statistics().steps == 2000 ? 0 : 1;
}
