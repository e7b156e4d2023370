// The CPU's twin of clause_passes.h. A thread takes whole samples, so it can add each gradient
// straight to its atom, in the same order. All samples visit the clauses without a guard, so for
// those a vector holds neighbouring samples.

#include <algorithm>
#include <array>
#include <vector>

#include <boat/detail/parallel.h>
#include "kernels.h"

#define HWY_TARGET_INCLUDE "kernels/cpu_clauses.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include <hwy/aligned_allocator.h>

#include <boat/detail/vectors-inl.h>

HWY_BEFORE_NAMESPACE();
namespace boat::modules::kernels::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;

/// One sample's clauses, from the block at some position on.
class SampleClauses {
 public:
  /// @param states Room for those blocks' states, as in a row of CnfBatch::states.
  SampleClauses(const CnfBatch& in, std::int64_t sample, std::int64_t first_position,
                std::uint8_t* states)
      : in_(&in), sample_(sample), first_position_(first_position), states_(states) {}

  [[nodiscard]] ClauseCounts judge() const {
    const auto assignment = in_->assignment(sample_);
    ClauseCounts counts;
    for_each_clause([&](auto clause, auto& state) {
      counts += ClauseCounts::of(state = assignment.judge(clause));
    });
    return counts;
  }

  /// Adds to the sample's gradient, and then takes that of its facts away.
  void push(ClauseWeights weights) const {
    const auto assignment = in_->assignment(sample_);
    const auto atoms = in_->formula.atoms;
    float* gradient = in_->gradient + sample_ * atoms;
    const auto give = [gradient](std::int32_t atom, float signal) { gradient[atom] += signal; };
    for_each_clause([&](auto clause, auto state) {
      if (state != 0) assignment.push(clause, state, weights, give);
    });
    for (std::int64_t atom = 0; atom < atoms; ++atom)
      gradient[atom] = assignment.facts[atom] == 0 ? gradient[atom] : 0;
  }

 private:
  template <typename Visit>
  void for_each_clause(const Visit& visit) const {
    const auto& formula = in_->formula;
    const auto& room = formula.clause_room;
    for (auto position = first_position_; position <= in_->named; ++position) {
      const auto block = in_->block(sample_, position);
      if (block < 0) continue;
      auto* state = states_ + room.start(position) - room.start(first_position_);
      const auto end = formula.block_clauses[block + 1];
      for (auto clause = formula.block_clauses[block]; clause < end; ++clause)
        visit(clause, *state++);
    }
  }

  const CnfBatch* in_;
  std::int64_t sample_;
  std::int64_t first_position_;
  std::uint8_t* states_;
};

/// The clauses without a guard, which must hold no conjunction, for a vector of samples.
///
/// A literal's value is 2 if a fact makes it true, 1 if the network does, and -2 or -1 if false.
class CommonClauses {
 public:
  explicit CommonClauses(const CnfBatch& in)
      : in_(&in),
        values_(in.formula.atoms * lanes()),
        sums_(in.gradient != nullptr ? values_.size() : 0) {}

  /// Takes `count` samples from `first`, and returns their counts.
  std::array<ClauseCounts, kMaxLanes> judge(std::int64_t first, std::int64_t count) {
    const auto atoms = in_->formula.atoms;
    for (std::int64_t lane = 0; lane < count; ++lane) {
      const auto sample = in_->assignment(first + lane);
      for (std::int64_t atom = 0; atom < atoms; ++atom) {
        const int own = 2 * static_cast<int>(sample.probabilities[atom] >= 0.5F) - 1;
        const int fact = 2 * sample.facts[atom];
        values_[atom * lanes() + lane] =
            static_cast<float>(fact + own * static_cast<int>(fact == 0));
      }
    }
    const hn::RebindToSigned<decltype(kFloats)> integers;
    auto violated = hn::Zero(integers);
    auto satisfied = violated;
    auto deduced = violated;
    auto contradicted = violated;
    const auto add = [&](auto& counts, Mask mask) HWY_ATTR {
      counts = hn::Sub(counts, hn::VecFromMask(integers, hn::RebindMask(integers, mask)));
    };
    for (std::int64_t clause = 0; clause < in_->formula.block_clauses[1]; ++clause) {
      const auto state = state_of(clause);
      add(violated, state.violated);
      add(satisfied, state.satisfied);
      add(deduced, hn::And(state.violated, hn::Eq(state.possible, splat(1))));
      add(contradicted, hn::Eq(state.possible, splat(0)));
    }
    std::array<ClauseCounts, kMaxLanes> counts;
    for (std::int64_t lane = 0; lane < count; ++lane) {
      counts[lane] = {hn::ExtractLane(violated, lane), hn::ExtractLane(satisfied, lane),
                      hn::ExtractLane(deduced, lane), hn::ExtractLane(contradicted, lane)};
    }
    return counts;
  }

