// Decides a column's type from its cells.

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/tables/detail/column_reader.h>
#include <boat/zoo/tables/detail/dates.h>
#include <boat/zoo/tables/detail/numerals.h>
#include <boat/zoo/tables/detail/roles.h>
#include <boat/zoo/tables/detail/spellings.h>

namespace boat::zoo::tables {
namespace {

/// A column with more texts than this is first tried as numbers, without storing its texts.
constexpr std::size_t kFewTexts = 256;
constexpr std::size_t kMostPlaceholders = 3;  ///< Of the words that may stand for no value.

/// How many cells are of one type, and how many are not.
struct Tally {
  Type type;
  std::int64_t rows = 0;
  std::size_t texts = 0;
  std::int64_t other_rows = 0;
  std::vector<std::string_view> others = {};
};

/// Returns whether all texts are words for true and false, or 1 and 0 beside such words. Letters
/// count only as a pair, since `f` and `n` may stand for many things.
bool are_booleans(const std::vector<std::string>& texts) {
  std::set<std::string> letters;
  bool has_words = false;
  for (const auto& text : texts) {
    if (is_placeholder(text)) continue;
    if (!read_truth(text)) return false;
    if (read_plain(text)) continue;
    has_words = true;
    if (text.size() == 1) letters.insert(category_key(text));
  }
  using Pair = std::set<std::string>;
  return has_words && (letters.empty() || letters == Pair{"f", "t"} || letters == Pair{"n", "y"});
}

/// Returns whether a text may be a quantity or a date that cannot be read, such as `12kg`, `USD 5`,
/// `<2` or `Jan-22`. A code such as `x7` is not.
bool may_have_an_order(std::string_view text) {
  const auto digit = text.find_first_of("0123456789");
  return digit != std::string_view::npos &&
         (digit == 0 || text.find_first_of(" $<>/:.-") != std::string_view::npos);
}

/// Returns whether a text such as `2011-12` may be a season, from one year to the next.
bool is_season(std::string_view text) {
  return text.size() == 7 &&
         read_plain(text.substr(2, 2)).value_or(-2) + 1 == read_plain(text.substr(5));
}

class Inference {
 public:
  Inference(const std::string& name, Cells cells, const CellOptions& options, bool exact)
      : field_{.name = name, .exact = exact},
        cells_(cells),
        options_(&options),
        numerals_(field_, options) {}

  ColumnReading infer() {
    numerals_.look_at(cells_);
    auto few = encode(cells_, kFewTexts);
    if (!few && !is_named_like_a_code(field_.name)) {
      if (auto reading = read_plain_measurements()) return std::move(*reading);
    }
    texts_ = few ? std::move(*few) : *encode(cells_);
    return read_as(find_type());
  }

  ColumnReading read_as(Type type) {
    field_.type = type;
    ColumnReading reading;
    if (type == Type::Category) {
      if (texts_.codes.empty()) texts_ = *encode(cells_);
      reading = field_.exact
                    ? ColumnReading{distinct_categories(field_.name, texts_)}
                    : merged_categories(field_.name, std::move(texts_), options_->remedies);
    } else {
      reading = ColumnReader(field_, *options_).read(cells_);
      note_spellings(reading.column);
      if (type == Type::Number && texts_.distinct.size() <= kFewTexts &&
          std::ranges::any_of(texts_.distinct,
                              [](auto& text) { return !is_missing(text) && !read_plain(text); })) {
        reading.column.written = std::move(texts_);
      }
    }
    if (reading.unreadable > 0)
      note("{} cells are not {}s, and count as missing.", reading.unreadable, type_name(type));
    reading.notes.insert(reading.notes.begin(), notes_.begin(), notes_.end());
    return reading;
  }

 private:
  template <typename... Parts>
  void note(fmt::format_string<Parts...> form, Parts&&... parts) {
    notes_.push_back(fmt::format("In the column '{}', {}", field_.name,
                                 fmt::format(form, std::forward<Parts>(parts)...)));
  }

  [[nodiscard]] std::string remedy(Type type) const {
    return fmt::format(fmt::runtime(options_->remedies.type), field_.name, type_name(type));
  }

  [[nodiscard]] std::string place(std::string_view cell) const {
    return place_of(std::ranges::find(cells_, cell) - cells_.begin(), field_.name, cell);
  }

  /// The quick way through most large columns. It gives up at a word, a unit or a possible code.
  std::optional<ColumnReading> read_plain_measurements() {
    Column column{field_};
    column.values.reserve(cells_.size());
    for (const auto cell : cells_) {
      const auto value = cell.empty() ? kMissing : numerals_.read(cell);
      const bool is_padded = cell.size() > 1 && cell[0] == '0' && is_whole_numeral(cell);
      if (value ? is_padded || is_too_long_for_a_number(cell) : !is_placeholder(cell))
        return std::nullopt;
      column.values.push_back(value.value_or(kMissing));
    }
    if (!numerals_.units()[0].empty()) check_units(cells_);
    column.notation = numerals_.notation();
    return ColumnReading{std::move(column), 0, notes_};
  }

  template <typename Range>
  void check_units(const Range& cells) {
    const auto [unit, other] = numerals_.units();
    TORCH_CHECK_VALUE(other.empty(), "the column '", field_.name, "' has amounts in both ", unit,
                      " and ", other, ", which cannot be compared. Convert them, or pass ",
                      remedy(Type::Number), " to ignore the signs.");
    if (unit != "%" && unit != "¢") return;
    const auto bare = std::ranges::find_if(
        cells, [](std::string_view cell) { return std::abs(read_plain(cell).value_or(0)) > 0; });
    if (bare != cells.end()) note("'{0}' has no sign, and is read as {0}{1}.", *bare, unit);
  }

