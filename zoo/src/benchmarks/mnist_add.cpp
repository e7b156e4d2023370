#include <fmt/format.h>

#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/detail/check_range.h>
#include "symbol_task.h"

namespace boat::zoo {
namespace {

SymbolProblem addition_problem(std::int64_t digits) {
  return {
      .cnf = addition_formula(digits),
      .images = 2 * digits,
      .answers = [](const Numbers& symbols, const Numbers&) { return Numbers{sum_of(symbols)}; },
      .guards = [](const Numbers&,
                   const Numbers& sum) { return std::vector{fmt::format("sum({})", sum.front())}; },
      .list = digits == 1 ? "mnistAdd_train.txt" : fmt::format("mnistAdd{}_train.txt", digits)};
}

std::unique_ptr<Experiment> plan_mnist_add(Setup& setup) {
  std::int64_t digits = 1;
  // Digits that are all read one too high or too low often give the right sum. That is a trap, but
  // not while the logits are kept small.
  SymbolOptions options{.examples = 0, .early_bound = setup.recipe == Recipe::Default ? 10.0 : 0};
  setup.settings.add("digits", digits);
  setup.settings.add("early_bound", options.early_bound);
  check_range("early_bound", options.early_bound, 0, 1000);
  return symbol_experiment(setup, options, read_digits,
                           [digits] { return addition_problem(digits); });
}

const bool kMnistAdd = register_benchmark(
    {.name = "mnist-add",
     .summary = "Learn to read digits from the sums of two handwritten numbers",
     .reads_files = true,
     .official = official::mnist,
     .flags = symbol_flags(
         {{"digits", Flag::Kind::Integer, "Digits in each number, from 1 to 3 (default: 1)"}}),
     .metrics = symbol_metrics(),
     .plan = plan_mnist_add});

}  // namespace

modules::Cnf addition_formula(std::int64_t digits) {
  check_range("digits", digits, 1, 3);
  modules::Cnf cnf;
  add_sums(cnf, "sum", add_image_atoms(cnf, 2 * digits, 10));
  return cnf;
}

}  // namespace boat::zoo
