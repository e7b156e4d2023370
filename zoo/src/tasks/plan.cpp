#include "plan.h"

#include <ATen/Context.h>

namespace boat::zoo {
namespace {

Recipe parse_recipe(const std::string& name) {
  TORCH_CHECK_VALUE(name == "default" || name == "paper", "recipe must be default or paper, got '",
                    name, "'");
  return name == "paper" ? Recipe::Paper : Recipe::Default;
}

void check_unchanged(const std::string& name, const Json& first, const Json& now) {
  TORCH_CHECK_VALUE(first == now, "the run was started with ", name, " ", first.dump(),
                    ", so it cannot resume with ", now.dump());
}

template <typename T>
T inherit(const Json& first, const char* name, const std::optional<T>& asked) {
  if (asked) check_unchanged(name, first.at(name), *asked);
  return first.at(name).get<T>();
}

}  // namespace

Plan Plan::fresh(const Request& request) {
  const auto& benchmark = find_benchmark(request.benchmark);
  TORCH_CHECK_VALUE(!benchmark.reads_files || !request.data.empty(), benchmark.name,
                    " needs --data, the folder with its files");
  TORCH_CHECK_VALUE(benchmark.reads_files || request.data.empty(), benchmark.name,
                    " generates its data, so it takes no --data");
  const auto recipe = request.recipe.value_or("default");
  auto settings = benchmark.settings(parse_recipe(recipe), request.settings);
  settings.architecture.method = parse_method(request.method.value_or("boat"));
  return {.benchmark = &benchmark,
          .recipe = recipe,
          .seed = request.seed.value_or(1),
          .validate = request.validate.value_or(false),
          .settings = std::move(settings),
          .data = request.data};
}

Plan Plan::resumed(const Request& request, const Json& first, const std::string& first_data) {
  Request full{.benchmark = inherit<std::string>(first, "benchmark", request.benchmark),
               .recipe = inherit(first, "recipe", request.recipe),
               .method = inherit(first, "method", request.method),
               .seed = inherit(first, "seed", request.seed),
               .validate = inherit(first, "validate", request.validate),
               .settings = first.at("settings"),
               .data = request.data.empty() ? std::filesystem::path(first_data) : request.data};
  for (const auto& item : request.settings.items()) {
    if (item.key() != "epochs" && full.settings.contains(item.key())) {
      check_unchanged(item.key(), full.settings.at(item.key()), item.value());
    }
    full.settings[item.key()] = item.value();
  }
  return fresh(full);
}

Json Plan::to_json() const {
  return {{"benchmark", benchmark->name},
          {"recipe", recipe},
          {"method", method_name(settings.architecture.method)},
          {"seed", seed},
          {"validate", validate},
          {"settings", settings.to_json()}};
}

std::unique_ptr<DnfTask> Plan::make_task(at::Device device) const {
  at::manual_seed(seed);
  auto dataset = benchmark->data(settings, data);
  if (validate) {
    const auto rows = dataset.train.size();
    dataset.test = dataset.train.slice(rows * 5 / 6, rows);
    dataset.train = dataset.train.slice(0, rows * 5 / 6);
  }
  return std::make_unique<DnfTask>(std::move(dataset), settings.architecture, settings.task,
                                   device);
}

}  // namespace boat::zoo
