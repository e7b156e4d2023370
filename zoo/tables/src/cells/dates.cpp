#include <boat/zoo/tables/detail/dates.h>

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include <boat/detail/names.h>
#include <boat/modules/detail/rule_syntax.h>

namespace boat::zoo::tables {
namespace {

namespace chrono = std::chrono;

constexpr double kSecondsInADay = 86400;
constexpr std::string_view kDateSeparators = "-/., ";

bool is_ascii_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_date_word_byte(char byte) {
  return is_ascii_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/// Removes the leading bytes that pass `belongs` from `text`, and returns them.
template <typename Belongs>
std::string_view take_while(std::string_view& text, const Belongs& belongs) {
  const auto run = text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
  text.remove_prefix(run.size());
  return run;
}

std::string_view take_any_of(std::string_view& text, std::string_view bytes) {
  return take_while(text, [&](char byte) { return bytes.find(byte) != std::string_view::npos; });
}

/// Returns the number of from `fewest` to `most` digits, or else -1.
int small_number(std::string_view digits, std::size_t fewest, std::size_t most) {
  int number = -1;
  if (digits.size() >= fewest && digits.size() <= most &&
      std::ranges::all_of(digits, is_ascii_digit))
    std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), number);
  return number;
}

/// Returns the month whose English name starts with the same three letters, or else -1.
int named_month(std::string_view word) {
  constexpr std::string_view kMonths = "janfebmaraprmayjunjulaugsepoctnovdec";
  for (std::size_t month = 0; month < 12; ++month) {
    if (modules::syntax::spells(word.substr(0, 3), kMonths.substr(3 * month, 3)))
      return static_cast<int>(month) + 1;
  }
  return -1;
}

std::optional<double> seconds_of_day(std::string_view year, std::string_view month,
                                     std::string_view day) {
  int y = small_number(year, 4, 4);
  if (const int last = small_number(year, 2, 2); last >= 0) y = last + (last < 69 ? 2000 : 1900);
  const int m = std::max(small_number(month, 1, 2), named_month(month));
  const int d = small_number(day, 1, 2);
  if (y < 1 || m < 1 || d < 1) return std::nullopt;
  const auto date = chrono::year(y) / m / d;
  if (!date.ok()) return std::nullopt;
  return kSecondsInADay * static_cast<double>(chrono::sys_days(date).time_since_epoch().count());
}

/// Reads a time of day from the start of `text`, and leaves what follows.
std::optional<double> take_clock(std::string_view& text) {
  std::string clock(take_any_of(text, "0123456789:."));
  if (clock.find(':') == 1) clock.insert(0, "0");
  if (clock.size() == 5) clock += ":00";
  if (clock.size() < 8 || clock[2] != ':' || clock[5] != ':' ||
      (clock.size() > 8 && clock[8] != '.'))
    return std::nullopt;
  const auto part = [&](std::size_t at) {
    return small_number(std::string_view(clock).substr(at, 2), 2, 2);
  };
  int hour = part(0);
  take_any_of(text, " ");
  const bool is_afternoon = modules::syntax::spells(text.substr(0, 2), "pm");
  if (is_afternoon || modules::syntax::spells(text.substr(0, 2), "am")) {
    if (hour < 0 || hour > 12) return std::nullopt;
    hour = hour % 12 + (is_afternoon ? 12 : 0);
    text.remove_prefix(2);
  }
  if (std::min({hour, part(3), part(6)}) < 0 || hour > 23 || std::max(part(3), part(6)) > 59)
    return std::nullopt;
  return 3600 * hour + 60 * part(3) + part(6);
}

/// Returns the seconds by which a zone such as `Z` or `+05:30` is ahead of UTC.
std::optional<double> zone_offset(std::string_view text) {
  std::string zone(text);
  std::erase_if(zone, [](char byte) { return byte == ' ' || byte == ':'; });
  for (const auto* word : {"", "z", "utc", "gmt"}) {
    if (modules::syntax::spells(zone, word)) return 0;
  }
  if (zone.size() == 3) zone += "00";
  const int digits = small_number(std::string_view(zone).substr(1), 4, 4);
  if (digits < 0 || (zone[0] != '+' && zone[0] != '-')) return std::nullopt;
  const int minutes = digits / 100 * 60 + digits % 100;
  return (zone[0] == '-' ? -60 : 60) * minutes;
}

/// Returns the seconds that the text after a date adds to its midnight.
std::optional<double> seconds_after_midnight(std::string_view text) {
  take_any_of(text, " tT,");
  if (text.empty()) return 0;
  const auto clock = take_clock(text);
  const auto offset = zone_offset(text);
  return clock && offset ? std::optional(*clock - *offset) : std::nullopt;
}

chrono::year_month_day date_of(double seconds) {
  return chrono::sys_days(chrono::days(std::llround(std::floor(seconds / kSecondsInADay))));
}

}  // namespace

Notation parse_date_order(std::string_view name) {
  return kDateOrders.at(detail::find_name("order of dates", name, {"dmy", "mdy", "ymd"}));
}

