#include "bans.h"

#include <algorithm>
#include <utility>

namespace boat::modules::proof {
namespace {

auto holds_on(const std::vector<bool>& input) {
  return [&input](Literal literal) { return input[literal.atom] != literal.negated; };
}

Ban ban_of(const MatchedFormula& formula, std::int64_t clause, std::size_t classes) {
  Ban ban{{}, std::vector(classes, true)};
  for (const auto literal : formula.cnf().clause(clause)) {
    TORCH_CHECK_VALUE(literal.kind() != CnfLiteral::Kind::Conjunction,
                      "a formula to enforce cannot have conjunctions: write them out as clauses");
    const auto [is_class, index] = formula.meaning(literal);
    if (!is_class) ban.term.push_back({index, !literal.negated()});
    for (std::int64_t label = 0; is_class && label < std::ssize(ban.forbids); ++label) {
      if ((label == index) != literal.negated()) ban.forbids[label] = false;
    }
  }
  return ban;
}

}  // namespace

Bans::Bans(const RuleSet& names, const Cnf& formula, const EnforceOptions& options)
    : options_(&options),
      deadline_(options.proof.seconds),
      formula_(formula, names),
      given_(options.proof.given, names),
      atoms_(names.atoms().size()),
      inputs_(new_circuit()) {
  for (std::int64_t clause = 0; clause < formula.clauses(); ++clause)
    bans_.push_back(ban_of(formula_, clause, names.classes().size()));
  check_that_a_class_is_left(names);
}

void Bans::check_that_a_class_is_left(const RuleSet& names) {
  auto& solver = inputs_->solver;
  std::vector<sat::Lit> applies;
  applies.reserve(bans_.size());
  for (const auto& ban : bans_) applies.push_back(solver.all_of(inputs_->of(ban.term)));
  std::vector<sat::Lit> is_forbidden;
  for (std::size_t label = 0; label < names.classes().size(); ++label) {
    std::vector<sat::Lit> reasons;
    for (std::size_t i = 0; i < bans_.size(); ++i) {
      if (bans_[i].forbids[label]) reasons.push_back(applies[i]);
    }
    is_forbidden.push_back(solver.any_of(reasons));
  }
  if (!solver.solve(is_forbidden)) return;
  std::vector<std::string> culprits;
  std::vector<bool> is_explained(names.classes().size());
  for (std::int64_t i = 0; i < std::ssize(bans_); ++i) {
    if (!solver.holds(applies[i])) continue;
    auto more = is_explained;
    for (std::size_t label = 0; label < more.size(); ++label)
      more[label] = more[label] || bans_[i].forbids[label];
    if (std::exchange(is_explained, more) != more) culprits.push_back(describe(i));
  }
  C10_THROW_ERROR(ValueError, "the requirement cannot be met. On some input, no class obeys: " +
                                  c10::Join("; ", culprits));
}

std::string Bans::describe(std::int64_t clause) const {
  const auto& name = formula_.cnf().clause_name(clause);
  return name.empty() ? formula_.cnf().describe(clause) : name;
}

std::unique_ptr<Circuit> Bans::new_circuit() const {
  auto circuit = std::make_unique<Circuit>(atoms_, deadline_);
  circuit->assume(given_);
  return circuit;
}

const Ban* Bans::against(std::int64_t label, const std::vector<bool>& input) const {
  const auto found = std::ranges::find_if(bans_, [&](const Ban& ban) {
    return ban.forbids[label] && std::ranges::all_of(ban.term, holds_on(input));
  });
  return found == bans_.end() ? nullptr : &*found;
}

bool Bans::can_hold(const Term& term, const Term& more) {
  auto literals = inputs_->of(term);
  for (const auto literal : more) literals.push_back(inputs_->of(literal));
  return inputs_->solver.solve(literals);
}

Term Bans::negations(Literal literal) const {
  const auto listed = options_->opposites.find(literal.atom);
  if (literal.negated || listed == options_->opposites.end()) return {literal.opposite()};
  Term literals;
  for (const auto atom : listed->second) literals.push_back({atom});
  return literals;
}

Term Bans::shortened(Term term) {
  for (auto i = std::ssize(term) - 1; i >= 0; --i) {
    auto others = term;
    others.erase(others.begin() + i);
    if (!can_hold(others, {term[i].opposite()})) term = std::move(others);
  }
  std::ranges::sort(term);
  return term;
}

bool Bans::is_safe(const Rule& rule) {
  return std::ranges::none_of(bans_, [&](const Ban& ban) { return breaks(rule, ban); });
}

std::optional<Rule> Bans::safe_rule(std::int64_t label, Term term, const std::vector<bool>& input) {
  if (against(label, input) != nullptr) return std::nullopt;
  const auto holds = holds_on(input);
  for (const auto& ban : bans_) {
    if (!ban.forbids[label] || !can_hold(term, ban.term)) continue;
    const auto failed = std::ranges::find_if_not(ban.term, holds);

    const auto ways = negations(*failed);
    const auto way = std::ranges::find_if(ways, holds);
    TORCH_CHECK_VALUE(way != ways.end(), "neither the atom of index ", failed->atom,
                      " nor one of its opposites holds on some input");
    term.push_back(*way);
  }
  return Rule{label, shortened(std::move(term))};
}

std::vector<Rule> Bans::outside(const Rule& rule, const Term& term) {
  std::vector<Rule> pieces;
  for (const auto literal : term) {
    for (const auto way : negations(literal)) {
      auto conditions = rule.conditions;
      conditions.push_back(way);
      if (can_hold(conditions)) pieces.push_back({rule.label, shortened(std::move(conditions))});
    }
  }
  return pieces;
}

}  // namespace boat::modules::proof
