#pragma once

#include <algorithm>
#include <cmath>

#include <boat/detail/launchers.h>
#include "clause_passes.h"
#include "kernels.h"

namespace boat::modules::kernels {

template <typename Launcher>
void launch_cnf(const CnfBatch& in) {
  using detail::launch;
  const auto weights = Launcher::template scratch<ClauseWeights>(in.batch);
  launch<Launcher>(in.batch * in.slots(), JudgeClauses{in});
  const auto parts = 1 + static_cast<std::int64_t>(std::sqrt(in.slots()));
  const auto counts = Launcher::template scratch<ClauseCounts>(in.batch * parts);
  launch<Launcher>(in.batch * parts, CountClauses{in, parts, counts.get()});
  launch<Launcher>(in.batch, WeighClauses{in, parts, counts.get(), weights.get()});
  if (in.gradient == nullptr) return;
  const auto per_sample = in.formula.use_room.start(in.named + 1);
  const auto values = Launcher::template scratch<float>(in.batch * per_sample);
  const UseGradients uses{values.get(), per_sample};
  launch<Launcher>(in.batch * in.slots(), PushClauses{in, weights.get(), uses});
  launch<Launcher>(in.batch * in.formula.atoms, GatherAtoms{in, uses});
}

template <typename Launcher>
void launch_conjunction_backward(const ConjunctionBackward& op) {
  constexpr std::int64_t kMostSums = 1 << 22;
  detail::launch_items<Launcher>(WeightGradients{op});
  if (op.concept_gradient == nullptr) return;
  const auto count = op.in.batch * op.in.width;
  const auto parts =
      std::clamp<std::int64_t>(std::min(op.in.rules / 16, kMostSums / count), 1, 128);
  const auto sums = Launcher::template scratch<float>(parts * count);
  detail::launch_items<Launcher>(ConceptGradientParts{op, parts, sums.get()});
  detail::launch_items<Launcher>(ConceptGradients{op, parts, sums.get()});
}

template <typename Launcher>
Kernels thrust_kernels() {
  return {
      .conjunction = detail::launch_items<Launcher, ConjunctionForward>,
      .conjunction_backward = launch_conjunction_backward<Launcher>,
      .silence = detail::launch_items<Launcher, SilenceForward>,
      .silence_backward = detail::launch_items<Launcher, SilenceBackward>,
      .dnf_errors = detail::launch_items<Launcher, DnfErrors>,
      .cnf = launch_cnf<Launcher>,
  };
}

}  // namespace boat::modules::kernels
