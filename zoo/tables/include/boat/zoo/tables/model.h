#pragma once

#include <map>
#include <optional>

#include <boat/zoo/tables/table.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// What a condition asks. A missing value passes only Test::Missing.
enum class Test : std::uint8_t {
  Above,    ///< `x > v`
  AtLeast,  ///< `x >= v`
  Below,    ///< `x < v`
  AtMost,   ///< `x <= v`
  In,       ///< `x = v` or `x in {v, w}`
  NotIn,    ///< `x != v` or `x not in {v, w}`, which an unseen category passes.
  Missing,  ///< `x is missing`
  Present,  ///< `x is not missing`
};

/// A test of one column.
struct Condition {
  std::int64_t field = 0;           ///< An index into Model::fields.
  Test test = Test::Present;        ///< The comparison to make.
  std::vector<double> values = {};  ///< The bound or the set, coded as a Column's values are.

  /// Returns whether a value passes.
  [[nodiscard]] bool holds(double value) const;
  /// Returns whether it compares with a bound.
  [[nodiscard]] bool is_bound() const { return test <= Test::AtMost; }
  /// Returns the conditions that it counts as: one for each value of a set.
  [[nodiscard]] std::int64_t size() const { return values.empty() ? 1 : std::ssize(values); }
  /// Orders by column, with lower bounds before upper ones.
  auto operator<=>(const Condition&) const = default;
};

/// How a rule did on the training rows on which it fires and no preferred class does.
struct Record {
  std::int64_t rows = 0;  ///< The number of rows that the rule covers.
  double precision = 0;   ///< The share of those that have its class, to three decimals.
  /// With more than two classes: for each other class that some of those rows have, their number.
  std::map<std::int64_t, std::int64_t> errors = {};

  /// Compares all members.
  bool operator==(const Record&) const = default;
};

/// Fires for a class when all its conditions hold.
struct Rule {
  std::int64_t label = 0;                  ///< An index into the target's categories.
  std::vector<Condition> conditions = {};  ///< Without any, it always fires.
  bool locked = false;                     ///< Whether a fit that starts from it must keep it.
  std::optional<Record> record = {};       ///< Empty if an edit has made it stale.

  /// Compares all members.
  bool operator==(const Rule&) const = default;
};

/// Why a row gets its class.
struct Decision {
  std::int64_t label = 0;  ///< An index into the target's categories.
  /// The class's first rule that fires, as an index; empty where the default class decides.
  std::optional<std::size_t> rule = {};
};

/// A classifier for a table's rows: all that a rule file holds.
///
/// @snippet table_rules.cpp fit
struct Model {
  Field target;                    ///< The predicted column, whose categories are the classes.
  std::vector<Field> fields = {};  ///< The columns that rules may use.
  std::vector<Rule> rules = {};  ///< The rules; their order decides only which one explains a row.
  std::vector<std::int64_t> preference = {};  ///< Every class once: the earliest that fires wins.
  std::int64_t default_class = 0;             ///< The answer when no rule fires.
  std::optional<Record> default_record = {};  ///< How the default class did in training.

  /// Returns the size: the conditions of all rules together.
  [[nodiscard]] std::int64_t conditions() const;
  /// Returns the indices of the fields that some rule tests. A table to score needs only those.
  [[nodiscard]] std::vector<std::int64_t> used_fields() const;
  /// Returns the rules' indices in the order in which they decide.
  [[nodiscard]] std::vector<std::size_t> deciding_order() const;
  /// Returns the decision of each rule and, last, that of the default.
  [[nodiscard]] std::vector<Decision> decisions() const;
  /// Returns the record of the rule, or of the default, behind a decision.
  [[nodiscard]] const std::optional<Record>& record_of(const Decision& decision) const {
    return decision.rule ? rules[*decision.rule].record : default_record;
  }

  /// Returns each class's probability under a decision: its share of the record's rows, with one
  /// more row spread over all classes. The decision's class is always the likeliest, so it is
  /// raised just above the others if it has no record or no majority.
  /// @param class_weights What a row of each class counts for; by default 1.
  [[nodiscard]] std::vector<double> probabilities(const Decision& decision,
                                                  std::span<const double> class_weights = {}) const;

  /// Decides each row. Columns are matched by name, and categories by their text.
  /// @throws c10::ValueError If a column that the rules use is absent or cannot have its type.
  [[nodiscard]] std::vector<Decision> predict(const Table& table) const;

  /// Returns the records that the rules, and last the default, would have on a labelled table.
  [[nodiscard]] std::vector<Record> measure(const Table& table) const;

  /// Compares all members.
  bool operator==(const Model&) const = default;
};

/// Stands for a category that a field does not list.
inline constexpr double kUnseen = -1;

/// Returns the values of the table's column of this field's name, in the field's own indices.
/// @throws c10::ValueError If the column is absent, or its cells cannot have the field's type.
std::vector<double> values_of(const Field& field, const Table& table);

/// A row's decision, with what a reader needs to see why.
struct Explanation {
  Decision decision;  ///< The class, and the rule that chose it.
  /// Where no rule fires: of the other classes' rules, the one with the fewest failed conditions.
  std::optional<std::size_t> nearest = {};
  std::vector<Condition> failed = {};  ///< The nearest rule's conditions that do not hold.
};

/// Explains one row, counted from 0.
Explanation explain(const Model& model, const Table& table, std::int64_t row);

/// @}
}  // namespace boat::zoo::tables
