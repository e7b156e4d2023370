#include "decode.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "interruptible_loop.h"
#include "sat/cheapest.h"

namespace boat::modules {
namespace {

/// Infinite logits, which mask a choice, count as this large, so that costs can be subtracted.
constexpr double kLargestLogit = 1e6;

/// One sample as a problem for the solver. The weights of the wishes that an assignment fails add
/// up to minus the logarithm of its probability, less a constant.
class SampleDecoder {
 public:
  SampleDecoder(std::span<const double> logits, std::int64_t choices,
                const kernels::CnfBatch& evidence, std::int64_t sample, double seconds)
      : logits_(logits), formula_(&evidence.formula), solver_(sat::Deadline(seconds)) {
    for (const auto fact : std::span(evidence.facts + sample * formula_->atoms, formula_->atoms))
      atoms_.push_back(fact == 0 ? solver_.variable() : fact * sat::kTrue);
    for (std::int64_t first = 0; first < std::ssize(logits); first += choices)
      choices == 1 ? add_sigmoid(first) : add_softmax(first, first + choices);
    for (std::int64_t position = 0; position <= evidence.named; ++position) {
      if (const auto block = evidence.block(sample, position); block >= 0) add_clauses(block);
    }
  }

  sat::Outcome run(std::int64_t calls, float* values) {
    return find_cheapest(solver_, wishes_, calls, [&] {
      for (std::size_t atom = 0; atom < logits_.size(); ++atom)
        values[atom] = solver_.holds(atoms_[atom]) ? 1 : 0;
    });
  }

 private:
  void add_sigmoid(std::int64_t atom) {
    if (std::abs(atoms_[atom]) == sat::kTrue) return;
    wishes_.push_back({logits_[atom] >= 0 ? atoms_[atom] : -atoms_[atom], std::abs(logits_[atom])});
  }

  /// Requires exactly one atom of a group. They are ranked from the likeliest, and each step down
  /// the ranking costs the difference of two logits.
  void add_softmax(std::int64_t first, std::int64_t end) {
    std::vector<std::int64_t> ranked;
    for (auto atom = first; atom < end; ++atom) {
      if (atoms_[atom] != sat::kFalse) ranked.push_back(atom);
    }
    std::ranges::stable_sort(ranked, std::greater(), [&](auto atom) { return logits_[atom]; });
    auto is_found = sat::kFalse;  // Whether one of the atoms so far is true.
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      const auto atom = ranked[rank];
      if (rank > 0) wishes_.push_back({is_found, logits_[ranked[rank - 1]] - logits_[atom]});
      solver_.require({-is_found, -atoms_[atom]});
      is_found = solver_.either(is_found, atoms_[atom]);
    }
    solver_.require(is_found);
  }

  [[nodiscard]] sat::Lit atom_literal(std::int32_t code) const {
    const auto atom = atoms_[kernels::index_of(code)];
    return kernels::is_negated(code) ? -atom : atom;
  }

  sat::Lit literal(std::int32_t code) {
    if (!kernels::is_conjunction(code)) return atom_literal(code);
    const auto& [starts, factors] = formula_->conjunctions;
    const auto index = kernels::index_of(code);
    auto all = sat::kTrue;
    for (auto i = starts[index]; i < starts[index + 1]; ++i)
      all = solver_.both(all, atom_literal(factors[i]));
    return kernels::is_negated(code) ? -all : all;
  }

  void add_clauses(std::int64_t block) {
    const auto& formula = *formula_;
    const auto& [starts, codes] = formula.clauses;
    std::vector<sat::Lit> literals;
    for (auto clause = formula.block_clauses[block]; clause < formula.block_clauses[block + 1];
         ++clause) {
      literals.clear();
      for (auto i = starts[clause]; i < starts[clause + 1]; ++i)
        literals.push_back(literal(codes[i]));
      solver_.require(literals);
    }
  }

  std::span<const double> logits_;
  const kernels::Formula* formula_;
  sat::Solver solver_;
  std::vector<sat::Lit> atoms_;
  std::vector<sat::Wish> wishes_;
};

}  // namespace

Decoder::Decoder(const at::Tensor& logits, const at::Tensor& facts, std::int64_t choices)
    : logits_(logits.clamp(-kLargestLogit, kLargestLogit).contiguous()),
      choices_(choices),
      likeliest_(at::ones({logits.size(0)}, at::kBool)) {
  auto own = logits_ >= 0;
  if (choices > 1) {
    const auto groups =
        logits_.add(facts, 4 * kLargestLogit).unflatten(1, {logits.size(1) / choices, choices});
    own = (groups.argmax(2, /*keepdim=*/true) == at::arange(choices)).flatten(1);
  }
  values_ = at::where(facts == 0, own, facts > 0).to(at::kFloat).contiguous();
}

void Decoder::mend(const at::Tensor& breaks_a_clause, const kernels::CnfBatch& evidence,
                   const DecodeOptions& options) {
  constexpr const char* kDecode = "boat::modules::CnfLoss::decode: ";
  const auto atoms = logits_.size(1);
  auto is_invalid = breaks_a_clause;
  if (choices_ > 1)  // Facts may make none of a group true, or several.
    is_invalid |= (values_.unflatten(1, {atoms / choices_, choices_}).sum(2) != 1).any(1);
  const auto samples = is_invalid.nonzero().contiguous();
  for_each_interruptibly(samples.numel(), [&](std::int64_t item) {
    const auto sample = samples.const_data_ptr<std::int64_t>()[item];
    const std::span logits(logits_.const_data_ptr<double>() + sample * atoms, atoms);
    auto outcome = sat::Outcome::Impossible;
    try {
      outcome = SampleDecoder(logits, choices_, evidence, sample, options.seconds)
                    .run(options.calls, values_.data_ptr<float>() + sample * atoms);
    } catch (const Undecided& error) {
      throw Undecided(c10::str(kDecode, "sample ", sample, " is ", error.what_without_backtrace()));
    }
    TORCH_CHECK_VALUE(outcome != sat::Outcome::Impossible, kDecode, "no assignment satisfies both ",
                      "the formula and the evidence of sample ", sample);
    likeliest_.data_ptr<bool>()[sample] = outcome == sat::Outcome::Cheapest;
  });
}

}  // namespace boat::modules
