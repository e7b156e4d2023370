#pragma once

#include <boat/modules/cnf_loss.h>
#include "kernels/clauses.h"

namespace boat::modules {

/// Turns a batch of logits into valid assignments, on the CPU.
class Decoder {
 public:
  /// Starts from the network's own assignments, with the facts in their places.
  /// @param logits Doubles, [batch, atoms].
  Decoder(const at::Tensor& logits, const at::Tensor& facts, std::int64_t choices);

  /// Replaces the assignments that are not valid by the likeliest that the solver finds.
  /// @param breaks_a_clause Booleans, [batch].
  /// @param evidence Its formula, facts and guards are read. Atoms past the logits are facts.
  void mend(const at::Tensor& breaks_a_clause, const kernels::CnfBatch& evidence,
            const DecodeOptions& options);

  [[nodiscard]] const at::Tensor& values() const { return values_; }
  [[nodiscard]] const at::Tensor& likeliest() const { return likeliest_; }

 private:
  at::Tensor logits_;
  std::int64_t choices_;
  at::Tensor values_;
  at::Tensor likeliest_;
};

}  // namespace boat::modules
