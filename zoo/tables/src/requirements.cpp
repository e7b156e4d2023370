#include <boat/zoo/tables/requirements.h>

#include <algorithm>

#include <boat/zoo/tables/export.h>
#include "logic.h"

namespace boat::zoo::tables {
namespace {

std::string cell_of(const Column& column) {
  auto text = column.text(0);
  if (column.notation == Notation::DecimalComma ||
      column.notation == Notation::DecimalCommaAndPoints)
    std::ranges::replace(text, '.', ',');
  return readable_cell(text);
}

}  // namespace

std::string Counterexample::to_csv(const Model& model) const {
  std::string header;
  std::string cells;
  for (const auto& column : row.columns) {
    header += readable_cell(column.name) + ',';
    cells += cell_of(column) + ',';
  }
  return header + readable_cell(model.target.name) + '\n' + cells +
         readable_cell(model.target.categories.at(decision.label)) + '\n';
}

std::optional<Counterexample> check(const Model& model, const Requirements& requirements,
                                    double seconds) {
  const Logic logic(model, requirements);
  const auto found = logic.rules().check(logic.formula(), {seconds, logic.given()});
  if (!found) return std::nullopt;
  auto row = logic.row(found->input);
  // Without a column, a table would have no row.
  const auto decision =
      model.predict(row.columns.empty() ? Table{{numbers("", {0})}} : row).front();
  return Counterexample{std::move(row), decision, logic.formula().clause_name(found->clause)};
}

}  // namespace boat::zoo::tables
