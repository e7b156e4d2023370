#include <pybind11/numpy.h>
#include <pybind11/operators.h>

#include <boat/zoo/tables/cells.h>
#include <boat/zoo/tables/export.h>
#include <boat/zoo/tables/rule_file.h>
#include <boat/zoo/tables/scoring.h>
#include "bind.h"

namespace boat::python {
namespace {

namespace tables = zoo::tables;
using tables::Model;
using tables::Table;
using Numbers = py::array_t<double, py::array::c_style | py::array::forcecast>;

std::vector<double> to_vector(const Numbers& values) {
  return {values.data(), values.data() + values.size()};
}

using Codes = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;
using Words = std::vector<std::string>;

/// @param codes For each row, an index into `texts`, or -1 for a missing value.
std::vector<std::string_view> cells_of(const Words& texts, const Codes& codes) {
  std::vector<std::string_view> cells;
  cells.reserve(codes.size());
  for (const auto code : std::span(codes.data(), codes.size()))
    cells.push_back(code < 0 ? "" : tables::trimmed(texts.at(code)));
  return cells;
}

tables::CellOptions cell_options(std::optional<char> decimal_mark,
                                 const std::optional<std::string>& date_order) {
  return {.decimal_mark = decimal_mark,
          .date_order =
              date_order ? std::optional(tables::parse_date_order(*date_order)) : std::nullopt,
          .remedies = {.type = "types={{'{}': '{}'}}",
                       .exact = "exact=['{}']",
                       .decimal_mark = "decimal_mark=",
                       .date_order = "date_order="}};
}

/// Adds a column to learn from, and returns the notes on it.
Words add_inferred(Table& table, const std::string& name, const Words& texts, const Codes& codes,
                   const tables::CellOptions& options, const std::optional<std::string>& type,
                   bool exact) {
  auto reading =
      infer_column(name, cells_of(texts, codes), options,
                   type ? std::optional(tables::parse_type(*type)) : std::nullopt, exact);
  table.columns.push_back(std::move(reading.column));
  return reading.notes;
}

/// Adds a column for `model` to score, and returns the notes on it.
Words add_scored(Table& table, const std::string& name, const Words& texts, const Codes& codes,
                 const tables::CellOptions& options, const Model& model) {
  const auto field = std::ranges::find(model.fields, name, &tables::Field::name);
  TORCH_CHECK_VALUE(field != model.fields.end(), "the rules have no column '", name, "'");
  auto reading = tables::ColumnReader(*field, options).read(cells_of(texts, codes));
  table.columns.push_back(std::move(reading.column));
  tables::Mismatches counts{.unreadable = reading.unreadable};
  counts.add(*field, table);
  return counts.notes(*field);
}

/// Returns the index of the class that each label spells, or -1.
std::vector<std::int64_t> match_classes(const Model& model, const Words& labels) {
  const std::vector<std::string_view> cells(labels.begin(), labels.end());
  const Table table{{tables::ColumnReader(model.target, {}).read(cells).column}};
  std::vector<std::int64_t> indices;
  for (const double value : values_of(model.target, table))
    indices.push_back(value >= 0 ? static_cast<std::int64_t>(value) : -1);
  return indices;
}

/// Returns the classes' probabilities under each rule and, last, the default, and whether it has a
/// record.
std::vector<std::pair<std::vector<double>, bool>> probabilities(
    const Model& model, const std::vector<double>& weights) {
  std::vector<std::pair<std::vector<double>, bool>> all;
  for (const auto& decision : model.decisions())
    all.emplace_back(model.probabilities(decision, weights), model.record_of(decision).has_value());
  return all;
}

/// Returns `text`, after a warning for each note.
std::string with_warnings(std::string text, const Words& notes) {
  for (const auto& note : notes) py::module_::import("warnings").attr("warn")(note);
  return text;
}

/// The text of some requirements, or the path of their file.
using Stated = std::variant<std::string, std::filesystem::path>;

tables::Requirements requirements_of(const Stated& stated) {
  if (const auto* text = std::get_if<std::string>(&stated)) return {*text};
  return tables::load_requirements(std::get<std::filesystem::path>(stated));
}

struct TableCounterexample {
  std::string requirement;
  std::string prediction;
  std::optional<std::size_t> rule;
  /// Numbers are numbers, a missing value is nothing, and all else is text.
  std::map<std::string, std::variant<std::monostate, double, std::string>> row = {};
};

std::optional<TableCounterexample> check_table(const Model& model, const Stated& stated,
                                               double seconds) {
  const LongCall long_call;
  const auto found = tables::check(model, requirements_of(stated), seconds);
  if (!found) return std::nullopt;
  const auto [label, rule] = found->decision;
  TableCounterexample result{found->requirement, model.target.categories[label], rule};
  for (const auto& column : found->row.columns) {
    auto& cell = result.row[column.name];
    if (std::isnan(column.values[0])) continue;
    if (column.type == tables::Type::Number) {
      cell = column.values[0];
    } else {
      cell = column.text(0);
    }
  }
  return result;
}

/// Returns the rules, and those without the requirements.
std::pair<Model, Model> fit(const Table& table, const std::string& target,
                            std::optional<std::int64_t> max_conditions, double cost, double effort,
                            const std::map<std::string, double>& class_weights, bool balanced,
                            const std::optional<Model>& start, std::uint32_t seed,
                            const std::optional<Stated>& require) {
  const LongCall long_call;
  const auto [model, unrestricted] = tables::fit_both(
      table, target,
      {max_conditions, cost, effort, class_weights, balanced, start, tables::Stages::Both, seed,
       require ? std::optional(requirements_of(*require)) : std::nullopt});
  return {model, unrestricted};
}

/// Returns each row's class and rule, [2, rows], with -1 for no rule.
py::array_t<std::int64_t> decide(const Table& table, const Model& model) {
  const auto decisions = model.predict(table);
  py::array_t<std::int64_t> result({py::ssize_t{2}, std::ssize(decisions)});
  for (py::ssize_t row = 0; row < std::ssize(decisions); ++row) {
    result.mutable_at(0, row) = decisions[row].label;
    result.mutable_at(1, row) =
        decisions[row].rule ? static_cast<std::int64_t>(*decisions[row].rule) : -1;
  }
  return result;
}

/// Returns the type of each column that the rules use, and whether it is exact.
std::map<std::string, std::pair<std::string_view, bool>> used_types(const Model& model) {
  std::map<std::string, std::pair<std::string_view, bool>> types;
  for (const auto index : model.used_fields()) {
    const auto& field = model.fields[index];
    types[field.name] = {type_name(field.type), field.exact};
  }
  types[model.target.name] = {"category", model.target.exact};
  return types;
}

std::map<std::string, bool> used_columns(const Model& model) {
  std::map<std::string, bool> is_number;
  for (const auto index : model.used_fields())
    is_number[model.fields[index].name] = model.fields[index].type == tables::Type::Number;
  return is_number;
}

}  // namespace

void bind_tables(py::module_& module) {
  module.def("is_missing",
             [](const std::string& cell) { return tables::is_missing(tables::trimmed(cell)); });
  module.def("used_types", used_types);
  module.def("match_classes", match_classes);
  module.def("probabilities", probabilities);
  py::class_<tables::CellOptions>(module, "CellOptions").def(py::init(&cell_options));
  py::class_<Table>(module, "Table")
      .def(py::init())
      .def("add_numbers",
           [](Table& self, const std::string& name, const Numbers& values) {
             self.columns.push_back(tables::numbers(name, to_vector(values)));
           })
      .def("add_inferred", add_inferred)
      .def("add_scored", add_scored)
      .def("fit", fit)
      .def("decide", decide);

  py::class_<TableCounterexample>(module, "TableCounterexample")
      .def_readonly("requirement", &TableCounterexample::requirement)
      .def_readonly("prediction", &TableCounterexample::prediction)
      .def_readonly("rule", &TableCounterexample::rule)
      .def_readonly("row", &TableCounterexample::row)
      .def("__repr__", [](const TableCounterexample& self) {
        return py::str("TableCounterexample(row={}, prediction={!r}, requirement={!r})")
            .format(self.row, self.prediction, self.requirement);
      });

  const auto text = [](const Model& self) { return to_text(self); };
  const auto parse = [](const std::string& file_text) { return tables::parse_model(file_text); };
  py::class_<Model>(module, "TableRules",
                    "Rules about a table's columns: all that a rule file holds.")
      .def(py::init(parse), "text"_a)
      .def_static("load", tables::load, "file"_a)
      .def(
          "save", [](const Model& self, const std::filesystem::path& file) { save(file, self); },
          "file"_a)
      .def_property_readonly("target", [](const Model& self) { return self.target.name; })
      .def_property_readonly("classes", [](const Model& self) { return self.target.categories; })
      .def_property_readonly("conditions", &Model::conditions)
      .def_property_readonly("used_columns", used_columns)
      .def(
          "to_sql",
          [](const Model& self, const std::string& table, const std::string& dialect) {
            return with_warnings(to_sql(self, table, tables::parse_dialect(dialect)),
                                 sql_notes(self));
          },
          "table"_a = "data", "dialect"_a = "portable")
      .def(
          "to_c",
          [](const Model& self, const std::string& name) {
            return with_warnings(to_c(self, name), c_notes(self));
          },
          "name"_a = "rules")
      .def("to_json", tables::to_json)
      .def("check", check_table, "requirements"_a, py::kw_only(),
           "seconds"_a = modules::kSearchSeconds)
      .def("__str__", text)
      .def("__repr__", tables::rules_text)
      .def(py::self == py::self)  // NOLINT(misc-redundant-expression)
      .def(py::pickle(text, parse));
}

}  // namespace boat::python
