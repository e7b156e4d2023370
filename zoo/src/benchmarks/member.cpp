#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>

#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/detail/check_range.h>
#include "symbol_task.h"

namespace boat::zoo {
namespace {

constexpr double kShareOfPresent = 0.75;  ///< As in the published examples.

bool shows(const Numbers& symbols, std::int64_t digit) {
  return std::ranges::count(symbols, digit) > 0;
}

std::string guard_name(bool present, std::int64_t digit) {
  return fmt::format("{}({})", present ? "present" : "absent", digit);
}

Numbers draw_query(const Numbers& symbols) {
  const bool present = at::rand({}).item<double>() < kShareOfPresent;
  while (true) {
    const auto digit = at::randint(10, {}, at::kLong).item<std::int64_t>();
    if (shows(symbols, digit) == present) return {digit};
  }
}

SymbolProblem member_problem(std::int64_t images) {
  SymbolProblem problem{.cnf = member_formula(images),
                        .images = images,
                        .draw_givens = draw_query,
                        .givens = 1,
                        .list = fmt::format("member{}_train.txt", images)};
  problem.answers = [](const Numbers& symbols, const Numbers& query) {
    return Numbers{shows(symbols, query.front()) ? 1 : 0};
  };
  problem.guards = [](const Numbers& query, const Numbers& answer) {
    return std::vector{guard_name(answer.front() == 1, query.front())};
  };
  return problem;
}

std::unique_ptr<Experiment> plan_member(Setup& setup) {
  std::int64_t images = 3;
  setup.settings.add("images", images);
  return symbol_experiment(setup, {}, read_digits, [images] { return member_problem(images); });
}

const bool kMember = register_benchmark(
    {.name = "member",
     .summary = "Learn to read digits from whether one is among a few images",
     .reads_files = true,
     .official = official::mnist,
     .flags = symbol_flags({{"images", Flag::Kind::Integer, "Images in an example (default: 3)"}}),
     .metrics = symbol_metrics(),
     .plan = plan_member});

}  // namespace

modules::Cnf member_formula(std::int64_t images) {
  check_range("images", images, 1, 9);  // With ten, no digit need be absent.
  modules::Cnf cnf;
  const auto atoms = add_image_atoms(cnf, images, 10);
  for (std::int64_t digit = 0; digit < 10; ++digit) {
    const auto present = cnf.add_guard(guard_name(/*present=*/true, digit));
    const auto absent = cnf.add_guard(guard_name(/*present=*/false, digit));
    std::vector<modules::CnfLiteral> places;
    for (const auto& image : atoms) {
      places.push_back(image[digit]);
      cnf.add_implication(absent, !image[digit]);
    }
    cnf.add_implication(present, places);
  }
  return cnf;
}

}  // namespace boat::zoo
