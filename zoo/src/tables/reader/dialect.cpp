#include "dialect.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

#include <boat/zoo/tables/table.h>

namespace boat::zoo::tables {
namespace {

constexpr std::size_t kMostRows = 1000;
constexpr std::size_t kMostTitles = 100;

std::int64_t filled(const TextRow& row) {
  return std::ssize(row.cells) - std::ranges::count(row.cells, "");
}

/// Returns the first rows that are not blank. Arrow's parser cannot, as it wants one width.
std::vector<TextRow> split(std::string_view text, char delimiter, bool is_whole) {
  std::vector<TextRow> rows;
  TextRow row{text.starts_with("\xEF\xBB\xBF") ? 3U : 0U, {""}};
  const auto end_row = [&](std::size_t next) {
    for (auto& cell : row.cells) cell = std::string(unpadded(cell));
    if (filled(row) > 0) rows.push_back(row);
    row = {next, {""}};
  };
  bool is_quoted = false;
  for (auto i = row.offset; i < text.size() && rows.size() < kMostRows; ++i) {
    const char byte = text[i];
    if (is_quoted && text.substr(i).starts_with("\"\"")) {
      row.cells.back() += text[i++];
    } else if (byte == '"' && (is_quoted || row.cells.back().empty())) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && byte == delimiter) {
      row.cells.emplace_back();
    } else if (!is_quoted && (byte == '\n' || byte == '\r')) {
      end_row(i + 1);
    } else {
      row.cells.back() += byte;
    }
  }
  if (is_whole || rows.empty()) end_row(text.size());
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

}  // namespace

std::string_view unpadded(std::string_view cell) {
  const auto text = trimmed(cell);
  const bool was_hidden =
      text.size() >= 2 && cell.front() != '"' && text.front() == '"' && text.back() == '"';
  return was_hidden ? trimmed(text.substr(1, text.size() - 2)) : text;
}

Dialect find_dialect(std::string_view head, bool is_whole, const std::vector<std::string>& wanted) {
  const std::unordered_set<std::string_view> names(wanted.begin(), wanted.end());
  Dialect best;
  std::tuple<std::size_t, bool, bool, bool> top;
  // A comma comes late, since it may be a decimal mark.
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    const auto rows = split(head, delimiter, is_whole);
    if (rows.empty()) continue;
    const auto width = usual_width(rows);
    for (std::size_t i = 0; i < std::min(rows.size(), kMostTitles); ++i) {
      const auto& cells = rows[i].cells;
      std::unordered_set<std::string_view> named;
      for (const auto& cell : cells) {
        if (names.contains(cell)) named.insert(cell);
      }
      const bool is_wide = filled(rows[i]) > 1;
      const std::tuple merit{is_wide || width <= 2 ? named.size() : 0, is_wide,
                             cells.size() == width && 2 * filled(rows[i]) > std::ssize(cells),
                             delimiter == ',' && !is_wide};
      if (!best.rows.empty() && merit <= top) continue;
      top = merit;
      best = {delimiter, {rows.begin() + static_cast<std::ptrdiff_t>(i), rows.end()}};
    }
  }
  return best;
}

}  // namespace boat::zoo::tables
