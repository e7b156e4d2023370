#pragma once

#include <algorithm>
#include <cmath>

#include <boat/detail/launchers.h>
#include "clause_passes.h"
#include "kernels.h"

namespace boat::modules::kernels {

template <typename Launcher>
void launch_cnf(const CnfBatch& given) {
  using detail::launch;
  auto in = given;
  const auto states =
      Launcher::template scratch<std::uint8_t>(in.states == nullptr ? in.batch * in.slots() : 0);
  if (in.states == nullptr) in.states = states.get();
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
  const UseLists lists{in};
  const auto sums = Launcher::template scratch<float>(lists.count());
  detail::sum_segments<Launcher>(
      detail::SegmentSums<float, UseListEdge, UseListEdge, ListedUse>{
          lists.count(), {lists, 0}, {lists, 1}, {lists, uses}, sums.get()},
      in.formula.most_uses);
  launch<Launcher>(in.batch * in.formula.atoms, GatherAtoms{in, sums.get()});
}

/// Launches a functor that has `parts` and `sums`, and adds up the parts. Their number depends on
/// the shapes alone, so results repeat exactly.
/// @param terms The terms of each sum.
/// @param size The number of sums.
template <typename Launcher, typename Parts>
// NOLINTNEXTLINE(readability-non-const-parameter): the functors write to the sums.
void launch_in_parts(Parts functor, std::int64_t terms, std::int64_t size, float* sums,
                     const bool* is_done = nullptr) {
  constexpr std::int64_t kEnoughItems = 1 << 17;  // A thousand for each of 132 multiprocessors.
  constexpr std::int64_t kLeastTerms = 4;         // In a part.
  constexpr std::int64_t kMostParts = 128;
  if (size == 0) return;
  functor.parts = std::clamp<std::int64_t>(
      std::min(kEnoughItems / functor.items(), terms / kLeastTerms), 1, kMostParts);
  if (functor.parts == 1) {
    functor.sums = sums;
    detail::launch_items<Launcher>(functor);
    return;
  }
  const auto parts = Launcher::template scratch<float>(functor.parts * size);
  functor.sums = parts.get();
  detail::launch_items<Launcher>(functor);
  detail::launch_items<Launcher>(AddParts{parts.get(), functor.parts, size, sums, is_done});
}

template <typename Launcher>
void launch_conjunction_backward(const ConjunctionBackward& op) {
  const auto& in = op.in;
  launch_in_parts<Launcher>(WeightGradientParts{op}, in.batch, 2 * in.width * in.rules,
                            op.weight_gradient, in.is_done);
  if (op.concept_gradient == nullptr) return;
  launch_in_parts<Launcher>(ConceptGradientParts{op}, in.rules, in.batch * in.width,
                            op.concept_gradient);
}

template <typename Launcher>
void launch_silence_backward(const SilenceBackward& op) {
  launch_in_parts<Launcher>(SilenceGradientParts{op}, op.in.batch, op.in.classes * op.in.rules,
                            op.selection_gradient);
}

template <typename Launcher>
Kernels thrust_kernels() {
  return {
      .conjunction = detail::launch_items<Launcher, ConjunctionForward>,
      .conjunction_backward = launch_conjunction_backward<Launcher>,
      .silence = detail::launch_items<Launcher, SilenceForward>,
      .silence_backward = launch_silence_backward<Launcher>,
      .dnf_errors = detail::launch_items<Launcher, DnfErrors>,
      .cnf = launch_cnf<Launcher>,
      .has_boolean_kernels = false,
  };
}

}  // namespace boat::modules::kernels
