#include <boat/zoo/tables/detail/numerals.h>

#include <algorithm>
#include <charconv>
#include <string>

#include <boat/zoo/tables/detail/spellings.h>

namespace boat::zoo::tables {
namespace {

constexpr std::string_view kUnicodeMinus = "\u2212";
constexpr std::array<std::string_view, 3> kSpaces{" ", "\u00A0", "\u202F"};
constexpr std::size_t kRowsThatShowTheMark = 1000;

void replace_all(std::string& text, std::string_view part, std::string_view by) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size())
    text.replace(at, part.size(), by);
}

/// Whether `separator` stands before each three digits, as in 12,345,678.
/// @param step The digits in the groups before the last: 3, or 2 as in India's 1,23,45,678.
bool is_grouped(std::string_view whole, char separator, std::size_t step) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  if (whole.empty() || whole.front() == '0' || whole.front() == separator) return false;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const auto left = whole.size() - i;
    const bool is_digit = whole[i] >= '0' && whole[i] <= '9';
    if (left >= 4 && (left - 4) % (step + 1) == 0 ? whole[i] != separator : !is_digit) return false;
  }
  return true;
}

/// Reads a number with this decimal mark, in which the other mark or a space may part the
/// thousands.
std::optional<double> read_with(char mark, std::string_view cell, bool exact) {
  const char other = mark == '.' ? ',' : '.';
  const char separator = cell.find(' ') == std::string_view::npos ? other : ' ';
  const auto last = cell.rfind(separator);
  if (last == std::string_view::npos && mark == '.') return read_plain(cell);
  const auto whole = cell.substr(0, cell.find(mark));
  const auto has_groups = [&] {
    return is_grouped(whole, separator, 3) ||
           (!exact && separator == ',' && is_grouped(whole, separator, 2));
  };
  if (last != std::string_view::npos && (last > whole.size() || !has_groups())) return std::nullopt;
  std::string text(cell);
  std::erase(text, separator);
  std::ranges::replace(text, mark, '.');
  return read_plain(text);
}

/// A cell that has been taken apart, whether or not it holds a number.
struct Amount {
  Amount(std::string_view cell, bool exact) {
    take_unit(cell, exact);
    if (cell.starts_with('(') && cell.ends_with(')')) {  // As accountants write a debt.
      cell = cell.substr(1, cell.size() - 2);
      digits = "-";
    } else if (cell.starts_with(kUnicodeMinus) || cell.starts_with('-') || cell.starts_with('+')) {
      digits = cell.starts_with('+') ? "+" : "-";
      cell.remove_prefix(cell.starts_with(kUnicodeMinus) ? kUnicodeMinus.size() : 1);
    }
    if (unit.empty()) take_unit(cell, exact);
    digits += cell;
    for (const auto gap : thousands_gaps(exact)) replace_all(digits, gap, " ");
  }

  void take_unit(std::string_view& cell, bool exact) {
    for (const auto sign : unit_signs(exact)) {
      unit_leads = cell.starts_with(sign);
      if (!unit_leads && !cell.ends_with(sign)) continue;
      unit = sign;
      unit_leads ? cell.remove_prefix(sign.size()) : cell.remove_suffix(sign.size());
      for (const auto space : kSpaces) {
        if (cell.starts_with(space)) cell.remove_prefix(space.size());
        if (cell.ends_with(space)) cell.remove_suffix(space.size());
      }
      return;
    }
  }

  std::string digits;  ///< With any sign, and with spaces for the other thousands_gaps().
  std::string_view unit;
  bool unit_leads = false;
};

bool has_only_digits_and_marks(std::string_view cell) {
  return std::ranges::all_of(cell, [](char byte) { return byte >= ',' && byte <= '9'; });
}

}  // namespace

std::span<const std::string_view> unit_signs(bool exact) {
  static constexpr std::array<std::string_view, 17> kSigns{
      "$", "€", "£", "¥", "%", "¢", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "฿", "₴", "₦", "￥"};
  return std::span(kSigns).first(exact ? 5 : kSigns.size());
}

std::span<const std::string_view> thousands_gaps(bool exact) {
  static constexpr std::array<std::string_view, 5> kGaps{" ", "'", "\u00A0", "\u202F", "\u2019"};
  return std::span(kGaps).first(exact ? 4 : kGaps.size());
}

