#include <boat/modules/cnf.h>

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>
#include <unordered_set>

namespace boat::modules {
namespace {

using Kind = CnfLiteral::Kind;

constexpr const char* kCnf = "boat::modules::Cnf: ";
constexpr std::size_t kLiteralsDescribed = 10;

void check_name(const std::string& name) {
  TORCH_CHECK_VALUE(std::ranges::none_of(name, [](unsigned char byte) { return byte < ' '; }), kCnf,
                    "a name must be one line, without control characters, got '", name, "'");
  TORCH_CHECK_VALUE(!name.starts_with(' ') && !name.ends_with(' '), kCnf,
                    "a name cannot start or end with a space, got '", name, "'");
}

void sort_and_merge(std::vector<CnfLiteral>& literals) {
  std::ranges::sort(literals);
  literals.erase(std::ranges::unique(literals).begin(), literals.end());
}

/// Returns the first of two neighbours that are a variable and its negation, or the end.
auto find_opposites(const std::vector<CnfLiteral>& sorted) {
  return std::ranges::adjacent_find(sorted, [](auto left, auto right) { return left == !right; });
}

}  // namespace

CnfLiteral::CnfLiteral(std::int64_t index, Kind kind) {
  TORCH_CHECK_VALUE(index >= 0 && index < Cnf::kMostVariables, kCnf, "a formula has at most ",
                    Cnf::kMostVariables, " variables of a kind, got the index ", index);
  code_ = static_cast<std::int32_t>(8 * index) + 2 * static_cast<int>(kind);
}

CnfLiterals Cnf::Lists::at(std::int64_t index) const {
  TORCH_CHECK_INDEX(index >= 0 && index < size(), kCnf, "the index must be in [0, ", size(),
                    "), got ", index);
  return {literals.data() + (index == 0 ? 0 : ends[index - 1]), literals.data() + ends[index]};
}

void Cnf::Lists::check_room(std::int64_t more) const {
  TORCH_CHECK_VALUE(more <= kMostLiterals - std::ssize(literals), kCnf, more,
                    " more literals would pass the limit of ", kMostLiterals);
}

void Cnf::Lists::push_back(CnfLiterals list) {
  check_room(std::ssize(list));
  literals.insert(literals.end(), list.begin(), list.end());
  ends.push_back(static_cast<std::int32_t>(literals.size()));
}

std::optional<CnfLiteral> Cnf::find(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  if (!name.starts_with('x')) return std::nullopt;
  std::int64_t number = 0;  // Atoms without a name are called x1, x2 and so on.
  std::from_chars(name.data() + 1, name.data() + name.size(), number);
  if (number < 1 || number > atoms_) return std::nullopt;
  const CnfLiteral atom(number - 1);
  return this->name(atom) == name ? std::optional(atom) : std::nullopt;
}

void Cnf::check_free(const std::string& name) const {
  check_name(name);
  TORCH_CHECK_VALUE(!find(name), kCnf, "the name '", name, "' is taken");
}

void Cnf::check_has(CnfLiteral literal) const {
  const std::array counts{atoms(), conjunctions(), guards()};
  TORCH_CHECK_VALUE(literal.index() < counts.at(static_cast<int>(literal.kind())), kCnf,
                    "a literal of index ", literal.index(), " is not from this formula");
}

void Cnf::give_name(CnfLiteral variable, const std::string& name) {
  check_free(name);
  by_name_.emplace(name, variable);
  names_.emplace(variable.code(), name);
}

CnfLiteral Cnf::add_atom(const std::string& name) {
  const CnfLiteral atom(atoms_);
  if (!name.empty() && name != "x" + std::to_string(atoms_ + 1)) {
    give_name(atom, name);
  } else if (!by_name_.empty()) {
    check_free("x" + std::to_string(atoms_ + 1));
  }
  ++atoms_;
  return atom;
}

std::vector<CnfLiteral> Cnf::add_atoms(const std::string& name, std::int64_t count) {
  TORCH_CHECK_VALUE(count >= 0 && count <= kMostVariables - atoms_, kCnf,
                    "count must be from 0 to ", kMostVariables - atoms_, ", got ", count);
  const auto numbered = [&](std::int64_t i) { return name + "(" + std::to_string(i) + ")"; };
  for (std::int64_t i = 0; i < count; ++i) check_free(numbered(i));
  std::vector<CnfLiteral> added;
  added.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) added.push_back(add_atom(numbered(i)));
  return added;
}

CnfLiteral Cnf::add_guard(const std::string& name) {
  TORCH_CHECK_VALUE(!name.empty(), kCnf, "a guard needs a name");
  const CnfLiteral guard(guards_, Kind::Guard);
  give_name(guard, name);
  ++guards_;
  return guard;
}

