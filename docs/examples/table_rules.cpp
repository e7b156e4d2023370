// Learns rules from a table in memory, and refines rules over Boolean concepts.

#include <ATen/ATen.h>

#include <iostream>

#include <boat/modules/refine.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/tables/export.h>
#include <boat/zoo/tables/fit.h>
#include <boat/zoo/tables/rule_file.h>

namespace {

namespace tables = boat::zoo::tables;

tables::Table orchard() {
  std::vector<double> days;
  std::vector<std::string> colours;
  std::vector<std::string> verdicts;
  for (int row = 0; row < 300; ++row) {
    days.push_back(row % 50);
    colours.emplace_back(std::array{"green", "red", "brown"}.at(row % 3));
    verdicts.emplace_back(days.back() > 30 && colours.back() != "brown" ? "yes" : "no");
  }
  return {{tables::numbers("days", days), tables::categories("colour", colours),
           tables::categories("pick", verdicts)}};
}

bool learns_from_a_table() {
  //! [fit]
  const tables::Table table = orchard();  // Or tables::read_table(file, {.target = "pick"}).table
  const tables::Model model = tables::fit(table, "pick", {.max_conditions = 10});
  tables::save("orchard.rules", model);

  const auto decisions = tables::load("orchard.rules").predict(table);
  std::cout << rules_text(model) << to_sql(model, "orchard");
  //! [fit]
  return model.conditions() == 2 && model.target.categories[decisions[31].label] == "yes";
}

bool refines_rules_over_concepts() {
  const auto truth = boat::modules::parse_rules(R"(boat rules 1
      atoms: wings, feathers, fur
      classes: other, bat
      when several fire: prefer bat, other
      when none fires: class other
      if wings and not feathers then bat)");
  const auto concepts = at::rand({200, 3}) < 0.5;
  const auto labels = truth.predict(boat::modules::BitMatrix(concepts));
  const boat::modules::RuleSet rough(truth.atoms(), truth.classes(), {{1, {{0}, {2}}}});
  //! [refine]
  const auto rules =
      refine(rough, boat::modules::BitMatrix(concepts), labels, {.max_conditions = 5});
  //! [refine]
  std::cout << to_text(rules);
  return rules.rules() == truth.rules();
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  at::manual_seed(1);
  return learns_from_a_table() && refines_rules_over_concepts() ? 0 : 1;
}
