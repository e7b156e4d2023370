#include <boat/zoo/data/concept_table.h>

#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include <boat/detail/errors.h>
#include <boat/zoo/tables/reader.h>

namespace boat::zoo {
namespace {

using TextColumn = std::vector<std::string>;

/// Returns the cells of these columns, without the rows in which all are empty.
std::vector<TextColumn> read_columns(const std::filesystem::path& file,
                                     const std::vector<std::string>& names) {
  std::vector<TextColumn> columns(names.size());
  tables::for_each_batch(file, {.fields = {}, .keep = names}, [&](const tables::Batch& batch) {
    for (std::int64_t row = 0; row < batch.rows; ++row) {
      if (std::ranges::all_of(batch.kept, [&](auto& cells) { return cells[row].empty(); }))
        continue;
      for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(batch.kept[i][row]);
    }
    return true;
  });
  return columns;
}

/// Returns a concept's truth in each row, which may be spelt as a Boolean or as a number.
std::vector<double> truths_of(const std::string& name, const TextColumn& texts) {
  const std::vector<std::string_view> cells(texts.begin(), texts.end());
  auto values = tables::ColumnReader({name, tables::Type::Boolean}, {}).read(cells).column.values;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::isnan(values[row]))
      values[row] = tables::ColumnReader({name}, {}).read({&cells[row], 1}).column.values[0];
    TORCH_CHECK_VALUE(values[row] == 0 || values[row] == 1, "row ", row + 1, ", column '", name,
                      "': expected 0 or 1, or false or true, got '", cells[row], "'");
  }
  return values;
}

void check_names(const char* kind, const std::vector<std::string>& names) {
  std::set<std::string> seen;
  for (const auto& name : names) {
    TORCH_CHECK_VALUE(!name.empty(), kind, " ", seen.size() + 1, " has no name");
    TORCH_CHECK_VALUE(seen.insert(name).second, "the ", kind, " '", name, "' is named twice");
  }
}

ConceptTable make_table(std::vector<std::string> names, std::vector<TextColumn> columns) {
  TORCH_CHECK_VALUE(columns.size() >= 2 && !columns.front().empty(),
                    "it needs a header, a row, and a column of classes beside the concepts");
  const auto place = std::min(std::ranges::find(names, "class"), names.end() - 1) - names.begin();
  ConceptTable table{
      .classes = std::move(columns[place]), .concepts = std::move(names), .values = {}};
  table.concepts.erase(table.concepts.begin() + place);
  columns.erase(columns.begin() + place);
  check_names("class", table.classes);
  std::vector<at::Tensor> values;
  values.reserve(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k)
    values.push_back(at::tensor(truths_of(table.concepts[k], columns[k])));
  table.values = at::stack(values, 1).to(at::kBool);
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
  auto names = tables::read_column_names(file);
  // Spreadsheets leave columns without a name beside a table, and pandas one before it.
  std::erase(names, "");
  detail::with_file_context(file, [&] { check_names("column", names); });
  auto columns = read_columns(file, names);
  return detail::with_file_context(
      file, [&] { return make_table(std::move(names), std::move(columns)); });
}

}  // namespace boat::zoo