  /// Writes the gradients of the samples that were judged, as Assignment::push() gives them.
  /// @param violated,satisfied The samples' ClauseWeights.
  void push(std::int64_t first, std::int64_t count, Floats violated, Floats satisfied) {
    const auto [starts, literals] = in_->formula.clauses;
    std::ranges::fill(sums_, 0.0F);
    for (std::int64_t clause = 0; clause < in_->formula.block_clauses[1]; ++clause) {
      const auto state = state_of(clause);
      const auto deduces = hn::IfThenElseZero(hn::Eq(state.possible, splat(1)), splat(1));
      const auto raise = hn::IfThenElseZero(
          hn::Or(state.violated, state.satisfied),
          hn::Sub(hn::Neg(hn::IfThenElse(state.violated, violated, satisfied)), deduces));
      const auto if_false = hn::IfThenElse(state.satisfied, satisfied, raise);
      for (auto i = starts[clause]; i < starts[clause + 1]; ++i) {
        const auto signal =
            hn::IfThenElse(hn::Gt(value_of(literals[i]), splat(0)), raise, if_false);
        float* sum = &sums_[index_of(literals[i]) * lanes()];
        store(hn::MulAdd(signal, sign_of(literals[i]), load(sum)), sum);
      }
    }
    const auto atoms = in_->formula.atoms;
    for (std::int64_t lane = 0; lane < count; ++lane) {
      float* gradient = in_->gradient + (first + lane) * atoms;
      for (std::int64_t atom = 0; atom < atoms; ++atom)
        gradient[atom] = sums_[atom * lanes() + lane];
    }
  }

 private:
  using Mask = hn::Mask<decltype(kFloats)>;

  struct State {
    Mask violated;
    Mask satisfied;
    Floats possible;  ///< The literals that no fact makes false.
  };

  static HWY_INLINE Floats sign_of(std::int32_t literal) {
    static constexpr std::array kSigns{1.0F, -1.0F};
    return splat(kSigns[literal & 1]);
  }

  [[nodiscard]] HWY_INLINE Floats value_of(std::int32_t literal) const {
    return hn::Mul(load(&values_[index_of(literal) * lanes()]), sign_of(literal));
  }

  [[nodiscard]] HWY_INLINE State state_of(std::int64_t clause) const {
    const auto [starts, literals] = in_->formula.clauses;
    auto best = splat(-2);
    auto possible = splat(0);
    for (auto i = starts[clause]; i < starts[clause + 1]; ++i) {
      const auto value = value_of(literals[i]);
      best = hn::Max(best, value);
      possible = hn::Add(possible, hn::IfThenElseZero(hn::Gt(value, splat(-2)), splat(1)));
    }
    return {hn::Lt(best, splat(0)),
            in_->published ? hn::Gt(best, splat(0)) : hn::Eq(best, splat(1)), possible};
  }

  const CnfBatch* in_;
  hwy::AlignedVector<float> values_;  ///< [atoms, lanes]
  hwy::AlignedVector<float> sums_;    ///< [atoms, lanes]
};

void samples_in_turn(const CnfBatch& in, std::int64_t begin, std::int64_t end) {
  std::vector<std::uint8_t> states(in.states == nullptr ? in.slots() : 0);
  for (auto sample = begin; sample < end; ++sample) {
    const SampleClauses clauses(
        in, sample, 0, in.states == nullptr ? states.data() : in.states + sample * in.slots());
    const auto weights = in.conclude(sample, clauses.judge());
    if (in.gradient == nullptr) continue;
    std::fill_n(in.gradient + sample * in.formula.atoms, in.formula.atoms, 0.0F);
    clauses.push(weights);
  }
}

void samples_in_vectors(const CnfBatch& in, std::int64_t begin, std::int64_t end) {
  CommonClauses common(in);
  const auto room = in.slots() - in.formula.clause_room.common;
  std::vector<std::uint8_t> states(room * lanes());
  for (auto first = begin; first < end; first += lanes()) {
    const auto count = std::min(lanes(), end - first);
    const auto guarded = [&](std::int64_t lane) {
      return SampleClauses(in, first + lane, /*first_position=*/1, states.data() + lane * room);
    };
    auto counts = common.judge(first, count);
    std::array<float, kMaxLanes> violated{};
    std::array<float, kMaxLanes> satisfied{};
    for (std::int64_t lane = 0; lane < count; ++lane) {
      counts[lane] += guarded(lane).judge();
      const auto weights = in.conclude(first + lane, counts[lane]);
      violated[lane] = weights.violated;
      satisfied[lane] = weights.satisfied;
    }
    if (in.gradient == nullptr) continue;
    common.push(first, count, load(violated.data()), load(satisfied.data()));
    for (std::int64_t lane = 0; lane < count; ++lane)
      guarded(lane).push({violated[lane], satisfied[lane]});
  }
}

}  // namespace
}  // namespace boat::modules::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::modules::kernels {
namespace {

HWY_EXPORT(samples_in_turn);
HWY_EXPORT(samples_in_vectors);

}  // namespace

void cpu_cnf(const CnfBatch& in) {
  constexpr std::int64_t kSamples = 16;  // Threads split the samples between vectors.
  const auto& formula = in.formula;
  const auto cost = formula.atoms + 2 * formula.use_room.start(in.named + 1);
  if (in.batch < 3 || in.states != nullptr || formula.has_common_conjunctions ||
      formula.use_room.common < formula.atoms) {
    detail::parallel_for(in.batch, cost, [&](std::int64_t begin, std::int64_t end) {
      HWY_DYNAMIC_DISPATCH(samples_in_turn)(in, begin, end);
    });
    return;
  }
  detail::parallel_for(detail::tiles_of(in.batch, kSamples), 2 * cost,
                       [&](std::int64_t begin, std::int64_t end) {
                         HWY_DYNAMIC_DISPATCH(samples_in_vectors)(
                             in, begin * kSamples, std::min(end * kSamples, in.batch));
                       });
}

}  // namespace boat::modules::kernels
#endif
