#pragma once

#include <optional>
#include <string_view>

namespace boat::zoo::tables {

/// Reads numbers as one file writes them. `1,234` is read only once the decimal mark is known.
class Numerals {
 public:
  /// @param doubts_points Whether `1.234` needs that too, as where semicolons part the cells.
  explicit Numerals(std::optional<char> mark, bool doubts_points = false)
      : mark_(mark), is_given_(mark.has_value()), doubts_points_(doubts_points) {}

  /// Takes note of a cell that can be read in one way only.
  void learn_from(std::string_view cell);

  [[nodiscard]] std::optional<double> read(std::string_view cell) const;

  /// Returns why a cell that read() refuses is still meant as a number, or null if it is not.
  [[nodiscard]] static const char* trouble_with(std::string_view cell);

 private:
  std::optional<char> mark_;
  bool is_given_;
  bool doubts_points_;
  bool saw_point_ = false;
  bool saw_comma_ = false;
};

}  // namespace boat::zoo::tables
