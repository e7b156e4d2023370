#include <boat/zoo/tables/fit.h>

#include <algorithm>

#include <boat/modules/enforce.h>
#include "dnf_stage.h"
#include "logic.h"
#include "rule_format.h"
#include "thresholds.h"
#include "tidy.h"

namespace boat::zoo::tables {
namespace {

/// Takes the policy and the rules that were found, whose first ones are the model's locked ones.
void adopt(Model& model, const modules::RuleSet& found, const ConditionIndex& tests) {
  // The locked ones stay as they are written.
  std::erase_if(model.rules, [](const Rule& rule) { return !rule.locked; });
  for (const auto& rule : std::span(found.rules()).subspan(model.rules.size()))
    model.rules.push_back(tests.decode(rule));
  model.preference = found.policy().preference;
  model.default_class = found.policy().default_class.value();
}

/// Gives the rules their records, and sorts them by those.
void put_in_order(Model& model, const Table& table) {
  const auto records = model.measure(table);
  for (std::size_t i = 0; i < model.rules.size(); ++i) model.rules[i].record = records[i];
  model.default_record = records.back();
  std::ranges::stable_sort(model.rules, {},
                           [&](const Rule& rule) { return rank_in_file(model, rule); });
}

/// Returns the model, changed as little as will make it obey the requirements.
Model obedient(Model model, const TrainingSet& data, const FitOptions& options) {
  const auto unlocked = std::ranges::stable_partition(model.rules, &Rule::locked).begin();
  const auto locked = static_cast<std::size_t>(unlocked - model.rules.begin());
  const Logic logic(model, options.require.value());
  const auto rules = logic.rules();
  modules::EnforceOptions how{.proof = {.given = logic.given()},
                              .max_conditions = options.max_conditions,
                              .class_weights = data.class_weights,
                              .locked = locked,
                              .keep_policy = options.start.has_value(),
                              .opposites = logic.opposites()};
  for (const auto& test : logic.tests().all()) how.sizes.push_back(test.size());
  how.sizes.resize(rules.atoms().size());
  const auto found = enforce(rules, logic.formula(), logic.tests().pack(data, rules.atoms().size()),
                             data.labels, how);
  if (found == rules) return model;
  adopt(model, found, logic.tests());
  for (auto& rule : std::span(model.rules).subspan(locked)) std::ranges::sort(rule.conditions);
  return model;
}

Model learned(Model model, const TrainingSet& data, const FitOptions& options) {
  const Atoms atoms(model, data);
  const auto bits = atoms.tests().pack(data, atoms.uses().size());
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
    pool.push_back(atoms.tests().encode(rule));
  }
  std::optional<modules::RuleSet> found;
  if (options.stages != Stages::Search && classes.size() > 1 && !atoms.coarse().empty()) {
    const auto dnf = train_dnf({names, classes, {}}, atoms, bits, data, options.seed);
    pool.insert(pool.end(), dnf.pool.begin(), dnf.pool.end());
    if (options.stages == Stages::Boat) found = dnf.best;
  }
  if (!found) found = refine({names, classes, pool, policy_of(model)}, bits, data.labels, search);

  adopt(model, *found, atoms.tests());
  tidy(model, data);  // Rules can be joined only while they share their thresholds.
  if (options.stages != Stages::Boat) refine_thresholds(model, data);
  tidy(model, data);
  return model;
}

}  // namespace

Fitted fit_both(const Table& table, const std::string& target, const FitOptions& options) {
  TORCH_CHECK_VALUE(options.stages != Stages::Boat || (!options.max_conditions && !options.start),
                    "a limit on conditions, and rules to start from, need the search");
  auto start = options.start.value_or(Model{.target = {target, Type::Category}});
  const TrainingSet data(table, target, options, start);
  if (options.require) {  // Before the wait, to refuse what cannot be met.
    auto bare = start;
    std::erase_if(bare.rules, [](const Rule& rule) { return !rule.locked; });
    obedient(bare, data, options);
  }
  auto unrestricted = learned(start, data, options);
  put_in_order(unrestricted, table);
  if (!options.require) return {unrestricted, unrestricted};
  auto model = obedient(unrestricted, data, options);
  put_in_order(model, table);
  TORCH_INTERNAL_ASSERT(!check(model, *options.require));
  return {model, unrestricted};
}

Model fit(const Table& table, const std::string& target, const FitOptions& options) {
  return fit_both(table, target, options).model;
}

}  // namespace boat::zoo::tables