DateCell::DateCell(std::string_view cell) {
  const auto first = take_while(cell, is_date_word_byte);
  const auto separator = take_any_of(cell, kDateSeparators);
  const auto second = take_while(cell, is_date_word_byte);
  const auto next_separator = take_any_of(cell, kDateSeparators);
  const auto third = take_while(cell, is_ascii_digit);
  if (second.empty()) return;
  const auto clock = seconds_after_midnight(cell);
  if (!clock) return;

  const bool is_in_step = separator == next_separator && separator != " " && separator != ",";
  if (small_number(first, 4, 4) >= 0) {
    const bool is_month = third.empty() && second.size() == 2;
    readings.fill(seconds_of_day(first, second, is_month ? "1" : third));
    const bool is_recent = first >= "1800" && first < "2200";  // Else it is likelier a part number.
    is_typical = is_month ? separator == "-" && is_recent : is_in_step || named_month(second) > 0;
    // 2024.1.3 may as well be a release.
    if (separator == "." && second.size() + third.size() < 4) is_typical = false;
  } else if (named_month(first) > 0 || named_month(second) > 0) {
    readings.fill(named_month(first) > 0 ? seconds_of_day(third, first, second)
                                         : seconds_of_day(third, second, first));
    is_typical = true;
    has_short_year = third.size() == 2;
  } else {
    needs_order = true;
    has_short_year = third.size() == 2;
    const bool are_pairs = first.size() == 2 && second.size() == 2 && has_short_year;
    readings = {seconds_of_day(third, second, first), seconds_of_day(third, first, second),
                are_pairs ? seconds_of_day(first, second, third) : std::nullopt};
    is_typical = is_in_step && (!has_short_year || separator != "." || are_pairs);
    puts_year_last = separator != "-";
  }
  for (auto& reading : readings) {
    if (reading) *reading += *clock;
  }
  is_typical = is_typical && is_date();
}

Dates::Dates(const Field& field, const CellOptions& options)
    : options_(&options), expected_(field.notation), orders_{0, 1, 2} {
  std::erase_if(orders_, [&](auto order) {
    return options.date_order && options.date_order != kDateOrders.at(order);
  });
}

void Dates::look_at(std::span<const DateCell> cells) {
  for (const auto& cell : cells) {
    if (!cell.needs_order) continue;
    if (orders_.size() == 1) return;
    auto left = orders_;
    std::erase_if(left, [&](auto order) {
      const bool is_unusual = kDateOrders.at(order) == Notation::YearFirst &&
                              expected_ != Notation::YearFirst && cell.puts_year_last;
      return !cell.readings.at(order) || is_unusual;
    });
    if (!left.empty()) orders_ = left;  // Else it is no date, or read() will refuse it.
  }
}

std::optional<double> Dates::read(const DateCell& cell) {
  if (!cell.needs_order) return cell.readings[0];
  const auto is_clear = [&] {
    return std::ranges::all_of(orders_, [&](auto order) {
      return cell.readings.at(order) == cell.readings.at(orders_.front());
    });
  };
  const auto expected =
      std::ranges::find(orders_, expected_, [](auto order) { return kDateOrders.at(order); });
  if (!is_clear() && expected != orders_.end()) orders_ = {*expected};
  if (!is_clear()) return std::nullopt;
  if (orders_.size() == 1) notation_ = kDateOrders.at(orders_.front());
  return cell.readings.at(orders_.front());
}

std::string Dates::trouble() const {
  if (orders_.size() > 1) {
    return fmt::format(
        "does not show which is the day and which the month. Say so with {}, as dmy, mdy or ymd",
        options_->remedies.date_order);
  }
  constexpr std::array kFirst{"day", "month", "year"};
  return fmt::format("does not have the {} first, as {}", kFirst.at(orders_.front()),
                     options_->date_order
                         ? options_->remedies.date_order + " says"
                         : "the column's other dates were read. Give them all one order, and name "
                           "it with " +
                               options_->remedies.date_order);
}

std::optional<double> read_time(std::string_view cell) {
  const auto clock = take_clock(cell);
  return cell.empty() ? clock : std::nullopt;
}

std::string date_text(double seconds) {
  const auto date = date_of(seconds);
  const auto text = fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                                unsigned{date.day()});
  const double rest = seconds - kSecondsInADay * std::floor(seconds / kSecondsInADay);
  return rest == 0 ? text : text + ' ' + time_text(rest);
}

std::string time_text(double seconds) {
  const auto whole = std::llround(std::floor(seconds));
  return fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

double round_moment_between(double low, double high) {
  const auto month_of = [](double seconds) {
    const auto date = date_of(seconds);
    return 12.0 * int{date.year()} + unsigned{date.month()} - 1;
  };
  // Returns the middle one of the multiples of `step` that are above `from` and up to `to`.
  const auto middle = [](double from, double to, double step) -> std::optional<double> {
    const double first = std::floor(from / step) + 1;
    const double last = std::floor(to / step);
    return first <= last ? std::optional(step * std::floor((first + last) / 2)) : std::nullopt;
  };
  for (const double step : {12, 1}) {
    if (const auto month = middle(month_of(low), month_of(high), step)) {
      const chrono::sys_days day = chrono::year(0) / 1 / 1 + chrono::months(std::lround(*month));
      return kSecondsInADay * static_cast<double>(day.time_since_epoch().count());
    }
  }
  for (const double step : {kSecondsInADay, 3600.0, 60.0, 1.0}) {
    if (const auto moment = middle(low, high, step)) return *moment;
  }
  return high;
}

}  // namespace boat::zoo::tables
