#include <boat/modules/semhash.h>

#include <ATen/ATen.h>
#include <torch/library.h>

#include <cmath>

#include <boat/detail/straight_through.h>

namespace boat::modules {
namespace {

constexpr const char* kSemHash = "boat::modules::SemHash";

at::Tensor semhash_op(const at::Tensor& logits, double noise, double hard_fraction, bool saturating,
                      bool training) {
  SemHashImpl module({noise, hard_fraction, saturating});
  module.train(training);
  return module.forward(logits);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def(
      "semhash(Tensor logits, float noise, float hard_fraction, bool saturating, bool training) -> "
      "Tensor",
      semhash_op);
}

SemHashImpl::SemHashImpl(const SemHashOptions& semhash_options) : options(semhash_options) {
  TORCH_CHECK_VALUE(options.noise >= 0 && std::isfinite(options.noise), kSemHash,
                    ": noise must be finite and at least 0, got ", options.noise);
  TORCH_CHECK_VALUE(options.hard_fraction >= 0 && options.hard_fraction <= 1, kSemHash,
                    ": hard_fraction must be in [0, 1], got ", options.hard_fraction);
}

at::Tensor SemHashImpl::forward(const at::Tensor& logits) const {
  TORCH_CHECK_VALUE(logits.dim() > 0 && logits.is_floating_point(), kSemHash,
                    ": logits must be floating-point, [batch, ...], got ", logits.toString(),
                    " of shape ", logits.sizes());
  if (!is_training()) return (logits > 0).type_as(logits);

  const auto noisy = logits.add(at::randn_like(logits), options.noise);
  auto soft = noisy.sigmoid();
  if (options.saturating) soft = (1.2 * soft - 0.1).clamp(0, 1);
  const auto hard = detail::straight_through(soft, Estimator::Identity, [&](at::Tensor& values) {
    values.mul_(0).add_(noisy > 0);  // NaN stays NaN, so that divergence shows.
  });

  std::vector<c10::SymInt> per_sample(logits.dim(), 1);  // Symbolic under torch.compile.
  per_sample.front() = logits.sym_size(0);
  return at::where(at::rand_symint(per_sample, logits.device()) < options.hard_fraction, hard,
                   soft);
}

void SemHashImpl::pretty_print(std::ostream& stream) const {
  stream << kSemHash << "(noise=" << options.noise << ", hard_fraction=" << options.hard_fraction
         << (options.saturating ? ", saturating)" : ")");
}

}  // namespace boat::modules
