#include <boat/zoo/tasks/benchmark.h>

#include <fmt/format.h>

#include <boat/zoo/detail/registry.h>

namespace boat::zoo {
namespace {

Registry<Benchmark>& benchmark_registry() {
  static Registry<Benchmark> registry("benchmark");
  return registry;
}

}  // namespace

bool register_benchmark(Benchmark benchmark) {
  TORCH_CHECK_VALUE(benchmark.plan, "the benchmark '", benchmark.name, "' has no plan");
  benchmark_registry().add(std::move(benchmark));
  return true;
}

std::vector<Benchmark> benchmarks() { return benchmark_registry().all(); }

const Benchmark& find_benchmark(const std::string& name) { return benchmark_registry().find(name); }

std::string recipe_name(Recipe recipe) { return recipe == Recipe::Paper ? "paper" : "default"; }

std::string Benchmark::describe(const Json& scores) const {
  auto all = metrics;
  all.insert(all.begin(), {"validation_accuracy", "validation accuracy"});
  std::string lines;
  for (const auto& [key, label, text] : all) {
    if (!scores.contains(key)) continue;
    const auto value = text ? text(scores) : percent(scores.at(key));
    if (!value.empty()) lines += fmt::format("{:20} {}\n", label, value);
  }
  return lines;
}

std::filesystem::path Setup::data_folder() const {
  return data.empty() && official ? fetch(official()) : data;
}

std::filesystem::path Setup::fetch(const RemoteFolder& remote) const {
  return download(remote, [&](const RemoteFile& file, std::int64_t bytes) {
    if (hooks.preparing) hooks.preparing("downloading " + file.name, bytes, file.bytes);
  });
}

void Setup::notify(const std::string& message) const {
  if (hooks.notify) hooks.notify(message);
}

}  // namespace boat::zoo
