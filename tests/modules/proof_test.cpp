#include <random>

#include <boat/detail/files.h>
#include <boat/modules/dimacs.h>
#include <boat/modules/enforce.h>
#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include "support/assertions.h"
#include "support/hard_formulas.h"
#include "support/process.h"

namespace boat::test {
namespace {

using modules::BitMatrix;
using modules::Cnf;
using modules::CnfLiteral;
using modules::RuleSet;

/// Small random rule sets and formulas, with every input to try them on.
class SmallProblem {
 public:
  explicit SmallProblem(std::uint32_t seed)
      : random_(seed),
        atoms_(modules::numbered_names("a", 1 + below(6), 0)),
        classes_(modules::numbered_names("c", 1 + below(4), 0)),
        inputs(at::arange(1 << atoms_.size())
                   .unsqueeze(1)
                   .bitwise_right_shift(at::arange(std::ssize(atoms_)))
                   .remainder(2)) {}

  RuleSet rules() {
    std::vector<modules::Rule> all(below(8));
    for (auto& rule : all) {
      rule = {below(classes_.size()),
              std::vector<modules::Literal>(below(12) == 0 ? 0 : 1 + below(5))};
      for (auto& literal : rule.conditions) literal = {below(atoms_.size()), below(2) == 0};
    }
    modules::Policy policy{RuleSet(atoms_, classes_, {}).policy().preference};
    std::ranges::shuffle(policy.preference, random_);
    if (below(2) == 0) policy.default_class = below(classes_.size());
    return {atoms_, classes_, all, policy};
  }

  /// Its variables are in another order than the rules'.
  Cnf formula(bool has_classes, bool has_conjunctions = false) {
    auto names = atoms_;
    if (has_classes) names.insert(names.end(), classes_.begin(), classes_.end());
    std::ranges::shuffle(names, random_);
    Cnf cnf;
    for (const auto& name : names) cnf.add_atom(name);
    const auto any_of = [&](const std::vector<std::string>& some) {
      const auto variable = cnf[some[below(some.size())]];
      return below(2) == 0 ? variable : !variable;
    };
    for (auto clauses = 1 + below(3); clauses > 0; --clauses) {
      std::vector clause{any_of(has_classes ? classes_ : atoms_)};
      for (auto more = below(3) + (has_classes ? 0 : 2); more > 0; --more)
        clause.push_back(any_of(names));
      const auto [a, b] = std::array{any_of(names), any_of(names)};
      if (has_conjunctions && a != !b && below(3) == 0) {
        const auto both = cnf.add_conjunction({a, b});
        clause.push_back(below(2) == 0 ? both : !both);
      }
      cnf.add_clause(clause);
    }
    return cnf;
  }

  /// Returns the first clause that a row breaks with this answer, or -1.
  [[nodiscard]] std::int64_t broken_clause(const Cnf& cnf, std::int64_t row,
                                           std::int64_t label) const {
    const auto plain = [&](CnfLiteral literal) {
      const auto name = cnf.name(CnfLiteral(literal.index()));
      const auto index = std::stoi(name.substr(1));
      return (name[0] == 'a' ? inputs(row, index) : index == label) != literal.negated();
    };
    const auto holds = [&](CnfLiteral literal) {
      if (literal.kind() == CnfLiteral::Kind::Atom) return plain(literal);
      return std::ranges::all_of(cnf.factors(literal.index()), plain) != literal.negated();
    };
    for (std::int64_t clause = 0; clause < cnf.clauses(); ++clause) {
      if (std::ranges::none_of(cnf.clause(clause), holds)) return clause;
    }
    return -1;
  }

  /// Returns the rows that satisfy `given`, and break the formula with their answer.
  [[nodiscard]] std::vector<std::int64_t> breaking_rows(const std::vector<std::int64_t>& answers,
                                                        const Cnf& cnf,
                                                        const Cnf& given = {}) const {
    std::vector<std::int64_t> rows;
    for (std::int64_t row = 0; row < inputs.rows(); ++row) {
      if (broken_clause(given, row, 0) < 0 && broken_clause(cnf, row, answers[row]) >= 0)
        rows.push_back(row);
    }
    return rows;
  }

  [[nodiscard]] bool can_be_met(const Cnf& cnf) const {
    for (std::int64_t row = 0; row < inputs.rows(); ++row) {
      std::int64_t label = 0;
      while (label < std::ssize(classes_) && broken_clause(cnf, row, label) >= 0) ++label;
      if (label == std::ssize(classes_)) return false;
    }
    return true;
  }

  std::int64_t below(std::size_t count) { return static_cast<std::int64_t>(random_() % count); }

 private:
  std::mt19937 random_;
  std::vector<std::string> atoms_;
  std::vector<std::string> classes_;

