#pragma once

#include <set>

#include <boat/zoo/tables/table.h>
#include "numerals.h"

namespace boat::zoo::tables {

/// What a column's cells say of its type.
class Profile {
 public:
  void add(std::string_view cell, std::int64_t row, const Numerals& numerals);

  /// Numbers, if all its values are, and else categories.
  /// @throws c10::ValueError If it is meant to hold numbers, but some cannot be read.
  [[nodiscard]] Type type(const std::string& name) const;

  /// @throws c10::ValueError If its values, as labels, look like measurements.
  void check_is_discrete(const std::string& name) const;

 private:
  std::int64_t numbers_ = 0;
  std::int64_t others_ = 0;
  bool has_fractions_ = false;
  bool has_words_ = false;       ///< Others that are not formatted numbers.
  std::set<double> values_;      ///< The first few.
  std::set<std::string> words_;  ///< Likewise, of the others.
  std::string first_other_;
  std::int64_t first_other_row_ = 0;
};

/// Returns whether a column only names its rows: rules on it could not hold for new ones.
bool is_identifier(const Column& column);

/// The same for a column of text that is still being read.
bool is_surely_identifier(std::int64_t distinct, std::int64_t rows);

}  // namespace boat::zoo::tables
