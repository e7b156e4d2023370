#include <boat/zoo/tables/fit.h>

#include <algorithm>

#include "dnf_stage.h"
#include "rule_format.h"
#include "thresholds.h"
#include "tidy.h"

namespace boat::zoo::tables {
namespace {

/// Returns the start's policy, under which any classes that it lacks come last.
modules::Policy policy_of(const Model& model) {
  auto order = model.preference;
  for (auto label = std::ssize(order); label < std::ssize(model.target.categories); ++label) {
    order.push_back(label);
  }
  return {order, model.default_class};
}

/// Gives the rules their records, and sorts them by those.
void put_in_order(Model& model, const Table& table) {
  const auto records = model.measure(table);
  for (std::size_t i = 0; i < model.rules.size(); ++i) model.rules[i].record = records[i];
  model.default_record = records.back();
  std::ranges::stable_sort(model.rules, {},
                           [&](const Rule& rule) { return rank_in_file(model, rule); });
}

}  // namespace

Model fit(const Table& table, const std::string& target, const FitOptions& options) {
  TORCH_CHECK_VALUE(options.stages != Stages::Boat || (!options.max_conditions && !options.start),
                    "a limit on conditions, and rules to start from, need the search");
  auto model = options.start.value_or(Model{.target = {target, Type::Category}});
  const TrainingSet data(table, target, options, model);
  const Atoms atoms(model, data);
  const auto bits = atoms.pack(data);
  const auto names = modules::numbered_names("", bits.columns(), 0);
  const auto& classes = model.target.categories;

  modules::RefineOptions search{.cost = options.cost,
                                .max_conditions = options.max_conditions,
                                .class_weights = data.class_weights,
                                .keep_policy = options.start.has_value(),
                                .atoms = atoms.uses(),
                                .effort = options.effort,
                                .seed = options.seed};
  std::vector<modules::Rule> pool;
  for (const auto& rule : model.rules) {
    if (rule.locked) search.locked.push_back(pool.size());
    pool.push_back(atoms.encode(rule));
  }
  std::optional<modules::RuleSet> found;
  if (options.stages != Stages::Search && classes.size() > 1 && !atoms.coarse().empty()) {
    const auto dnf = train_dnf({names, classes, {}}, atoms, bits, data, options.seed);
    pool.insert(pool.end(), dnf.pool.begin(), dnf.pool.end());
    if (options.stages == Stages::Boat) found = dnf.best;
  }
  if (!found) found = refine({names, classes, pool, policy_of(model)}, bits, data.labels, search);

  std::erase_if(model.rules,
                [](const Rule& rule) { return !rule.locked; });  // These stay as written.
  for (const auto& rule : std::span(found->rules()).subspan(model.rules.size())) {
    model.rules.push_back(atoms.decode(rule));
  }
  model.preference = found->policy().preference;
  model.default_class = *found->policy().default_class;
  tidy(model, data);  // Rules can be joined only while they share their thresholds.
  if (options.stages != Stages::Boat) refine_thresholds(model, data);
  tidy(model, data);
  put_in_order(model, table);
  return model;
}

}  // namespace boat::zoo::tables