CnfLiteral Cnf::add_conjunction(CnfLiterals factors) {
  for (const auto factor : factors) {
    check_has(factor);
    TORCH_CHECK_VALUE(factor.kind() == Kind::Atom, kCnf, "a conjunction is of atoms, got '",
                      name(factor), "'");
  }
  auto merged = factors.vec();
  sort_and_merge(merged);
  TORCH_CHECK_VALUE(!merged.empty() && std::ssize(merged) <= kMostFactors, kCnf,
                    "a conjunction has from 1 to ", kMostFactors, " factors, got ", merged.size());
  const auto opposed = find_opposites(merged);
  TORCH_CHECK_VALUE(opposed == merged.end(), kCnf, "a conjunction of '", name(*opposed),
                    "' and its negation never holds");
  const CnfLiteral conjunction(conjunctions(), Kind::Conjunction);
  conjunctions_.push_back(merged);
  return conjunction;
}

std::vector<CnfLiteral> Cnf::as_clause(CnfLiterals conditions, CnfLiterals consequences) const {
  auto literals = consequences.vec();
  for (const auto condition : conditions) literals.push_back(!condition);
  sort_and_merge(literals);
  bool guarded = false;
  for (const auto literal : literals) {
    check_has(literal);
    if (literal.kind() != Kind::Guard) continue;
    TORCH_CHECK_VALUE(literal.negated() && !guarded, kCnf,
                      "a clause may hold one guard, as its condition, but this one holds '",
                      name(literal), guarded ? "' too" : "'", ". Use an atom and a fact for it.");
    guarded = true;
  }
  return literals;
}

void Cnf::add_implication(CnfLiterals conditions, CnfLiterals consequences,
                          const std::string& name) {
  check_name(name);
  const auto literals = as_clause(conditions, consequences);
  TORCH_CHECK_VALUE(!literals.empty(), kCnf, "an empty clause can never hold");
  if (find_opposites(literals) != literals.end()) return;
  clauses_.push_back(literals);
  if (clause_names_.back().second != name) clause_names_.emplace_back(clauses() - 1, name);
}

void Cnf::add_clause(CnfLiterals literals, const std::string& name) {
  add_implication({}, literals, name);
}

void Cnf::add_at_most_one(CnfLiterals literals, const std::string& name, CnfLiterals conditions) {
  // Copies, since the lists may be this formula's own.
  auto options = literals.vec();
  const auto when = conditions.vec();
  std::unordered_set<std::int32_t> seen;  // A repeat would forbid its own literal.
  std::erase_if(options, [&](CnfLiteral literal) { return !seen.insert(literal.code()).second; });
  // Whatever could refuse a clause is checked before the first, add_exactly_one()'s included.
  const auto count = std::ssize(options);
  const auto pairs = std::min(count * (count - 1) / 2, kMostLiterals);
  clauses_.check_room(pairs * (2 + std::ssize(when)) + count + std::ssize(when));
  std::ignore = as_clause(when, options);
  for (const auto option : options) std::ignore = as_clause(when, !option);
  for (std::int64_t i = 0; i < count; ++i) {
    for (auto j = i + 1; j < count; ++j) add_implication(when, {!options[i], !options[j]}, name);
  }
}

void Cnf::add_exactly_one(CnfLiterals literals, const std::string& name, CnfLiterals conditions) {
  const auto at_least_one = as_clause(conditions, literals);
  add_at_most_one(literals, name, conditions);
  add_clause(at_least_one, name);
}

CnfLiteral Cnf::operator[](const std::string& name) const {
  const auto found = find(name);
  TORCH_CHECK_VALUE(found, kCnf, "there is no atom or guard '", name, "'");
  return *found;
}

std::string Cnf::name(CnfLiteral literal) const {
  check_has(literal);
  const auto simple = [&](CnfLiteral each) {
    const auto found = names_.find((each.negated() ? !each : each).code());
    return (each.negated() ? "not " : "") +
           (found != names_.end() ? found->second : "x" + std::to_string(each.index() + 1));
  };
  if (literal.kind() != Kind::Conjunction) return simple(literal);
  std::vector<std::string> parts;
  std::ranges::transform(factors(literal.index()), std::back_inserter(parts), simple);
  return (literal.negated() ? "not (" : "(") + c10::Join(" and ", parts) + ")";
}

const std::string& Cnf::clause_name(std::int64_t index) const {
  std::ignore = clause(index);
  const auto after =
      std::ranges::upper_bound(clause_names_, index, {}, [](const auto& run) { return run.first; });
  return std::prev(after)->second;
}

std::string Cnf::describe(std::int64_t index) const {
  auto literals = clause(index).vec();
  std::ranges::stable_partition(literals, [](auto each) { return each.kind() == Kind::Guard; });
  std::vector<std::string> parts;
  for (const auto literal : literals) {
    if (parts.size() == kLiteralsDescribed) {
      parts.push_back(c10::str(literals.size() - kLiteralsDescribed, " more"));
      break;
    }
    parts.push_back(name(literal));
  }
  const auto& given = clause_name(index);
  return (given.empty() ? "" : given + ": ") + c10::Join(" or ", parts);
}

}  // namespace boat::modules
