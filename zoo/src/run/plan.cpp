#include "plan.h"

#include <ATen/Context.h>

#include <algorithm>

#include <boat/detail/names.h>

namespace boat::zoo {
namespace {

void check_unchanged(const std::string& name, const Json& first, const Json& now) {
  TORCH_CHECK_VALUE(first == now, "the run was started with ", name, " ", first.dump(),
                    ", so it cannot resume with ", now.dump());
}

template <typename T>
void inherit(const Json& first, const char* name, std::optional<T>& asked) {
  if (asked) check_unchanged(name, first.at(name), *asked);
  asked = first.at(name).get<T>();
}

}  // namespace

Plan::Plan(const Request& request, const RunHooks& hooks, bool is_scoring) {
  const auto& benchmark = find_benchmark(request.benchmark);
  TORCH_CHECK_VALUE(!benchmark.needs_data() || !request.data.empty(), benchmark.name,
                    " needs --data, the path of its file, folder or archive");
  TORCH_CHECK_VALUE(benchmark.reads_files || request.data.empty(), benchmark.name,
                    " generates its data, so it takes no --data");
  std::vector<std::string> recipes;
  std::ranges::transform(benchmark.recipes, std::back_inserter(recipes), recipe_name);
  setup = {.benchmark = benchmark.name,
           .recipe = benchmark.recipes.at(
               detail::find_name("recipe", request.recipe.value_or("default"), recipes)),
           .method = parse_method(request.method.value_or("boat")),
           .seed = request.seed.value_or(1),
           .validate = request.validate.value_or(false),
           .is_scoring = is_scoring,
           .device = request.device,
           .settings = Settings(request.settings),
           .hooks = hooks,
           .data = request.data,
           .official = benchmark.official};
  at::manual_seed(setup.seed);
  experiment = benchmark.plan(setup);
  setup.settings.add("measure_every", measure_every);
  setup.settings.check_all_added();
}

Json Plan::to_json() const {
  return {{"benchmark", setup.benchmark},        {"recipe", recipe_name(setup.recipe)},
          {"method", method_name(setup.method)}, {"seed", setup.seed},
          {"validate", setup.validate},          {"settings", setup.settings.values()}};
}

Request resumed_request(Request request, const Json& first, const std::string& first_data) {
  check_unchanged("benchmark", first.at("benchmark"), request.benchmark);
  inherit(first, "recipe", request.recipe);
  inherit(first, "method", request.method);
  inherit(first, "seed", request.seed);
  inherit(first, "validate", request.validate);
  if (request.data.empty()) request.data = first_data;
  auto settings = first.at("settings");
  for (const auto& item : request.settings.items()) {
    if (item.key() != "epochs" && settings.contains(item.key())) {
      check_unchanged(item.key(), settings.at(item.key()), item.value());
    }
    settings[item.key()] = item.value();
  }
  request.settings = settings;
  return request;
}

}  // namespace boat::zoo
