#pragma once

#include <optional>
#include <string_view>

namespace boat::zoo::tables {

/// Reads numbers as one column writes them. `1,234` is read only once the decimal mark is known.
class Numerals {
 public:
  /// The decimal marks of the cells that can be read in one way only.
  struct Evidence {
    void add(std::string_view cell);

    bool point = false;
    bool comma = false;
  };

  explicit Numerals(char mark) : mark_(mark) {}

  /// Goes by the column's own cells. Other columns may hold lists or dates, so failing that, the
  /// file's count only where they agree with the custom for its delimiter.
  Numerals(Evidence column, Evidence file, char delimiter);

  [[nodiscard]] std::optional<double> read(std::string_view cell) const;

  /// Returns why a cell that read() refuses is still meant as a number, or null if it is not.
  [[nodiscard]] static const char* trouble_with(std::string_view cell);

 private:
  std::optional<char> mark_;
  bool doubts_points_ = false;  ///< Whether `1.234` needs the mark too.
};

}  // namespace boat::zoo::tables
