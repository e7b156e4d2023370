#include <boat/zoo/tables/detail/spellings.h>

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <map>

#include <boat/modules/detail/rule_syntax.h>

namespace boat::zoo::tables {
namespace {

using modules::syntax::spells;

/// In codes of up to this many bytes, case often has a meaning, as in the genotypes `Aa` and `aa`.
constexpr std::size_t kShortCode = 2;

std::string_view without_zero_decimals(std::string_view text) {
  const auto point = text.find_last_not_of('0');
  const bool has_them = point != std::string_view::npos && point + 1 < text.size() &&
                        text[point] == '.' && is_whole_numeral(text.substr(0, point));
  return has_them ? text.substr(0, point) : text;
}

std::string case_folded(std::string_view text) {
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &folded,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                     UTF8PROC_CASEFOLD));  // NOLINT(*EnumCast*)
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(folded, std::free);
  TORCH_CHECK_VALUE(size >= 0, "a category is not UTF-8 text");
  std::string result(
      trimmed({reinterpret_cast<const char*>(folded),
               static_cast<std::size_t>(size)}));  // A no-break space is now a plain one.
  // Turkish İ folds to an i with a second dot, but its lower case is the plain i.
  for (std::size_t at = 0; (at = result.find("i\u0307", at)) != std::string::npos;)
    result.erase(at + 1, 2);
  return result;
}

/// The indices of the texts that spell one category, with the commonest first.
using Spellings = std::vector<std::size_t>;

std::map<std::string, Spellings> spellings_by_key(const Texts& texts) {
  std::map<std::string, Spellings> groups;
  for (std::size_t i = 0; i < texts.distinct.size(); ++i) {
    if (!is_missing(texts.distinct[i])) groups[category_key(texts.distinct[i])].push_back(i);
  }
  const auto rows = count_rows(texts);
  for (auto& [key, group] : groups) {
    std::ranges::sort(group, {}, [&](std::size_t i) {
      return std::pair(-rows[i], std::string_view(texts.distinct[i]));
    });
  }
  return groups;
}

/// Returns a column in which the cells with the text of index i have the category `names[i]`.
Column column_with_names(const std::string& name, const Texts& texts,
                         const std::vector<std::string>& names) {
  Column column{{name, Type::Category, names}};
  auto& sorted = column.categories;  // So that the order of the rows does not show.
  std::erase_if(sorted, is_missing);
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  std::vector<double> places;
  places.reserve(names.size());
  for (const auto& each : names) {
    const auto place = std::ranges::lower_bound(sorted, each) - sorted.begin();
    places.push_back(is_missing(each) ? kMissing : static_cast<double>(place));
  }
  column.values.reserve(texts.codes.size());
  for (const auto code : texts.codes) column.values.push_back(places[code]);
  return column;
}

}  // namespace

std::optional<bool> read_truth(std::string_view cell) {
  for (const auto& [no, yes] : kTruthWords) {
    if (spells(cell, no) || spells(cell, yes)) return spells(cell, yes);
  }
  const auto digit = without_zero_decimals(cell);
  return digit == "0" || digit == "1" ? std::optional(digit == "1") : std::nullopt;
}

bool is_placeholder(std::string_view cell) {
  constexpr std::array<std::string_view, 7> kWords{"none", "null", "na",  "n/a",
                                                   "nan",  "nat",  "<na>"};
  return is_missing(cell) ||
         std::ranges::any_of(kWords, [&](auto keyword) { return spells(cell, keyword); });
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

bool is_whole_numeral(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() &&
         std::ranges::all_of(text, [](char byte) { return byte >= '0' && byte <= '9'; });
}

std::string category_key(std::string_view text) {
  auto key = case_folded(without_zero_decimals(text));
  if (key == "yes") return "true";
  if (key == "no") return "false";
  return key;
}

CategoryIndex::CategoryIndex(const Field& field) : exact_(field.exact) {
  for (const auto& category : field.categories) add(category);
}

std::string CategoryIndex::key(std::string_view text) const {
  return exact_ ? std::string(text) : category_key(text);
}

std::optional<std::int64_t> CategoryIndex::add(std::string_view category) {
  const auto [entry, is_new] = indices_.emplace(key(category), count_++);
  return is_new ? std::nullopt : std::optional(entry->second);
}

std::optional<std::int64_t> CategoryIndex::find(std::string_view text) const {
  const auto entry = indices_.find(key(text));
  return entry == indices_.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<Texts> encode(Cells cells, std::size_t most) {
  Texts texts;
  texts.codes.reserve(cells.size());
  std::unordered_map<std::string_view, std::int32_t> codes;
  for (const auto cell : cells) {
    const auto [entry, is_new] = codes.try_emplace(cell, codes.size());
    if (is_new) {
      if (codes.size() > most) return std::nullopt;
      texts.distinct.emplace_back(cell);
    }
    texts.codes.push_back(entry->second);
  }
  return texts;
}

std::vector<std::int64_t> count_rows(const Texts& texts) {
  std::vector<std::int64_t> rows(texts.distinct.size());
  for (const auto code : texts.codes) ++rows[code];
  return rows;
}

Column distinct_categories(const std::string& name, const Texts& texts) {
  auto column = column_with_names(name, texts, texts.distinct);
  column.exact = true;
  return column;
}

ColumnReading merged_categories(const std::string& name, Texts texts, const Remedies& remedies) {
  const auto groups = spellings_by_key(texts);
  // Of the categories with several spellings, the note shows the one that is likeliest a mistake.
  const Spellings* example = nullptr;
  std::int64_t merged = 0;
  bool are_short_codes = true;
  // Files and data frames spell 1 and true in their own ways, which must not show in the rules.
  bool are_whole_or_truth = true;
  for (const auto& [key, group] : groups) {
    const auto& commonest = texts.distinct[group.front()];
    are_whole_or_truth =
        are_whole_or_truth &&
        (is_whole_numeral(key) || spells(commonest, "true") || spells(commonest, "false"));
    if (group.size() == 1) continue;
    ++merged;
    const bool is_short = key.size() <= kShortCode && is_ascii(key) && !is_whole_numeral(key);
    are_short_codes = are_short_codes && is_short;
    if (example == nullptr || is_short) example = &group;
  }

  std::vector<std::string> notes;
  if (example != nullptr) {
    const auto start = fmt::format("In the column '{}', '{}' and '{}'", name,
                                   texts.distinct[example->at(0)], texts.distinct[example->at(1)]);
    if (are_short_codes) {
      return {distinct_categories(name, texts),
              0,
              {start + " differ only in case. They may be codes, so they stay apart."}};
    }
    notes.push_back(fmt::format(
        "{} differ only in letter case, Unicode form or spelling, and count as one{}. To keep them "
        "apart, pass {}.",
        start, merged > 1 ? fmt::format(", like the spellings of {} more", merged - 1) : "",
        fmt::format(fmt::runtime(remedies.exact), name)));
  }

  auto names = texts.distinct;
  std::vector<std::string> spellings;
  for (const auto& [key, group] : groups) {
    const auto& chosen = are_whole_or_truth ? key : texts.distinct[group.front()];
    for (const auto i : group) {
      if (names[i] != chosen && !is_ascii(names[i] + chosen)) spellings.push_back(names[i]);
      names[i] = chosen;
    }
  }
  auto column = column_with_names(name, texts, names);
  std::ranges::sort(spellings);
  column.spellings = std::move(spellings);
  if (names != texts.distinct) column.written = std::move(texts);
  return {std::move(column), 0, std::move(notes)};
}

}  // namespace boat::zoo::tables
