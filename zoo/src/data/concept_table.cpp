#include <boat/zoo/data/concept_table.h>

#include <ATen/ATen.h>
#include <arrow/array/array_binary.h>
#include <arrow/csv/reader.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>

#include <algorithm>
#include <charconv>
#include <set>

#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>

namespace boat::zoo {
namespace {

using Column = std::vector<std::string>;  ///< The header first.

template <typename T>
T value_of(arrow::Result<T> result) {
  TORCH_CHECK_VALUE(result.ok(), "it is not UTF-8 text with as many commas on each line (",
                    result.status().message().substr(0, 80), ")");
  return std::move(result).ValueUnsafe();
}

std::string trimmed(std::string_view text) {
  const auto first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(" \t") - first + 1));
}

std::vector<Column> parse_columns(const std::string& text) {
  auto options = arrow::csv::ReadOptions::Defaults();
  options.autogenerate_column_names = true;
  options.use_threads = false;
  auto conversion = arrow::csv::ConvertOptions::Defaults();
  // Before Arrow 25 there is no default type, so each column that there could be is named.
  for (auto column = std::min<std::int64_t>(std::ranges::count(text, ','), 100'000); column >= 0;
       --column) {
    conversion.column_types[c10::str('f', column)] = arrow::utf8();
  }
  const auto reader = value_of(arrow::csv::TableReader::Make(
      arrow::io::default_io_context(), arrow::io::BufferReader::FromString(text), options,
      arrow::csv::ParseOptions::Defaults(), conversion));
  const auto table = value_of(reader->Read());
  TORCH_CHECK_VALUE(table->num_columns() <= std::ssize(conversion.column_types),
                    "it has over 100,000 columns");
  std::vector<Column> columns;
  for (const auto& chunks : table->columns()) {
    auto& column = columns.emplace_back();
    for (const auto& chunk : chunks->chunks()) {
      for (const auto cell : dynamic_cast<const arrow::StringArray&>(*chunk)) {
        column.push_back(trimmed(cell.value_or("")));
      }
    }
  }
  return columns;
}

/// Spreadsheets leave empty cells beside and below a table.
void drop_margins(std::vector<Column>& columns) {
  std::erase_if(columns, [](const Column& column) {
    return std::ranges::all_of(column, &std::string::empty);
  });
  const auto ends_empty = [](const Column& column) { return column.back().empty(); };
  while (!columns.empty() && std::ranges::all_of(columns, ends_empty)) {
    for (auto& column : columns) column.pop_back();
  }
}

bool spells(const std::string& cell, double number) {
  double value = -1;
  const auto* end = cell.data() + cell.size();
  return std::from_chars(cell.data(), end, value).ptr == end && value == number;
}

void check_names(const char* kind, const std::vector<std::string>& names) {
  std::set<std::string> seen;
  for (const auto& name : names) {
    TORCH_CHECK_VALUE(!name.empty(), kind, " ", seen.size() + 1, " has no name");
    TORCH_CHECK_VALUE(seen.insert(name).second, "the ", kind, " '", name, "' is named twice");
  }
}

ConceptTable parse_table(const std::string& text) {
  auto columns = parse_columns(text);
  drop_margins(columns);
  TORCH_CHECK_VALUE(columns.size() >= 2 && columns.front().size() >= 2,
                    "it needs a header, a row, and commas between its columns");
  auto names = std::ranges::find(columns, "class", [](const Column& each) { return each[0]; });
  if (names == columns.end()) --names;
  ConceptTable table{.classes = {names->begin() + 1, names->end()}, .concepts = {}, .values = {}};
  columns.erase(names);

  table.values = at::empty({std::ssize(table.classes), std::ssize(columns)}, at::kBool);
  auto values = table.values.accessor<bool, 2>();
  for (std::int64_t k = 0; k < std::ssize(columns); ++k) {
    table.concepts.push_back(columns[k].front());
    for (std::int64_t row = 0; row < values.size(0); ++row) {
      const auto& cell = columns[k][row + 1];
      values[row][k] = spells(cell, 1);
      TORCH_CHECK_VALUE(values[row][k] || spells(cell, 0), "row ", row + 2, ", column '",
                        columns[k].front(), "': expected 0 or 1, got '", cell, "'");
    }
  }
  check_names("class", table.classes);
  check_names("concept", table.concepts);
  return table;
}

}  // namespace

void ConceptTable::annotate(Dataset& data) const {
  std::vector<std::int64_t> rows;
  for (const auto& name : data.classes) {
    const auto found = std::ranges::find(classes, name);
    TORCH_CHECK_VALUE(found != classes.end(), "the concept table has no class '", name, "'");
    rows.push_back(found - classes.begin());
  }
  const auto by_label = values.index_select(0, at::tensor(rows));
  for (auto* split : {&data.train, &data.test}) {
    split->concepts = by_label.index_select(0, split->labels);
  }
  data.concept_names = concepts;
}

Dataset ConceptTable::as_dataset(std::int64_t copies) const {
  const auto labels = at::arange(values.size(0));
  return {.train = {values.repeat({copies, 1}), labels.repeat({copies})},
          .test = {values, labels},
          .classes = classes,
          .concept_names = concepts};
}

ConceptTable read_concept_table(const std::filesystem::path& file) {
  const auto text = read_file(file);
  return blaming(file, [&] { return parse_table(text); });
}

}  // namespace boat::zoo