 public:
  BitMatrix inputs;  ///< Atom i of row r is bit i of r.
};

constexpr const char* kBirds = R"(boat rules 1
atoms: wings, feathers, fur, fins
classes: bat, bird, fish
when several fire: prefer bat, bird, fish
when none fires: nearest
if wings and fur and not fins then bat
if wings and feathers and not fins then bird
if fins and not wings and not fur then fish
)";

Cnf never(const std::string& atom, const std::string& label) {
  Cnf cnf;
  const auto condition = cnf.add_atom(atom);
  cnf.add_implication(condition, !cnf.add_atom(label));
  return cnf;
}

TEST(Proofs, AgreeWithTryingEveryInput) {
  int proofs = 0;
  for (std::uint32_t seed = 0; seed < 2000; ++seed) {
    SmallProblem problem(seed);
    const auto rules = problem.rules();
    const auto formula = problem.formula(/*has_classes=*/true, /*has_conjunctions=*/true);
    const auto given = seed % 4 == 0 && rules.atoms().size() > 3 ? problem.formula(false) : Cnf();
    if (problem.breaking_rows(std::vector<std::int64_t>(problem.inputs.rows()), given).size() ==
        static_cast<std::size_t>(problem.inputs.rows())) {
      continue;
    }
    const auto answers = rules.predict(problem.inputs);
    const auto breaking = problem.breaking_rows(answers, formula, given);
    const auto found = rules.check(formula, {.given = given});
    ASSERT_EQ(found.has_value(), !breaking.empty()) << seed;
    if (!found) {
      ++proofs;
      continue;
    }
    std::int64_t row = 0;
    for (std::size_t atom = 0; atom < found->input.size(); ++atom)
      row += found->input[atom] ? 1 << atom : 0;
    ASSERT_THAT(breaking, testing::Contains(row)) << seed;
    ASSERT_EQ(found->label, answers[row]) << seed;
    ASSERT_EQ(found->clause, problem.broken_clause(formula, row, answers[row])) << seed;
  }
  EXPECT_GT(proofs, 200);
  EXPECT_LT(proofs, 1800);
}

TEST(Proofs, CoverTheNearestRule) {
  const auto rules = modules::parse_rules(kBirds);
  const auto found = rules.check(never("fins", "bat")).value();  // No rule for bats fires on fins.
  EXPECT_EQ(found.description, "not fins or not bat");
  EXPECT_FALSE(rules.with_policy({.default_class = 2}).check(never("fins", "bat")));
}

TEST(Proofs, RefuseWhatWouldProveNothing) {
  const auto rules = modules::parse_rules(kBirds);
  EXPECT_ERROR("'fin' is neither an atom nor a class of the rules. The nearest is 'fins'.",
               rules.check(never("fin", "bat")));
  EXPECT_ERROR("'x1' is neither", rules.check(modules::parse_dimacs("p cnf 1 1\n1 0")));
  EXPECT_ERROR("'bat' is both", RuleSet({"fins", "bat"}, {"bat"}, {}).check(never("fins", "bat")));
  const auto nothing = modules::parse_dimacs("c boat atom 1 fur\np cnf 1 2\n1 0\n-1 0");
  EXPECT_ERROR("no input satisfies", rules.check(never("fins", "bat"), {.given = nothing}));
  EXPECT_ERROR("cannot name a class", rules.check({}, {.given = never("fins", "bat")}));

  const ScratchFolder folder;
  const auto read = [&](const char* text) {
    detail::write_file(folder / "a.cnf", text);
    return modules::read_requirement(folder / "a.cnf");
  };
  EXPECT_ERROR("may have been cut short", read("p cnf 2 2\n1 2 0\n"));
  EXPECT_ERROR("no clause that could be broken", read("p cnf 1 1\n1 -1 0\n"));
}

TEST(Proofs, EndAsUnknownAtTheirLimitAndCanBeInterrupted) {
  const auto rules = pigeonhole_rules(14);
  Cnf always;
  always.add_clause(always.add_atom("crowded"));
  EXPECT_FALSE(pigeonhole_rules(4).check(always));
  EXPECT_THROW(std::ignore = rules.check(always, {.seconds = 0.05}), modules::Undecided);
  const RuleSet trivial(rules.atoms(), rules.classes(), {{1}});
  EXPECT_THROW(equivalent(rules, trivial, 0.05), modules::Undecided);
  const modules::Interruptible at_once([] { throw std::domain_error("stop"); });
  EXPECT_THROW(std::ignore = rules.check(always), std::domain_error);
  EXPECT_THROW(equivalent(rules, trivial), std::domain_error);
}

TEST(Proofs, OfEquivalenceReachAThousandRulesAndAtoms) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<modules::Rule> whole(1000);
  std::vector<modules::Rule> halves;
  for (auto& rule : whole) {
    for (int i = 0; i < 4; ++i)
      rule.conditions.push_back({static_cast<int>(random() % 1000), random() % 2 == 0});
    const modules::Literal cut{static_cast<int>(random() % 1000)};
    for (const auto side : {cut, cut.opposite()})
      halves.emplace_back(rule).conditions.push_back(side);
  }
  const auto named = [](const auto& rules) {
    return RuleSet(modules::numbered_names("a", 1000, 0), {"yes"}, rules);
  };
  EXPECT_TRUE(equivalent(named(whole), named(halves)));
  halves.pop_back();
  EXPECT_FALSE(equivalent(named(whole), named(halves)));
}

