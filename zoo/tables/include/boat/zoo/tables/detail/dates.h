#pragma once

#include <array>
#include <optional>

#include <boat/zoo/tables/cells.h>

/// Dates and times of day, as whole seconds. The SQL export reads them by the same steps.
namespace boat::zoo::tables {

inline constexpr std::array kDateOrders{Notation::DayFirst, Notation::MonthFirst,
                                        Notation::YearFirst};

/// What a cell says of a date.
struct DateCell {
  /// Takes `2024-12-31`, `2024-12`, `31-Dec-24`, `December 31, 2024`, `31/12/2024` and the like,
  /// each with any time of day and zone.
  explicit DateCell(std::string_view cell);

  [[nodiscard]] bool is_date() const { return readings[0] || readings[1] || readings[2]; }

  std::array<std::optional<double>, 3> readings;  ///< Under each of #kDateOrders.
  bool needs_order = false;     ///< Whether it is numbers, with the year not first.
  bool has_short_year = false;  ///< 69 to 99 are in the 1900s, the rest in the 2000s.
  bool puts_year_last =
      false;  ///< Whether it has slashes or points, with which that is the custom.
  /// Whether it is spelt so like a date that it can make its column one. A version, 1.2.10, is not.
  bool is_typical = false;
};

/// Reads dates as one column writes them. `01/02/2024` is read only once the order is known.
class Dates {
 public:
  Dates(const Field& field, const CellOptions& options);

  /// Rules out the orders under which one of these cells is no date.
  void look_at(std::span<const DateCell> cells);

  /// Returns a date's seconds, or nothing if they are unclear.
  std::optional<double> read(const DateCell& cell);

  /// Returns why read() refuses a date.
  [[nodiscard]] std::string trouble() const;

  /// Returns the order, if a cell that was read needed one.
  [[nodiscard]] Notation notation() const { return notation_; }

 private:
  const CellOptions* options_;
  Notation expected_;
  Notation notation_ = Notation::Usual;
  std::vector<std::size_t> orders_;  ///< The orders still possible, as indices into #kDateOrders.
};

/// Reads a time of day, such as `14:30`, `14:30:15.5` or `2:30 pm`.
std::optional<double> read_time(std::string_view cell);

/// Returns `2024-12-31`, or `2024-12-31 14:30:15` if it is not midnight.
std::string date_text(double seconds);

/// Returns `14:30:15`.
std::string time_text(double seconds);

/// Returns the roundest moment after `low` and up to `high`: the start of a year if there is one,
/// or else of a month, a day, an hour, a minute or a second. Of several it takes the middle one.
double round_moment_between(double low, double high);

}  // namespace boat::zoo::tables
