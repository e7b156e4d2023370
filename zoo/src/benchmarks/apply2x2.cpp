#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/data/image.h>
#include <boat/zoo/detail/text_files.h>
#include "symbol_task.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr std::array kOperators{"plus", "minus", "times"};
constexpr std::array kSplits{"apply2x2_train", "apply2x2_test"};
constexpr std::int64_t kImageSide = 32;

std::int64_t result_of(const Numbers& operands, std::int64_t first, std::int64_t second) {
  const auto apply = [](std::int64_t left, std::int64_t which, std::int64_t right) {
    return std::array{left + right, left - right, left * right}.at(which);
  };
  return apply(apply(operands[0], first, operands[1]), second, operands[2]);
}

std::string guard_name(const GridLine& line, const Numbers& operands, std::int64_t result) {
  return fmt::format("{}({},{})", line.name, fmt::join(operands, ","), result);
}

/// Returns the place in `names` of the one that a folder's name ends with, or their number.
std::size_t place_of(const fs::path& folder, std::span<const char* const> names) {
  const auto ends = [&](const char* name) { return folder.string().ends_with(name); };
  return std::ranges::find_if(names, ends) - names.begin();
}

/// Reads `apply2x2_train/0plus/*.png` and so on, in the order of the operators and then by name.
Symbols read_operators(const fs::path& data) {
  const auto split_of = [&](const fs::path& name) {
    return place_of(name.parent_path().parent_path(), kSplits);
  };
  const auto wanted = [&](const fs::path& name) {
    return name.extension() == ".png" && split_of(name) < kSplits.size();
  };
  std::array<std::map<std::pair<std::int64_t, fs::path>, at::Tensor>, kSplits.size()> splits;
  for_each_data_file(data, "PNG files in apply2x2_train/ and apply2x2_test/", wanted,
                     [&](const fs::path& name, std::string_view bytes) {
                       const auto symbol = place_of(name.parent_path(), kOperators);
                       TORCH_CHECK_VALUE(symbol < kOperators.size(),
                                         "its folder's name must end in plus, minus or times");
                       splits.at(split_of(name))[{symbol, name}] =
                           fit_image(decode_image(bytes), {1, kImageSide, kImageSide});
                     });
  const auto examples = [&](std::size_t split) {
    TORCH_CHECK_VALUE(!splits.at(split).empty(), data.string(), " has no images in ",
                      kSplits.at(split));
    std::vector<at::Tensor> images;
    Numbers labels;
    for (const auto& [key, image] : splits.at(split)) {
      images.push_back(image);
      labels.push_back(key.first);
    }
    return Examples{at::stack(images), at::tensor(labels)};
  };
  return {.data = {examples(0), examples(1), {kOperators.begin(), kOperators.end()}},
          .metric = "operator_accuracy",
          .background = 1};
}

SymbolProblem apply2x2_problem() {
  SymbolProblem problem{.cnf = apply2x2_formula(),
                        .images = 4,
                        .givens = 3,
                        .list = "apply2x2_train.txt",
                        .givens_come_first = true};
  problem.draw_givens = [](const Numbers&) {
    const auto digit = [] { return at::randint(10, {}, at::kLong).item<std::int64_t>(); };
    return Numbers{digit(), digit(), digit()};
  };
  problem.answers = [](const Numbers& symbols, const Numbers& operands) {
    Numbers results;
    for (const auto& line : kGridLines) {
      results.push_back(result_of(operands, symbols[line.first], symbols[line.second]));
    }
    return results;
  };
  problem.guards = [](const Numbers& operands, const Numbers& results) {
    std::vector<std::string> names;
    names.reserve(results.size());
    for (const auto& line : kGridLines) {
      names.push_back(guard_name(line, operands, results[names.size()]));
    }
    return names;
  };
  return problem;
}

const bool kApply2x2 =
    register_benchmark({.name = "apply2x2",
                        .summary = "Learn to read handwritten operators from their results",
                        .reads_files = true,
                        .flags = symbol_flags(),
                        .metrics = symbol_metrics("operator_accuracy", "operator accuracy"),
                        .plan = [](Setup& setup) {
                          return symbol_experiment(setup, {}, read_operators, apply2x2_problem);
                        }});

}  // namespace

modules::Cnf apply2x2_formula() {
  modules::Cnf cnf;
  const auto images = add_image_atoms(cnf, 4, 3);
  for (const auto& line : kGridLines) {
    std::vector<modules::CnfLiteral> pairs;
    for (const auto first : images[line.first]) {
      for (const auto second : images[line.second]) {
        pairs.push_back(cnf.add_conjunction({first, second}));
      }
    }
    for (std::int64_t digits = 0; digits < 1000; ++digits) {
      const Numbers operands{digits / 100, digits / 10 % 10, digits % 10};
      std::map<std::int64_t, std::vector<modules::CnfLiteral>> by_result;
      for (std::int64_t pair = 0; pair < 9; ++pair) {
        by_result[result_of(operands, pair / 3, pair % 3)].push_back(pairs[pair]);
      }
      for (const auto& [result, ways] : by_result) {
        cnf.add_implication(cnf.add_guard(guard_name(line, operands, result)), ways);
      }
    }
  }
  return cnf;
}

}  // namespace boat::zoo