std::optional<double> read_plain(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

void MarkEvidence::add(std::string_view cell) {
  if (std::ranges::none_of(cell, [](char byte) { return byte == '.' || byte == ','; })) return;
  const auto by_point = read_with('.', cell, /*exact=*/true);
  const auto by_comma = read_with(',', cell, /*exact=*/true);
  point = point || (by_point && !by_comma);
  comma = comma || (by_comma && !by_point);
}

std::optional<char> MarkEvidence::mark() const {
  if (point == comma) return std::nullopt;
  return point ? '.' : ',';
}

Numerals::Numerals(const Field& field, const CellOptions& options)
    : options_(&options),
      exact_(field.exact),
      expected_(field.notation),
      is_settled_(options.decimal_mark.has_value()),
      mark_(is_settled_ || expected_ != Notation::Usual ? options.decimal_mark
                                                        : options.likely_mark) {}

void Numerals::look_at(Cells cells) {
  MarkEvidence evidence;
  for (std::size_t row = 0; row < cells.size() && !is_settled_; ++row) {
    const auto cell = cells[row];
    has_only_digits_and_marks(cell) ? evidence.add(cell)
                                    : evidence.add(Amount(cell, exact_).digits);
    const bool has_seen_enough = row + 1 >= std::min(kRowsThatShowTheMark, cells.size());
    is_settled_ = has_seen_enough && (evidence.point || evidence.comma);
  }
  if (evidence.mark()) mark_ = evidence.mark();
}

std::optional<double> Numerals::read(std::string_view cell) {
  const bool trusts_points =
      mark_ ? mark_ == '.'
            : expected_ == Notation::ThousandsCommas ||
                  (!options_->doubts_points && expected_ != Notation::DecimalCommaAndPoints);
  if (trusts_points || is_whole_numeral(cell)) {
    if (const auto value = read_plain(cell)) return value;
  }
  std::optional<Amount> amount;
  if (!has_only_digits_and_marks(cell)) cell = amount.emplace(cell, exact_).digits;
  const bool has_comma = cell.find(',') != std::string_view::npos;
  auto by_point = mark_ == ',' ? std::nullopt : read_with('.', cell, exact_);
  auto by_comma = mark_ == '.' ? std::nullopt : read_with(',', cell, exact_);
  if (by_point && by_comma && *by_point != *by_comma && !std::isnan(*by_point)) {
    // Where the currency comes first, as in $1,234, decimal points are the custom.
    const bool is_like_dollars = amount && amount->unit_leads && amount->unit != "%";
    // A bare 1.234 between commas may come from a program, whatever training had.
    const bool has_thousands_point =
        expected_ == Notation::DecimalCommaAndPoints && (amount || !options_->expects_points);
    if (has_comma ? expected_ >= Notation::DecimalComma : has_thousands_point) {
      by_point.reset();
    } else if (has_comma ? !is_like_dollars && expected_ != Notation::ThousandsCommas
                         : !trusts_points) {
      return std::nullopt;
    }
  }
  if (!by_point && !by_comma) return std::nullopt;
  if (!by_point && cell.find('.') != std::string_view::npos) {
    notation_ = Notation::DecimalCommaAndPoints;
  } else if (has_comma && notation_ == Notation::Usual) {
    notation_ = by_point ? Notation::ThousandsCommas : Notation::DecimalComma;
  }
  if (amount && amount->unit != units_[0] && units_[1].empty())
    units_.at(units_[0].empty() ? 0 : 1) = amount->unit;
  return by_point ? by_point : by_comma;
}

bool Numerals::has_misplaced_separators(std::string_view cell) const {
  auto digits = Amount(cell, exact_).digits;
  std::erase(digits, ' ');
  const auto is_mark = [](char byte) { return byte == '.' || byte == ','; };
  bool has_a_group = false;
  for (std::size_t i = 0; i + 4 <= digits.size(); ++i)
    has_a_group =
        has_a_group || (is_mark(digits[i]) && (i + 4 == digits.size() || is_mark(digits[i + 4])));
  std::erase_if(digits, is_mark);
  return !exact_ && has_a_group && read_plain(digits);
}

std::string Numerals::trouble_with(std::string_view cell) const {
  const auto is_number = [&](std::string_view text) {
    return read_with('.', text, exact_) || read_with(',', text, exact_);
  };
  if (is_number(Amount(cell, exact_).digits))
    return "has an unclear decimal mark. Say which it is with " + options_->remedies.decimal_mark;
  std::string bare(cell);
  for (const auto ornaments : {unit_signs(exact_), thousands_gaps(exact_)}) {
    for (const auto ornament : ornaments) replace_all(bare, ornament, "");
  }
  for (const std::string_view ornament : {kUnicodeMinus, {"("}, {")"}})
    replace_all(bare, ornament, "");
  return is_number(bare) ? "has signs or spaces in odd places. Save it as a plain number" : "";
}

}  // namespace boat::zoo::tables
