#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include <boat/zoo/tables/cells.h>

/// The spellings of categories and Booleans, and which of them mean the same.
namespace boat::zoo::tables {

/// Pairs of words for false and true. The single letters come last.
inline constexpr std::array<std::array<std::string_view, 2>, 4> kTruthWords{
    {{"false", "true"}, {"no", "yes"}, {"f", "t"}, {"n", "y"}}};

/// Returns the truth of one of those words, in any case, or of `0` or `1`.
std::optional<bool> read_truth(std::string_view cell);

/// Returns whether a cell is missing in a column that is not of categories, where `None` is too.
bool is_placeholder(std::string_view cell);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Returns text between two of `quote`, which is doubled within it.
inline std::string quoted_with(char quote, std::string_view text) {
  std::string quoted{quote};
  for (const char byte : text) quoted.append(byte == quote ? 2 : 1, byte);
  return quoted + quote;
}

/// Returns whether a text is digits alone, perhaps after a minus.
bool is_whole_numeral(std::string_view text);

/// Returns what all spellings of one category share: its text with the case folded, in Unicode's
/// normal form KC, with `1` for `1.0`, and with `true` for `yes`.
std::string category_key(std::string_view text);

/// Finds a field's category by any spelling that it accepts.
class CategoryIndex {
 public:
  explicit CategoryIndex(const Field& field);

  /// Adds the next category. Returns the index of an earlier one that it cannot be told from.
  std::optional<std::int64_t> add(std::string_view category);

  [[nodiscard]] std::optional<std::int64_t> find(std::string_view text) const;

 private:
  [[nodiscard]] std::string key(std::string_view text) const;

  bool exact_;
  std::int64_t count_ = 0;
  std::unordered_map<std::string, std::int64_t> indices_;
};

/// Returns the cells with each text stored once, or nothing if they have over `most` texts.
std::optional<Texts> encode(Cells cells, std::size_t most = SIZE_MAX);

/// Returns the number of rows that have each of the distinct texts.
std::vector<std::int64_t> count_rows(const Texts& texts);

/// Returns a column of categories, sorted, in which each text is one of its own.
Column distinct_categories(const std::string& name, const Texts& texts);

/// Returns a column of categories in which the spellings of each are one, with a note on that.
/// Short codes that differ only in case stay apart, and make the column exact.
ColumnReading merged_categories(const std::string& name, Texts texts, const Remedies& remedies);

}  // namespace boat::zoo::tables
