#include <boat/modules/reference.h>

#include <ATen/ATen.h>

#include <array>

#include <boat/modules/binarize.h>

namespace boat::modules::reference {
namespace {

at::Tensor clause_matrix(const Cnf& cnf) {
  const std::array<std::int64_t, 3> first_column{0, cnf.atoms(), cnf.atoms() + cnf.conjunctions()};
  auto matrix = at::zeros({cnf.clauses(), first_column.back() + cnf.guards()});
  auto signs = matrix.accessor<float, 2>();
  for (std::int64_t row = 0; row < cnf.clauses(); ++row) {
    for (const auto literal : cnf.clause(row)) {
      const auto column = first_column.at(static_cast<int>(literal.kind())) + literal.index();
      signs[row][column] = literal.negated() ? -1 : 1;
    }
  }
  return matrix;
}

/// Returns every variable's probability and fact, each [batch, variables].
std::pair<at::Tensor, at::Tensor> materialize(const Cnf& cnf, const at::Tensor& probabilities,
                                              const Evidence& evidence) {
  const auto known = evidence.facts.defined() ? evidence.facts.type_as(probabilities)
                                              : at::zeros_like(probabilities);
  const auto atoms = at::where(known == 0, probabilities, known.clamp_min(0));
  std::vector values{atoms};
  std::vector facts{known};
  for (std::int64_t index = 0; index < cnf.conjunctions(); ++index) {
    values.push_back(atoms.new_ones({atoms.size(0), 1}));
    facts.push_back(values.back());
    for (const auto factor : cnf.factors(index)) {
      const auto value = atoms.narrow(1, factor.index(), 1);
      const auto fact = known.narrow(1, factor.index(), 1);
      values.back() = values.back() * (factor.negated() ? 1 - value : value);
      facts.back() = facts.back().minimum(factor.negated() ? -fact : fact);
    }
  }
  for (std::int64_t guard = 0; guard < cnf.guards(); ++guard) {
    values.push_back((evidence.guards == guard).any(1, /*keepdim=*/true).type_as(atoms));
    facts.push_back(2 * values.back() - 1);
  }
  return {at::cat(values, 1), at::cat(facts, 1)};
}

}  // namespace

at::Tensor conjunction(const at::Tensor& concepts, const at::Tensor& weights) {
  const auto failed = at::cat({1 - concepts, concepts}, 1);
  return (1 - failed.unsqueeze(2) * weights).prod(1);
}

at::Tensor matrix_conjunction(const at::Tensor& concepts, const at::Tensor& weights) {
  return at::cat({1 - concepts, concepts}, 1).mm((1 - weights).clamp_min(1e-12).log()).exp();
}

at::Tensor disjunction(const at::Tensor& firing, const at::Tensor& selection) {
  return 1 - (1 - firing * selection).prod(2);
}

DenseCnfLoss::DenseCnfLoss(Cnf cnf, CnfForm form, const at::TensorOptions& options)
    : cnf_(std::move(cnf)),
      form_(form),
      signs_(clause_matrix(cnf_).to(options)),
      positive_(signs_.clamp_min(0)),
      negative_(positive_ - signs_),
      lengths_(signs_.abs().sum(1)) {}

at::Tensor DenseCnfLoss::per_sample(const at::Tensor& probabilities,
                                    const Evidence& evidence) const {
  const auto [values, facts] = materialize(cnf_, probabilities, evidence);
  const auto v = binarize_probabilities(values).unsqueeze(1);
  const auto by_facts = signs_ * facts.unsqueeze(1);                             // Equation 1
  const auto by_values = positive_ * v + negative_ * (1 - v);                    // 2
  const auto deduce = lengths_ - (by_facts == -1).sum(2) == 1;                   // 3
  const auto unsat = (1 - by_values).prod(2);                                    // 4
  const auto keep = at::where(by_values == 1, 1 - by_values, by_values).sum(2);  // 5

  const bool published = form_ == CnfForm::Published;
  const auto counts = published ? at::ones_like(deduce) : ~(by_facts == 1).any(2);
  const auto average = [&](const at::Tensor& terms, const at::Tensor& which) {
    return (terms * which).sum(1) / (published ? counts : which).sum(1).clamp_min(1);
  };
  return (unsat * (deduce & counts)).sum(1) +     // 6
         average(unsat, (unsat == 1) & counts) +  // 7
         average(keep, (unsat == 0) & counts);    // 8 and 9
}

}  // namespace boat::modules::reference