TEST(Enforce, GivesRulesThatObeyOnEveryInputOrRefuses) {
  int changed = 0;
  for (std::uint32_t seed = 0; seed < 600; ++seed) {
    SmallProblem problem(seed);
    const auto rules = problem.rules();
    const auto formula = problem.formula(/*has_classes=*/true);
    const auto labels = rules.predict(problem.inputs);
    if (!problem.can_be_met(formula)) {
      EXPECT_ERROR("cannot be met", enforce(rules, formula, problem.inputs, labels)) << seed;
      continue;
    }
    const auto found = enforce(rules, formula, problem.inputs, labels);
    ASSERT_THAT(problem.breaking_rows(found.predict(problem.inputs), formula), testing::IsEmpty())
        << seed;
    ASSERT_EQ(found == rules, problem.breaking_rows(labels, formula).empty()) << seed;
    if (found != rules) ++changed;
  }
  EXPECT_GT(changed, 100);
}

TEST(Enforce, KeepsTheNearestRuleAndTheAnswersThatWereAllowed) {
  const auto rules = modules::parse_rules(kBirds);
  // The last row, a bat without wings, fires no rule.
  const BitMatrix inputs(at::tensor({1, 0, 1, 0, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0}).view({4, 4}));
  const auto labels = rules.predict(inputs);
  const auto found = enforce(rules, never("fins", "bat"), inputs, labels);
  EXPECT_FALSE(found.policy().default_class);
  EXPECT_FALSE(found.check(never("fins", "bat")));
  EXPECT_EQ(found.predict(inputs), labels);
}

TEST(Enforce, MendsHundredsOfRulesAndKeepsTheAnswersThatWereAllowed) {
  at::manual_seed(1);
  const auto table = at::rand({500, 30}) < 0.5;
  std::vector<modules::Rule> each_row(200, {.label = 1});
  for (std::int64_t row = 0; row < std::ssize(each_row); ++row) {
    for (std::int64_t atom = 1; atom < 30; ++atom)
      each_row[row].conditions.push_back({atom, !table[row][atom].item<bool>()});
  }
  const RuleSet rules(modules::numbered_names("a", 30, 0), {"no", "yes"}, each_row,
                      {.preference = {1, 0}, .default_class = 0});
  const BitMatrix inputs(table);
  auto labels = rules.predict(inputs);
  const auto found = enforce(rules, never("a0", "yes"), inputs, labels, {.keep_policy = true});
  EXPECT_FALSE(found.check(never("a0", "yes")));
  for (std::int64_t row = 0; row < inputs.rows(); ++row)
    labels[row] = inputs(row, 0) ? 0 : labels[row];
  EXPECT_EQ(found.predict(inputs), labels);
}

TEST(Enforce, RespectsLocksAndTheLimitOnSize) {
  const auto rules = modules::parse_rules(kBirds).with_policy({.default_class = 2});
  const BitMatrix inputs(
      at::arange(16).unsqueeze(1).bitwise_right_shift(at::arange(4)).remainder(2));
  const auto labels = rules.predict(inputs);
  const auto under = [&](const Cnf& formula, const modules::EnforceOptions& options) {
    return enforce(rules, formula, inputs, labels, options);
  };
  EXPECT_ERROR("locked rule 1 breaks it: not feathers or not bat",
               under(never("feathers", "bat"), {.locked = 1, .keep_policy = true}));
  const auto small =
      under(never("fur", "fish"), {.max_conditions = 4, .locked = 1, .keep_policy = true});
  EXPECT_EQ(small.rules().front(), rules.rules().front());
  EXPECT_EQ(small.policy(), rules.policy());
  EXPECT_LE(small.conditions(), 4);
  EXPECT_FALSE(small.check(never("fur", "fish")));
  EXPECT_ERROR("within 0 conditions",
               under(never("fur", "fish"), {.max_conditions = 0, .keep_policy = true}));
  EXPECT_EQ(under(never("fur", "fish"), {.max_conditions = 0}).conditions(), 0);
}

}  // namespace
}  // namespace boat::test
