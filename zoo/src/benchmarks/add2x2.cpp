#include <fmt/format.h>

#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/data/official_files.h>
#include "symbol_task.h"

namespace boat::zoo {
namespace {

SymbolProblem add2x2_problem() {
  SymbolProblem problem{.cnf = add2x2_formula(), .images = 4, .list = "add2x2_train.txt"};
  problem.answers = [](const Numbers& symbols, const Numbers&) {
    Numbers sums;
    for (const auto& line : kGridLines) sums.push_back(symbols[line.first] + symbols[line.second]);
    return sums;
  };
  problem.guards = [](const Numbers&, const Numbers& sums) {
    std::vector<std::string> names;
    names.reserve(sums.size());
    for (const auto& line : kGridLines) {
      names.push_back(fmt::format("{}({})", line.name, sums[names.size()]));
    }
    return names;
  };
  return problem;
}

const bool kAdd2x2 = register_benchmark(
    {.name = "add2x2",
     .summary = "Learn to read digits from the row and column sums of 2 x 2 grids",
     .reads_files = true,
     .official = official::mnist,
     .flags = symbol_flags(),
     .metrics = symbol_metrics(),
     .plan = [](Setup& setup) {
       return symbol_experiment(setup, {}, read_digits, add2x2_problem);
     }});

}  // namespace

modules::Cnf add2x2_formula() {
  modules::Cnf cnf;
  const auto images = add_image_atoms(cnf, 4, 10);
  for (const auto& line : kGridLines) {
    add_sums(cnf, line.name, {images[line.first], images[line.second]});
  }
  return cnf;
}

}  // namespace boat::zoo
