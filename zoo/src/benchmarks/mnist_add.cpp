#include <fmt/format.h>

#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/detail/check_range.h>
#include "symbol_task.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kMostDigitsAtOnce = 3;
constexpr std::int64_t kMostDigits = 100;

SymbolProblem addition_problem(std::int64_t digits) {
  return {
      .cnf = addition_formula(digits),
      .images = 2 * digits,
      .answers = [](const Numbers& symbols, const Numbers&) { return Numbers{sum_of(symbols)}; },
      .guards = [](const Numbers&,
                   const Numbers& sum) { return std::vector{fmt::format("sum({})", sum.front())}; },
      .list = digits == 1 ? "mnistAdd_train.txt" : fmt::format("mnistAdd{}_train.txt", digits)};
}

/// Adds columns of two digits each, which come highest first. The result's first digit includes
/// the last carry.
Numbers add_columns(const Numbers& pairs, const Numbers& /*givens*/) {
  Numbers sum(pairs.size() / 2);
  std::int64_t carry = 0;
  for (auto column = std::ssize(sum) - 1; column >= 0; --column) {
    const auto total = pairs[2 * column] + pairs[2 * column + 1] + carry;
    sum[column] = column == 0 ? total : total % 10;
    carry = total / 10;
  }
  return sum;
}

std::vector<std::string> column_guards(const Numbers& /*givens*/, const Numbers& sum) {
  std::vector<std::string> guards;
  for (std::size_t column = 0; column < sum.size(); ++column) {
    const auto* kind = column + 1 < sum.size() ? "middle" : "lowest";
    if (column == 0) kind = "highest";
    guards.push_back(fmt::format("{}({})", kind, sum[column]));
  }
  return guards;
}

/// Training starts on the two outer columns. Only the highest shows it if all digits are read five
/// too high or too low, and only the lowest, which has no carry, always shows an error of one.
SymbolProblem long_addition_problem(std::int64_t digits) {
  return {.cnf = column_addition_formula(),
          .images = 2 * digits,
          .parts = digits,
          .answers = add_columns,
          .guards = column_guards};
}

std::unique_ptr<Experiment> plan_mnist_add(Setup& setup) {
  std::int64_t digits = 1;
  setup.settings.add("digits", digits);
  check_range("digits", digits, 1, kMostDigits);
  // Digits that are all read one too high or too low often give the right sum. That is a trap, but
  // not while the logits are kept small.
  SymbolOptions options{.examples = 0, .early_bound = setup.recipe == Recipe::Default ? 10.0 : 0};
  const bool is_long = digits > kMostDigitsAtOnce;
  if (is_long) options.epochs = 15;  // One misread digit spoils a whole sum.
  return symbol_experiment(setup, options, read_digits, [digits, is_long] {
    return is_long ? long_addition_problem(digits) : addition_problem(digits);
  });
}

const bool kMnistAdd = register_benchmark(
    {.name = "mnist-add",
     .summary = "Learn to read digits from the sums of two handwritten numbers",
     .reads_files = true,
     .official = official::mnist,
     .flags = symbol_flags(
         {{"digits", Flag::Kind::Integer, "Digits in each number, from 1 to 100 (default: 1)"}}),
     .metrics = symbol_metrics(),
     .plan = plan_mnist_add});

}  // namespace

modules::Cnf addition_formula(std::int64_t digits) {
  check_range("digits", digits, 1, kMostDigitsAtOnce);
  modules::Cnf cnf;
  add_sums(cnf, "sum", add_image_atoms(cnf, 2 * digits, 10));
  return cnf;
}

modules::Cnf column_addition_formula() {
  modules::Cnf cnf;
  const auto digits = add_image_atoms(cnf, 2, 10);
  std::vector<modules::CnfLiteral> readings;  // Number 10 a + b says that the digits are a and b.
  for (const auto a : digits[0]) {
    for (const auto b : digits[1]) readings.push_back(cnf.add_conjunction({a, b}));
  }
  for (const auto& [kind, sums, most_carried] :
       {std::tuple{"lowest", 10, 0}, {"middle", 10, 1}, {"highest", 20, 1}}) {
    for (int sum = 0; sum < sums; ++sum) {
      std::vector<modules::CnfLiteral> fitting;
      for (int reading = 0; reading < 100; ++reading) {
        for (int carry = 0; carry <= most_carried; ++carry) {
          if ((reading / 10 + reading % 10 + carry) % sums == sum)
            fitting.push_back(readings[reading]);
        }
      }
      cnf.add_implication(cnf.add_guard(fmt::format("{}({})", kind, sum)), fitting);
    }
  }
  return cnf;
}

}  // namespace boat::zoo
