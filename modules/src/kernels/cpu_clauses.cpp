// The CPU's twin of clause_passes.h. A thread takes whole samples, so it can add each gradient
// straight to its atom, in the same order.

#include <algorithm>

#include <boat/detail/parallel.h>
#include "kernels.h"

namespace boat::modules::kernels {
namespace {

void evaluate(const CnfBatch& in, std::int64_t sample) {
  const auto assignment = in.assignment(sample);
  const auto& formula = assignment.formula;
  const auto for_each_clause = [&](const auto& visit) {
    for (std::int64_t position = 0; position <= in.named; ++position) {
      const auto block = in.block(sample, position);
      if (block < 0) continue;
      auto* state = in.states + sample * in.slots() + formula.clause_room.start(position);
      const auto end = formula.block_clauses[block + 1];
      for (auto clause = formula.block_clauses[block]; clause < end; ++clause) {
        visit(clause, *state++);
      }
    }
  };
  for_each_clause([&](auto clause, auto& state) { state = assignment.judge(clause); });
  const auto weights = in.conclude(sample, in.count(sample));
  if (in.gradient == nullptr) return;

  float* gradient = in.gradient + sample * formula.atoms;
  std::fill_n(gradient, formula.atoms, 0.0F);
  const auto give = [gradient](std::int32_t atom, float signal) { gradient[atom] += signal; };
  for_each_clause([&](auto clause, auto state) {
    if (state != 0) assignment.push(clause, state, weights, give);
  });
  for (std::int64_t atom = 0; atom < formula.atoms; ++atom) {
    if (assignment.facts[atom] != 0) gradient[atom] = 0;
  }
}

}  // namespace

void cpu_cnf(const CnfBatch& in) {
  const auto cost = in.formula.atoms + 2 * in.formula.use_room.start(in.named + 1);
  detail::parallel_for(in.batch, cost, [&](std::int64_t begin, std::int64_t end) {
    for (auto sample = begin; sample < end; ++sample) evaluate(in, sample);
  });
}

}  // namespace boat::modules::kernels
