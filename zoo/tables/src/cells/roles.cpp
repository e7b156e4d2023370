#include <boat/zoo/tables/detail/roles.h>

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>
#include <unordered_map>

#include <boat/zoo/tables/detail/numerals.h>
#include <boat/zoo/tables/detail/spellings.h>

namespace boat::zoo::tables {
namespace {

constexpr std::size_t kMostNumericLabels = 30;
constexpr std::size_t kMostVersions = 200;
constexpr double kLargestMinorVersion = 39;  ///< Measurements soon have a .50 or a .75.

bool has_name_like(const std::string& name, const std::regex& pattern) {
  return name.size() <= 100 && std::regex_match(name, pattern);
}

/// Returns whether 1.1 and 1.10 are versions here, and not one measurement written in two ways.
bool look_like_versions(const Texts& texts) {
  const auto could_be_one = [](std::string_view text) {
    const auto point = text.find('.');
    if (point == std::string_view::npos) return !text.starts_with('-');
    const auto minor = text.substr(point + 1);
    return is_whole_numeral(text.substr(0, point)) && !text.starts_with('-') &&
           is_whole_numeral(minor) && (minor == "0" || minor[0] != '0') &&
           read_plain(minor) <= kLargestMinorVersion;
  };
  return texts.distinct.size() <= kMostVersions &&
         std::ranges::all_of(texts.distinct, could_be_one);
}

/// Returns two of the numerals that pass `counts` and spell one number.
template <typename Counts>
std::optional<std::array<std::string_view, 2>> find_equal(const Texts& texts,
                                                          const Counts& counts) {
  std::unordered_map<double, std::string_view> first;
  for (const auto& text : texts.distinct) {
    const auto value = counts(text) ? read_plain(text) : std::nullopt;
    if (!value || (*value == 0 && text.starts_with('-'))) continue;
    if (const auto [entry, is_new] = first.emplace(*value, text); !is_new)
      return std::array<std::string_view, 2>{entry->second, text};
  }
  return std::nullopt;
}

bool counts_rows(std::span<const double> values) {
  std::int64_t steps = 0;
  for (std::size_t i = 1; i < values.size(); ++i) steps += values[i] == values[i - 1] + 1 ? 1 : 0;
  return values.front() >= 0 && values.front() <= 2 && 4 * steps >= 3 * std::ssize(values);
}

}  // namespace

bool is_too_long_for_a_number(std::string_view numeral) {
  return numeral.size() > 15 && is_whole_numeral(numeral) &&
         std::abs(read_plain(numeral).value_or(0x1p53)) >= 0x1p53;
}

bool is_named_like_a_code(const std::string& name) {
  static const std::regex names(R"((.*[^a-z])?(ver|rev|code)|.*(version|release|revision).*)",
                                std::regex::icase);
  return has_name_like(name, names);
}

std::optional<std::array<std::string_view, 2>> find_equal_numerals(const Texts& texts) {
  // 1.0 beside 1 is just what a program makes of a column with gaps.
  const auto whole = find_equal(texts, [](std::string_view text) { return !text.ends_with(".0"); });
  return whole ? whole
               : find_equal(texts, [](std::string_view text) { return !is_whole_numeral(text); });
}

std::string reason_for_codes(const std::string& name, const Texts& texts) {
  const auto& all = texts.distinct;
  const auto wholes = std::ranges::count_if(
      all, [](const auto& text) { return is_whole_numeral(text) || is_placeholder(text); });
  std::optional<std::array<std::string_view, 2>> equal;
  if (2 * wholes > std::ssize(all)) {
    if (const auto longest = std::ranges::find_if(all, is_too_long_for_a_number);
        longest != all.end())
      return fmt::format("a number cannot hold all the digits of '{}'", longest->substr(0, 40));
    equal = find_equal(texts, is_whole_numeral);
  }
  const bool is_named = is_named_like_a_code(name);
  if (!equal && is_named) equal = find_equal_numerals(texts);
  if (!equal && look_like_versions(texts))
    equal = find_equal(texts,
                       [](std::string_view text) { return !is_whole_numeral(category_key(text)); });
  if (equal) return fmt::format("'{}' and '{}' would be one number", equal->at(0), equal->at(1));
  const auto padded = std::ranges::find_if(all, [](const auto& text) {
    return text.ends_with('0') && !is_whole_numeral(category_key(text));
  });
  return is_named && padded != all.end()
             ? fmt::format("a number would lose the last digit of '{}'", *padded)
             : "";
}

void check_is_discrete(const std::string& name, Cells labels, const CellOptions& options) {
  Numerals numerals({name}, options);
  numerals.look_at(labels);
  std::set<double> values;
  std::int64_t count = 0;
  bool has_fractions = false;
  for (const auto cell : labels) {
    if (is_missing(cell)) continue;
    const auto value = numerals.read(cell);
    if (!value && numerals.trouble_with(cell).empty()) return;  // A word.
    if (!value || std::isnan(*value)) continue;
    ++count;
    has_fractions = has_fractions || *value != std::floor(*value);
    if (values.size() <= kMostNumericLabels) values.insert(*value);
  }
  const auto distinct = values.size();
  const bool are_scattered = distinct > 3 && 2 * std::ssize(values) > count;
  TORCH_CHECK_VALUE(
      distinct <= kMostNumericLabels &&
          (!has_fractions || (distinct <= kMostLevels && !are_scattered)),
      "the target '", name,
      "' looks continuous, and rules predict classes. Bin it first or, if its numbers are classes, "
      "pass ",
      fmt::format(fmt::runtime(options.remedies.type), name, "category"), ".");
}

bool is_identifier(const Column& column) {
  if (column.type != Type::Category && column.type != Type::Number) return false;
  auto known = column.values;
  std::erase_if(known, [](double value) { return std::isnan(value); });
  const auto count = std::ssize(known);
  if (count < kLeastRowsToJudge) return false;
  if (column.type == Type::Category) return hardly_repeats(std::ssize(column.categories), count);

  // Whole numbers that never repeat may be a measurement, so it takes a name or a plain count.
  static const std::regex names(
      R"((?!.*(aid|bid|grid|acid|lipid|[lq]uid|olid|alid|oid)$).*id|(.*[^a-z])?(index|key|no\.?|nr\.?|num|number|#)|id[_ ].*|Unnamed: 0|__index_level_0__)",
      std::regex::icase);
  static const std::regex in_camel_case(".*[a-z](Id|ID|Key|No|Num|Number)");
  if (!std::ranges::all_of(known, [](double value) { return value == std::floor(value); }) ||
      !(counts_rows(known) || has_name_like(column.name, names) ||
        has_name_like(column.name, in_camel_case))) {
    return false;
  }
  std::ranges::sort(known);
  return hardly_repeats(std::ranges::unique(known).begin() - known.begin(), count);
}

}  // namespace boat::zoo::tables
