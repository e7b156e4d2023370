#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

/// What binarize() shares with its twin in Python.
namespace boat::detail {

/// A binary layer's tensors, in the type and memory format of the weights that they stand for.
struct PlaneFit {
  at::Tensor weights;  ///< [outputs × planes, ...]. They carry each bit's first firmness.
  at::Tensor gain;     ///< [outputs × planes]

  double error;  ///< How far the weights moved, as a share of their norm.
};

void check_planes(std::int64_t planes);

/// Fits planes of bits to weights of [outputs, inputs / groups, size...].
/// @param name The layer's, for errors.
/// @throws c10::ValueError For weights that are not finite.
PlaneFit fit_planes(const std::string& name, const at::Tensor& weights, std::int64_t planes);

/// Returns, for each of a model's paths, whether a pattern matches it or one that holds it.
/// @throws c10::ValueError For a pattern that matches none.
std::vector<bool> find_skipped(const std::vector<std::string>& paths,
                               const std::vector<std::string>& patterns);

}  // namespace boat::detail
