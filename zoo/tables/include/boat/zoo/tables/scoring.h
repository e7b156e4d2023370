#pragma once

#include <boat/zoo/tables/fit.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// Counts the cells of one column that are not as its field expects, over any number of tables.
struct Mismatches {
  /// Counts those of a table, except for #unreadable, which only its reader knows.
  void add(const Field& field, const Table& table);

  /// Returns a line on each kind of mismatch that occurred, but for plain missing values.
  [[nodiscard]] std::vector<std::string> notes(const Field& field) const;

  std::int64_t missing = 0;       ///< The missing values.
  std::int64_t unreadable = 0;    ///< Of the missing values, those that were text of another type.
  std::int64_t unseen = 0;        ///< The categories that the field does not list.
  std::int64_t respelt = 0;       ///< The categories that it lists in another spelling.
  std::string first_unseen = {};  ///< An unseen category.
  std::pair<std::string, std::string> first_respelt = {};  ///< A cell, and its listed spelling.
};

/// Counts a model's answers against the labels, over any number of tables.
class Confusion {
 public:
  /// Starts at zero, with the model's classes. The model must outlive it.
  explicit Confusion(const Model& model);

  /// Scores a table's labelled rows. A label that the model lacks becomes a further class.
  void add(const Table& table);

  /// Returns the classes' names.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  /// Returns the rows of class `truth` that were given class `answer`.
  [[nodiscard]] std::int64_t operator()(std::size_t truth, std::size_t answer) const;
  /// Returns the rows scored.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  /// Returns the share that is right.
  [[nodiscard]] double accuracy() const;
  /// Returns the mean F1 score of the classes that occur or are predicted.
  [[nodiscard]] double macro_f1() const;
  /// Returns the commonest label's index, and the accuracy of always answering with it.
  [[nodiscard]] std::pair<std::size_t, double> majority() const;

 private:
  const Model* model_;
  std::vector<std::string> classes_;
  std::vector<std::vector<std::int64_t>> counts_;  ///< [classes, the model's classes]
  std::int64_t rows_ = 0;
};

/// How a model that was fitted to the other folds did on one.
struct FoldScore {
  double accuracy = 0;               ///< The accuracy on the held-out fold.
  double macro_f1 = 0;               ///< The mean F1 score of the classes, on the fold.
  double rules = 0;                  ///< The number of the model's rules.
  double conditions = 0;             ///< The number of their conditions.
  double fit_seconds = 0;            ///< The process's CPU time, on all threads.
  double unrestricted_accuracy = 0;  ///< The accuracy without FitOptions::require.
};

/// Returns a fold from 0 to `count` - 1 for each row, with each class spread evenly over them.
/// @throws c10::ValueError Unless there are from 2 folds to as many as labelled rows.
std::vector<std::int64_t> stratified_folds(const Column& target, std::int64_t count,
                                           std::uint32_t seed);

/// Fits and scores once for each number that occurs in `folds`, which has one for each row.
/// @throws c10::ValueError Unless at least two folds have labelled rows.
std::vector<FoldScore> cross_validate(const Table& table, const std::string& target,
                                      std::span<const std::int64_t> folds,
                                      const FitOptions& options = {});

/// @}
}  // namespace boat::zoo::tables
