#pragma once

#include <filesystem>

#include <boat/modules/interrupt.h>
#include <boat/zoo/tables/model.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// What a table's rules must never answer, in lines such as `never if age < 18 then granted`.
/// docs/formats.md has the grammar. The names get their meaning from the model that is checked.
struct Requirements {
  std::string text;                     ///< The lines.
  std::string source = "requirements";  ///< What error messages call the text.
};

/// Reads a file of requirements.
Requirements load_requirements(const std::filesystem::path& file);

/// A row on which a model breaks a requirement.
struct Counterexample {
  Table row;                ///< The columns that the rules or the requirements use.
  Decision decision;        ///< What Model::predict() makes of it.
  std::string requirement;  ///< The one that is broken.

  /// Returns the row as a CSV file, with the answer in the target's column.
  [[nodiscard]] std::string to_csv(const Model& model) const;
};

/// Proves that a model obeys the requirements on every row, and returns nothing; or returns a row
/// on which it does not. Any value may be missing, and a category may be one that was never seen.
/// @throws c10::ValueError With the line and the cause, for a name that the model lacks or for a
///   requirement that applies to no row; or if there are no requirements.
/// @throws modules::Undecided If the search reaches its limit.
std::optional<Counterexample> check(const Model& model, const Requirements& requirements,
                                    double seconds = modules::kSearchSeconds);

/// @}
}  // namespace boat::zoo::tables
