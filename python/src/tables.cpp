#include <pybind11/numpy.h>
#include <pybind11/operators.h>

#include <boat/zoo/tables/export.h>
#include <boat/zoo/tables/fit.h>
#include <boat/zoo/tables/rule_file.h>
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

/// @param codes Indices into `cells`, or NaN.
void add_categories(Table& table, const std::string& name, const std::vector<std::string>& cells,
                    const Numbers& codes) {
  auto column = tables::categories(name, cells);
  const auto of_cells = std::exchange(column.values, to_vector(codes));
  for (auto& value : column.values) {
    if (!std::isnan(value)) value = of_cells.at(static_cast<std::size_t>(value));
  }
  table.columns.push_back(std::move(column));
}

Model fit(const Table& table, const std::string& target, std::optional<std::int64_t> max_conditions,
          double cost, double effort, const std::map<std::string, double>& class_weights,
          bool balanced, const std::optional<Model>& start, std::uint32_t seed) {
  const py::gil_scoped_release unlocked;
  return tables::fit(
      table, target,
      {max_conditions, cost, effort, class_weights, balanced, start, tables::Stages::Both, seed});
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

std::map<std::string, std::int64_t> count_unseen(const Table& table, const Model& model) {
  std::map<std::string, std::int64_t> counts;
  for (const auto index : model.used_fields()) {
    const auto& field = model.fields[index];
    if (field.type == tables::Type::Category)
      counts[field.name] = std::ranges::count(values_of(field, table), tables::kUnseen);
  }
  return counts;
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
  py::class_<Table>(module, "Table")
      .def(py::init())
      .def("add_numbers",
           [](Table& self, const std::string& name, const Numbers& values) {
             self.columns.push_back(tables::numbers(name, to_vector(values)));
           })
      .def("add_categories", add_categories)
      .def("fit", fit)
      .def("count_unseen", count_unseen)
      .def("decide", decide);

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
      .def("to_sql", tables::to_sql, "table"_a = "data")
      .def("to_c", tables::to_c, "name"_a = "rules")
      .def("to_json", tables::to_json)
      .def("__str__", text)
      .def("__repr__", tables::rules_text)
      .def(py::self == py::self)  // NOLINT(misc-redundant-expression)
      .def(py::pickle(text, parse));
}

}  // namespace boat::python
