#pragma once

#include <ATen/core/Tensor.h>

#include <boat/modules/cnf_loss.h>

/// The library's fast paths as plain tensor calls, for tests and benchmarks to compare with.
namespace boat::modules::reference {
/// @addtogroup kernels
/// @{

/// Returns how far each rule holds, as modules::conjunction() does.
at::Tensor conjunction(const at::Tensor& concepts, const at::Tensor& weights);
/// Returns how far each rule holds for Boolean concepts, as a matrix product: \f$\log r = (1 -
/// b)\log(1 - W)\f$. Autograd gives it the right gradient for weights below 1, and not for the
/// concepts.
at::Tensor matrix_conjunction(const at::Tensor& concepts, const at::Tensor& weights);
/// Returns how far each class fires, as modules::disjunction() does.
at::Tensor disjunction(const at::Tensor& firing, const at::Tensor& selection);

/// The constraint loss as its authors write it: on a matrix with a row for each clause and a column
/// for each variable, differentiated by autograd. A sample takes memory for several such matrices.
class DenseCnfLoss {
 public:
  /// Builds the matrices, with the type and device of `options`.
  DenseCnfLoss(Cnf cnf, CnfForm form, const at::TensorOptions& options);

  /// Returns each sample's loss, as CnfLossImpl::per_sample() does. The tensors must have two
  /// dimensions.
  [[nodiscard]] at::Tensor per_sample(const at::Tensor& probabilities,
                                      const Evidence& evidence = {}) const;

 private:
  Cnf cnf_;
  CnfForm form_;
  at::Tensor signs_;  ///< C: 1, -1 or 0. Its columns are the atoms, conjunctions and guards.
  at::Tensor positive_;
  at::Tensor negative_;
  at::Tensor lengths_;
};

/// @}
}  // namespace boat::modules::reference
