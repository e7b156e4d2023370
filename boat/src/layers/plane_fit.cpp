#include <boat/detail/plane_fit.h>

#include <ATen/ATen.h>
#include <fnmatch.h>

#include <cmath>

#include <boat/detail/names.h>
#include "checks.h"
#include "layers/firmness.h"

namespace boat::detail {
namespace {

constexpr std::int64_t kMostPlanes = 8;
/// That of a bit whose weight has its row's mean size, or more. A bit that flips is left with a
/// firmness of 16, and fine-tuning does best where that is small beside the weights.
constexpr double kUsualFirmness = 256;

}  // namespace

void check_planes(std::int64_t planes) {
  TORCH_CHECK_VALUE(planes >= 1 && planes <= kMostPlanes,
                    "boat::binarize: planes must be from 1 to ", kMostPlanes, ", got ", planes);
}

PlaneFit fit_planes(const std::string& name, const at::Tensor& weights, std::int64_t planes) {
  check_planes(planes);
  const at::NoGradGuard no_grad;
  auto rest = weights.flatten(1).to(at::kFloat);
  const bool has_values = !weights.is_meta();
  if (has_values) {
    check_values("boat::binarize", "the weights of '" + name + "'", "finite", rest,
                 rest.isfinite());
  }
  const auto norm = at::linalg_vector_norm(rest, 2, {}, false, at::kDouble);
  std::vector<at::Tensor> bits;
  std::vector<at::Tensor> scales;
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    const auto is_set = rest >= 0;
    const auto sizes = rest.abs();
    const auto& scale = scales.emplace_back(sizes.mean(1, /*keepdim=*/true));
    const auto firmness = (sizes / scale).nan_to_num_(0).mul_(kUsualFirmness);
    bits.push_back(with_firmness(is_set, firmness, Coding::PlusMinus).type_as(weights));
    rest = rest - at::where(is_set, scale, -scale);
  }
  auto shape = weights.sizes().vec();
  shape.front() *= planes;
  const auto error = (at::linalg_vector_norm(rest, 2, {}, false, at::kDouble) / norm).nan_to_num(0);
  return {.weights = at::stack(bits, 1).view(shape).to(weights.suggest_memory_format()),
          .gain = (at::cat(scales, 1).flatten() * std::sqrt(rest.size(1))).type_as(weights),
          .error = has_values ? error.item<double>() : NAN};
}

std::vector<bool> find_skipped(const std::vector<std::string>& paths,
                               const std::vector<std::string>& patterns) {
  std::vector<bool> skipped(paths.size());
  for (const auto& pattern : patterns) {
    bool is_used = false;
    for (std::size_t i = 0; i < paths.size() && !pattern.empty(); ++i) {
      if (fnmatch(pattern.c_str(), paths[i].c_str(), 0) == 0 ||
          fnmatch((pattern + ".*").c_str(), paths[i].c_str(), 0) == 0) {
        skipped[i] = is_used = true;
      }
    }
    TORCH_CHECK_VALUE(is_used, "boat::binarize: '", pattern, "' in skip matches no module.",
                      suggestion(pattern, paths),
                      " A name is a whole path, in which * stands for any text.");
  }
  return skipped;
}

}  // namespace boat::detail
