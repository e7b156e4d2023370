#pragma once

#include <array>

#include <boat/zoo/constraints/task.h>

/// Benchmarks on which a network learns to read symbols from labels that speak of several at once.
namespace boat::zoo {

using Numbers = std::vector<std::int64_t>;

/// An example is some images, some numbers that are given outright, and the answers that follow.
struct SymbolProblem {
  modules::Cnf cnf;
  std::int64_t images = 0;
  /// The images and the guards of an example fall into this many equal parts, each of which is a
  /// sample for the formula, with an answer of its own. Training starts on first and last parts.
  std::int64_t parts = 1;
  std::function<Numbers(const Numbers& symbols, const Numbers& givens)> answers = nullptr;
  /// Names the guards that hold. This is all that training learns of an example's symbols.
  std::function<std::vector<std::string>(const Numbers& givens, const Numbers& answers)> guards =
      nullptr;
  /// Draws from LibTorch's generator.
  std::function<Numbers(const Numbers& symbols)> draw_givens = nullptr;
  std::int64_t givens = 0;
  std::string list = {};           ///< The file in which CL-STE's authors list their examples.
  bool givens_come_first = false;  ///< In that file; otherwise they follow the images.
};

/// Images of single symbols.
struct Symbols {
  Dataset data;
  std::string metric;     ///< The name of the accuracy on them.
  double background = 0;  ///< What augmentation fills with, in [0, 1].
};

/// Reads a folder laid out as MNIST is.
Symbols read_digits(const std::filesystem::path& folder);

/// What such a benchmark decides besides its ConstraintRecipe.
struct SymbolOptions {
  std::int64_t examples = 3000;  ///< To train on. At 0, each image is in one.
  double early_bound = 0;        ///< See modules::CnfLossOptions.
  std::string lists = {};        ///< Where the authors' lists of examples are, to use those.
  double shift = 0;              ///< See random_affine().
  double warp = 0;               ///< See random_affine().
  bool mixed_precision = false;  ///< Train in bfloat16 if the CPU has it.
  std::int64_t epochs = 4;       ///< Of the default recipe.
};

/// Adds the settings of all such benchmarks, and returns the experiment.
/// @param options Its augmentation and precision are replaced by the recipe's.
std::unique_ptr<Experiment> symbol_experiment(Setup& setup, SymbolOptions options,
                                              Symbols (*read)(const std::filesystem::path&),
                                              std::function<SymbolProblem()> problem);

/// Returns the flags of all such benchmarks, after `own`.
std::vector<Flag> symbol_flags(std::vector<Flag> own = {});

/// Returns their printed scores, given the name and the label of the accuracy on single images.
std::vector<Metric> symbol_metrics(const char* key = "digit_accuracy",
                                   const char* label = "digit accuracy");

/// The rows and columns of a 2 x 2 grid of images.
struct GridLine {
  const char* name;
  int first;
  int second;
};
inline constexpr std::array<GridLine, 4> kGridLines{
    {{"top", 0, 1}, {"bottom", 2, 3}, {"left", 0, 2}, {"right", 1, 3}}};

/// Adds the atoms `image0(0)` and so on, and returns them by image and symbol.
std::vector<std::vector<modules::CnfLiteral>> add_image_atoms(modules::Cnf& cnf,
                                                              std::int64_t images,
                                                              std::int64_t symbols);

/// Returns the sum of two numbers, whose digits are the two halves of `digits`.
std::int64_t sum_of(const Numbers& digits);

/// Adds, for each sum s, that the guard `name(s)` implies some reading of the images with that sum.
void add_sums(modules::Cnf& cnf, const std::string& name,
              const std::vector<std::vector<modules::CnfLiteral>>& images);

}  // namespace boat::zoo