  template <typename IsOfType>
  [[nodiscard]] Tally tally(Type type, const IsOfType& is_of_type) const {
    Tally counts{type};
    const auto rows = count_rows(texts_);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto& text = texts_.distinct[i];
      if (is_placeholder(text)) continue;
      if (is_of_type(text)) {
        counts.rows += rows[i];
        ++counts.texts;
      } else {
        counts.other_rows += rows[i];
        counts.others.emplace_back(text);
      }
    }
    return counts;
  }

  Type find_type() {
    if (are_booleans(texts_.distinct)) return Type::Boolean;
    auto best = tally(Type::Number, [&](auto& text) { return numerals_.read(text).has_value(); });
    if (best.rows + best.other_rows == 0)
      return std::ranges::all_of(texts_.distinct, is_missing) ? Type::Number : Type::Category;
    if (best.others.empty()) return numbers_or_codes();
    const auto has_trouble = [&](auto text) { return !numerals_.trouble_with(text).empty(); };
    const auto first = best.others.front();
    TORCH_CHECK_VALUE(!std::ranges::all_of(best.others, has_trouble), place(first),
                      numerals_.trouble_with(first), ", or keep the column as text with ",
                      remedy(Type::Category), ".");
    auto dates = tally(Type::Date, [](auto& text) { return DateCell(text).is_typical; });
    const bool are_seasons = std::ranges::all_of(
        texts_.distinct, [](auto& text) { return is_season(text) || is_placeholder(text); });
    if (dates.rows > best.rows && !are_seasons) best = std::move(dates);
    if (best.others.empty()) return best.type;
    auto times = tally(Type::Time, [](auto& text) { return read_time(text).has_value(); });
    if (times.rows > best.rows) best = std::move(times);
    if (best.others.empty()) return best.type;
    check_words_are_meant(best);
    return Type::Category;
  }

  Type numbers_or_codes() {
    if (const auto reason = reason_for_codes(field_.name, texts_); !reason.empty()) {
      note("{}, so its values are categories. For numbers, pass {}.", reason, remedy(Type::Number));
      return Type::Category;
    }
    check_units(texts_.distinct);
    const auto equal =
        texts_.distinct.size() <= kFewTexts ? find_equal_numerals(texts_) : std::nullopt;
    if (equal) {
      note("'{}' and '{}' are one number. If they are codes, pass {}.", equal->at(0), equal->at(1),
           remedy(Type::Category));
    }
    return Type::Number;
  }

  /// Refuses a few words among many values, and notes any other mixture that stays text.
  void check_words_are_meant(const Tally& counts) {
    const auto& [type, rows, texts, other_rows, others] = counts;
    const auto has_fraction = [&](auto& text) {
      const double value = numerals_.read(text).value_or(0);
      return std::abs(value - std::floor(value)) > 0;
    };
    const bool has_a_stray = other_rows <= 2 && rows >= kLeastRowsToJudge;
    const bool are_levels = type == Type::Number && texts <= kMostLevels && !has_a_stray &&
                            std::ranges::none_of(texts_.distinct, has_fraction);  // 1, 2, more
    const bool are_few_words = others.size() <= kMostPlaceholders;
    TORCH_CHECK_VALUE(
        are_levels || (rows < 4 * other_rows && (!are_few_words || texts <= kMostLevels)),
        place(others.front()), "is not a ", type_name(type), ", though ", rows, " of the column's ",
        rows + other_rows, " values are. With ", remedy(type),
        " such cells count as missing; with ", remedy(Type::Category), " all are text.");
    if (4 * rows >= other_rows || (are_few_words && texts > 1)) {
      note(
          "'{}' is not a {}, so all values are categories, without an order. With {} such cells "
          "count as missing.",
          others.front(), type_name(type), remedy(type));
    } else if (others.size() > kMostLevels && std::ranges::all_of(others, may_have_an_order)) {
      note(
          "values such as '{}' are not numbers or dates that can be read, so they are categories, "
          "without an order.",
          others.front());
    }
  }

  void note_spellings(const Column& column) {
    const auto& texts = column.written.distinct;
    if (column.type == Type::Date) {
      const auto found = std::ranges::find_if(texts, [](const auto& text) {
        const DateCell date(text);
        return date.is_date() && date.has_short_year;
      });
      if (found != texts.end())
        note("years of two digits, as in '{}', are read as 1969 to 2068.", *found);
    }
    if (column.type != Type::Boolean) return;
    std::array<std::string_view, 2> first;
    for (const auto& text : texts) {
      const auto truth = read_truth(text);
      if (!truth) continue;
      auto& earlier = first.at(*truth ? 1 : 0);
      if (!earlier.empty()) {
        note("'{}' and '{}' differ only in letter case or spelling, and are both {}.", earlier,
             text, *truth);
        return;
      }
      earlier = text;
    }
  }

  Field field_;
  Cells cells_;
  const CellOptions* options_;
  Numerals numerals_;
  Texts texts_;
  std::vector<std::string> notes_;
};

}  // namespace

ColumnReading infer_column(const std::string& name, Cells cells, const CellOptions& options,
                           std::optional<Type> type, bool exact) {
  Inference inference(name, cells, options, exact);
  if (exact && !type) type = Type::Category;
  return type ? inference.read_as(*type) : inference.infer();
}

}  // namespace boat::zoo::tables
