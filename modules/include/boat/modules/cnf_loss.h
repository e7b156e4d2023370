#pragma once

#include <torch/nn/cloneable.h>
#include <torch/nn/pimpl.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boat/modules/cnf.h>
#include <boat/modules/interrupt.h>

namespace boat::modules {
/// @addtogroup constraints
/// @{

/// How a sample's clauses are weighed; docs/constraints.md has the formulas.
enum class CnfForm : std::uint8_t {
  /// Leaves out the clauses that a fact satisfies, and averages over the violated and the satisfied
  /// ones apart. Its scale depends neither on the batch nor on the size of the formula.
  PerSample,
  /// Equations 1 to 9 of Yang, Lee and Park (2022), which average over all clauses. So all are
  /// visited, whatever their guards.
  Published,
};

/// Settings of a CnfLoss.
struct CnfLossOptions {
  /// The atoms come in groups of this many, with a softmax over each. At 1, each has a sigmoid.
  std::int64_t choices = 1;
  /// The weight of the logits' mean square, without which training collapses. The default is twice
  /// the mean chance of the clauses that are unlikely to hold at logits of zero, and at most 0.1:
  /// the first gradients are about as faint as that chance, and a heavier bound drowns them.
  std::optional<double> bound = {};
  CnfForm form = CnfForm::PerSample;  ///< How a sample's clauses are weighed.
  /// Further bounds, which fade over the first #kEarlyPart of training. While the logits are small,
  /// a network cannot settle on a wrong reading that happens to satisfy many clauses. It needs the
  /// `progress` of CnfLossImpl::forward().
  double early_bound = 10;

  static constexpr double kEarlyPart = 0.1;  ///< The share of training in which they fade.
};

/// How hard CnfLossImpl::decode() searches, for each sample.
struct DecodeOptions {
  /// The most calls of the solver that look for a likelier assignment than the first one found.
  std::int64_t calls = 1000;
  double seconds = kSearchSeconds;  ///< The limit on the whole search.
};

/// Valid outputs, on the device of their logits.
struct Decoded {
  at::Tensor values;  ///< Zeros and ones in float32, [batch, atoms].
  /// Booleans, [batch]: whether it is proved that no valid assignment is likelier.
  at::Tensor likeliest;
};

/// What is known of each sample in a batch. Either part may be left out.
struct Evidence {
  /// Signed integers, [batch, atoms]: 1 for true, -1 for false and 0 for unknown. A fact takes the
  /// place of its atom's probability, which then gets no gradient.
  at::Tensor facts = {};
  /// Signed integers, [batch] or [batch, any]: the CnfLiteral::index() of each guard that holds,
  /// padded with -1. A formula with guards requires it.
  at::Tensor guards = {};
};

/// A clause that a sample breaks.
struct Violation {
  std::int64_t sample = 0;     ///< The sample's row in the batch.
  std::int64_t clause = 0;     ///< An index for Cnf::clause().
  std::string description;     ///< The clause's name and first literals.
  bool contradiction = false;  ///< The evidence alone breaks it, so no output can mend it.
};

/// The constraint loss CL-STE: teaches a network to give outputs that obey a formula.
///
/// An atom is true if its probability is at least 0.5, and gradients pass straight through that
/// threshold. Time and memory follow the number of literals visited. The module has no state, and
/// works on whichever device holds its inputs.
///
/// Wherever a tensor is [batch, atoms], any shape that flattens to that will do.
///
/// @snippet constrained_bits.cpp train
class CnfLossImpl : public torch::nn::Cloneable<CnfLossImpl> {
 public:
  /// Prepares the formula's tables.
  /// @throws c10::ValueError If an option is out of range.
  explicit CnfLossImpl(Cnf cnf, const CnfLossOptions& options = {});

  /// Returns the batch's mean loss plus the bound, from logits, [batch, atoms].
  ///
  /// On a CPU, the first contradiction in the evidence gives a warning.
  /// @param progress The share of training done, in [0, 1], for CnfLossOptions::early_bound.
  /// @throws c10::ValueError For a wrong shape, type or device, or a value out of range. On a GPU
  ///   the last is a device-side assertion, so that nothing waits.
  [[nodiscard]] at::Tensor forward(const at::Tensor& logits, const Evidence& evidence = {},
                                   double progress = 1) const;

