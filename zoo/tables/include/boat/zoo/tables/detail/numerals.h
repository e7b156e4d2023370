#pragma once

#include <array>
#include <optional>

#include <boat/zoo/tables/cells.h>

/// Numbers as people write them: `-1234.5`, `1.234,5 €`, `($1,234.50)`, `12%`.
namespace boat::zoo::tables {

/// Returns the currency signs, and the percent sign, that may stand before or after a number.
/// @param exact See Field::exact.
std::span<const std::string_view> unit_signs(bool exact);

/// Returns what may part the thousands, besides a point or a comma: spaces and apostrophes.
std::span<const std::string_view> thousands_gaps(bool exact);

/// Returns the number if the whole text is a plain one, such as `-1.5e3` or `inf`.
std::optional<double> read_plain(std::string_view text);

/// The decimal marks of the cells that can be read in one way only.
struct MarkEvidence {
  void add(std::string_view cell);

  /// Returns the mark, if the cells show one and not the other.
  [[nodiscard]] std::optional<char> mark() const;

  bool point = false;
  bool comma = false;
};

/// Reads numbers as one column writes them. `1,234` is read only once the decimal mark is known.
class Numerals {
 public:
  Numerals(const Field& field, const CellOptions& options);

  /// Takes the decimal mark from these cells, unless it is already known.
  void look_at(Cells cells);

  /// Returns a cell's number, and notes how it was written.
  std::optional<double> read(std::string_view cell);

  /// Returns why a cell that read() refuses is still meant as a number, or nothing if it is not.
  [[nodiscard]] std::string trouble_with(std::string_view cell) const;

  /// Returns whether a cell that read() refuses is a number but for its separators, as `1,2,345`
  /// is. It may be a list or an address, so it does not make a column one of numbers.
  [[nodiscard]] bool has_misplaced_separators(std::string_view cell) const;

  /// Returns the notation of the cells that were read.
  [[nodiscard]] Notation notation() const { return notation_; }

  /// Returns the first two different unit signs that were read. They are empty until then.
  [[nodiscard]] const std::array<std::string_view, 2>& units() const { return units_; }

 private:
  const CellOptions* options_;
  bool exact_;
  Notation expected_;  ///< The training data's notation, which decides unclear cells.
  bool is_settled_;
  std::optional<char> mark_;
  Notation notation_ = Notation::Usual;
  std::array<std::string_view, 2> units_;
};

}  // namespace boat::zoo::tables
