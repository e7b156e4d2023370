#include "layout.h"

#include <arrow/csv/parser.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include <boat/zoo/tables/detail/dates.h>
#include <boat/zoo/tables/detail/numerals.h>
#include <boat/zoo/tables/detail/spellings.h>
#include "source.h"

namespace boat::zoo::tables {
namespace {

constexpr std::size_t kMostRows = 1000;
constexpr std::size_t kMostTitles = 100;
constexpr int kMostHeaderRows = 4;

std::int64_t filled(const TextRow& row) {
  return std::ssize(row.cells) - std::ranges::count(row.cells, "");
}

/// Returns the first rows that are not blank. Each has a parser of its own, which wants one width.
std::vector<TextRow> split(std::string_view text, char delimiter) {
  std::vector<TextRow> rows;
  for (std::size_t end = 0, tries = 0; rows.size() < kMostRows && tries < 10 * kMostRows; ++tries) {
    end = std::min(text.find_first_not_of("\r\n", end), text.size());
    arrow::csv::BlockParser parser(parse_options(delimiter), -1, -1, /*max_num_rows=*/1);
    std::uint32_t size = 0;
    if (!parser.Parse(text.substr(end), &size).ok() || parser.num_rows() == 0) break;
    TextRow row{end += size};
    check(parser.VisitLastRow([&](const std::uint8_t* cell, std::uint32_t length, bool) {
      row.cells.emplace_back(unpadded({reinterpret_cast<const char*>(cell), length}));
      return arrow::Status::OK();
    }));
    if (filled(row) > 0) rows.push_back(std::move(row));
  }
  return rows;
}

/// Returns the commonest width, and the greater of equals.
std::size_t usual_width(const std::vector<TextRow>& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const auto& row : rows) ++counts[row.cells.size()];
  return std::ranges::max_element(counts, {},
                                  [](const auto& it) { return std::pair(it.second, it.first); })
      ->first;
}

bool is_numeral_or_date(const std::string& cell) {
  const CellOptions options;
  Numerals numerals({}, options);
  return numerals.read(cell) || !numerals.trouble_with(cell).empty() || DateCell(cell).is_typical;
}

/// Returns whether a row below some full ones may still be the header, as one below a line of group
/// names is. It must not be data in which a value happens to be the name of a wanted column.
bool may_be_a_second_header(const std::vector<TextRow>& rows, std::size_t index,
                            const std::vector<std::string>& wanted) {
  const auto& cells = rows[index].cells;
  if (std::ranges::any_of(cells, is_numeral_or_date)) return false;
  for (std::size_t other = 0; other < rows.size(); ++other) {
    const auto& others = rows[other].cells;
    for (std::size_t i = 0; other != index && i < std::min(cells.size(), others.size()); ++i) {
      const auto is_misspelt = [&](const auto& name) {
        return is_ascii(others[i] + name) && category_key(others[i]) == category_key(name);
      };
      if ((!cells[i].empty() && cells[i] == others[i]) ||
          (other < index && std::ranges::any_of(wanted, is_misspelt)))
        return false;
    }
  }
  return true;
}

}  // namespace

arrow::csv::ParseOptions parse_options(char delimiter) {
  auto options = arrow::csv::ParseOptions::Defaults();
  options.delimiter = delimiter;
  options.newlines_in_values = true;
  return options;
}

std::string_view unpadded(std::string_view cell) {
  const auto text = trimmed(cell);
  const bool was_hidden =
      text.size() >= 2 && cell.front() != '"' && text.front() == '"' && text.back() == '"';
  return was_hidden ? trimmed(text.substr(1, text.size() - 2)) : text;
}

Layout find_layout(std::string_view head, const std::vector<std::string>& wanted) {
  const std::unordered_set<std::string_view> names(wanted.begin(), wanted.end());
  Layout best;
  std::tuple<std::size_t, bool, bool, bool> top;
  // A comma comes late, since it may be a decimal mark.
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    const auto rows = split(head, delimiter);
    if (rows.empty()) continue;
    const auto width = usual_width(rows);
    const auto trails = [&](const TextRow& row) {
      return row.cells.size() == width && row.cells.back().empty();
    };
    const bool rows_trail = 2 * std::ranges::count_if(rows, trails) >= std::ssize(rows);
    int full_rows = 0;
    for (std::size_t i = 0; i < std::min(rows.size(), kMostTitles) && full_rows < kMostHeaderRows;
         ++i) {
      const auto& cells = rows[i].cells;
      std::unordered_set<std::string_view> named;
      for (const auto& cell : cells) {
        if (names.contains(cell)) named.insert(cell);
      }
      const bool is_wide = filled(rows[i]) > 1;
      const bool fits = cells.size() == width || (cells.size() + 1 == width && rows_trail) ||
                        (cells.size() == width + 1 && cells.back().empty());
      const bool is_full = fits && 2 * filled(rows[i]) > std::ssize(cells);
      const bool follows_data =
          full_rows > 0 && (named.empty() || !may_be_a_second_header(rows, i, wanted));
      full_rows += is_full && is_wide ? 1 : 0;
      if (follows_data) continue;
      const std::tuple merit{is_wide || width <= 2 ? named.size() : 0, is_wide, is_full,
                             delimiter == ',' && !is_wide};
      if (!best.rows.empty() && merit <= top) continue;
      top = merit;
      best = {delimiter,
              fits ? width : cells.size(),
              {rows.begin() + static_cast<std::ptrdiff_t>(i), rows.end()}};
    }
  }
  return best;
}

bool header_looks_like_data(const Layout& layout, const std::string& target) {
  const auto& names = layout.rows.front().cells;
  std::size_t alike = 0;
  bool counts_columns = true;  // As pandas names them.
  for (std::size_t i = 0; i < names.size(); ++i) {
    bool recurs = false;
    std::int64_t lead_of_numerals = 0;
    for (const auto& [end, cells] : std::span(layout.rows).subspan(1)) {
      if (i >= cells.size()) continue;
      recurs = recurs || cells[i] == names[i];
      if (!is_placeholder(cells[i]) && std::abs(lead_of_numerals) < 10)
        lead_of_numerals += is_numeral_or_date(cells[i]) ? 1 : -1;
    }
    const bool is_a_name =
        lead_of_numerals > 0 && !is_placeholder(names[i]) && !is_numeral_or_date(names[i]);
    if (!recurs && (is_a_name || names[i] == target)) return false;
    alike += recurs || lead_of_numerals > 0 ? 1 : 0;
    counts_columns = counts_columns && names[i] == std::to_string(i);
  }
  return !counts_columns && 3 * alike >= 2 * names.size();
}

}  // namespace boat::zoo::tables
