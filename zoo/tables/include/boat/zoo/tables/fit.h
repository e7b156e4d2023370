#pragma once

#include <map>

#include <boat/zoo/tables/model.h>
#include <boat/zoo/tables/requirements.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

inline constexpr std::int64_t kMostClasses = 256;  ///< The most classes that a target may have.
/// Of a column, besides those that tell the class. The other, rarer ones count as unseen.
inline constexpr std::int64_t kMostCategories = 1000;

/// Larger tables are learned from a sample of about this many rows.
inline constexpr std::int64_t kRowsToLearnFrom = 1 << 17;

/// Which of the learner's two stages run.
enum class Stages : std::uint8_t {
  Both,    ///< BOAT trains a DNF, and the search refines its rules.
  Boat,    ///< The DNF's best rules, as they are.
  Search,  ///< The search, from no rules.
};

/// Settings of fit().
struct FitOptions {
  std::optional<std::int64_t> max_conditions = {};  ///< The most conditions in all rules together.
  double cost = 1;    ///< Multiplies the errors that a condition must save to be kept.
  double effort = 1;  ///< Multiplies the length of the search.
  /// What an error on a row of a class weighs, by the class's name; the rest weigh 1.
  std::map<std::string, double> class_weights = {};
  bool balanced = false;  ///< Also divide each class's weight by its number of rows.
  /// Rules to start from. Their policy and their locked rules are kept.
  std::optional<Model> start = {};
  Stages stages = Stages::Both;  ///< Which of the learner's two stages run.
  std::uint32_t seed = 1;        ///< LibTorch's CPU generator is borrowed, and left as it was.
  /// What the rules are proved to obey. If that cannot be met, it is refused before training.
  std::optional<Requirements> require = {};
};

/// Learns rules that predict the column `target`, of categories, from all others. Rows without a
/// label are left out. Thresholds and categories come from these rows alone.
/// @throws c10::ValueError For a table without a label, too many classes, or a bad option.
Model fit(const Table& table, const std::string& target, const FitOptions& options = {});

/// The rules of one fit, with and without FitOptions::require.
struct Fitted {
  Model model;         ///< What fit() returns.
  Model unrestricted;  ///< What it returns without requirements, to show what those cost.
};

/// Does as fit() does, in the same time.
Fitted fit_both(const Table& table, const std::string& target, const FitOptions& options);

/// @}
}  // namespace boat::zoo::tables
