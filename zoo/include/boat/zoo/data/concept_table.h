#pragma once

#include <filesystem>

#include <boat/zoo/data/dataset.h>

namespace boat::zoo {
/// @addtogroup zoo_data
/// @{

/// Which concepts hold for each class.
struct ConceptTable {
  std::vector<std::string> classes;   ///< The rows' names.
  std::vector<std::string> concepts;  ///< The columns' names.
  at::Tensor values;                  ///< Boolean, [classes, concepts].

  /// Gives every example of `data` the concepts of its class, which is found by name.
  /// @throws c10::ValueError If a class has no row.
  void annotate(Dataset& data) const;

  /// Returns the table as data whose inputs are the concepts. Both splits hold every row:
  /// training `copies` times, and testing once.
  [[nodiscard]] Dataset as_dataset(std::int64_t copies) const;
};

/// Reads a file as tables::read_table() does, with a header and a row for each class. The column
/// called `class`, or else the last, has the class's name, and each other column a concept's
/// Booleans.
/// @throws c10::ValueError With the file's name, the place and the cause.
ConceptTable read_concept_table(const std::filesystem::path& file);

/// @}
}  // namespace boat::zoo