  /// Returns the loss for probabilities of your own making, such as binarize_logits() gives.
  /// @param logits The network's raw outputs, of any shape, which the bound keeps small.
  [[nodiscard]] at::Tensor forward_with(const at::Tensor& probabilities, const at::Tensor& logits,
                                        const Evidence& evidence = {}, double progress = 1) const;

  /// Returns, for each sample, an assignment that satisfies the formula and the evidence: zeros and
  /// ones, [batch, atoms]. Of each group of CnfLossOptions::choices atoms, exactly one is true.
  ///
  /// It is the network's own, with the facts in their places, if that is valid. Otherwise a solver
  /// looks for the likeliest one, on the CPU and for several samples at once. The result is the
  /// likeliest unless that search reaches a limit, which decode_in_full() tells.
  /// @throws c10::ValueError If no assignment fits a sample's evidence, with the sample's row.
  /// @throws Undecided If a sample's time runs out before any assignment is found.
  [[nodiscard]] at::Tensor decode(const at::Tensor& logits, const Evidence& evidence = {},
                                  const DecodeOptions& options = {}) const {
    return decode_in_full(logits, evidence, options).values;
  }

  /// Returns the same, and which assignments are proved to be the likeliest.
  [[nodiscard]] Decoded decode_in_full(const at::Tensor& logits, const Evidence& evidence = {},
                                       const DecodeOptions& options = {}) const;

  /// Returns each sample's loss, [batch], without the bound.
  [[nodiscard]] at::Tensor per_sample(const at::Tensor& probabilities,
                                      const Evidence& evidence = {}) const;

  /// Returns the same in float32 and outside autograd, with its gradient, [batch, atoms].
  [[nodiscard]] std::pair<at::Tensor, at::Tensor> with_gradient(
      const at::Tensor& probabilities, const Evidence& evidence = {}) const;

  /// Returns the probabilities that forward() uses, [batch, atoms].
  [[nodiscard]] at::Tensor probabilities(const at::Tensor& logits) const;

  /// Returns how many clauses each sample breaks, [batch]. This tracks progress; the loss does not.
  [[nodiscard]] at::Tensor count_violations(const at::Tensor& probabilities,
                                            const Evidence& evidence = {}) const;

  /// Lists those clauses, by sample and then by clause.
  [[nodiscard]] std::vector<Violation> violations(const at::Tensor& probabilities,
                                                  const Evidence& evidence = {}) const;

  /// Lists the clauses all of whose literals the evidence makes false. It draws no inferences.
  [[nodiscard]] std::vector<Violation> contradictions(const Evidence& evidence) const;

  /// Returns the formula.
  [[nodiscard]] const Cnf& cnf() const;
  /// Returns the options, with the bound filled in.
  [[nodiscard]] const CnfLossOptions& options() const { return options_; }

  void reset() override {}
  void pretty_print(std::ostream& stream) const override;

  /// Returns the number by which the op `boat::cnf_loss` finds this formula, while the loss exists.
  [[nodiscard]] std::int64_t formula_number() const;

  struct Compiled;  ///< The formula's tables for the kernels.

 private:
  CnfLossOptions options_;
  std::shared_ptr<const Compiled> compiled_;  ///< Clones share it.
};

/// Holds a CnfLossImpl. It is spelt out so that options and evidence can be given in braces.
class CnfLoss : public torch::nn::ModuleHolder<CnfLossImpl> {
 public:
  /// Holds nothing yet.
  CnfLoss(std::nullptr_t) : ModuleHolder(nullptr) {}
  /// Shares a module.
  CnfLoss(std::shared_ptr<CnfLossImpl> module) : ModuleHolder(std::move(module)) {}
  /// Makes the module.
  explicit CnfLoss(Cnf cnf, const CnfLossOptions& options = {})
      : ModuleHolder(std::make_shared<CnfLossImpl>(std::move(cnf), options)) {}

  /// Calls CnfLossImpl::forward().
  at::Tensor operator()(const at::Tensor& logits, const Evidence& evidence = {},
                        double progress = 1) const {
    return get()->forward(logits, evidence, progress);
  }
};

/// @}
}  // namespace boat::modules
