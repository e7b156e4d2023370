#include "symbol_task.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <map>

#include <boat/zoo/data/augment.h>
#include <boat/zoo/data/idx.h>
#include <boat/zoo/detail/check_range.h>
#include <boat/zoo/detail/lines.h>
#include <boat/zoo/detail/text_files.h>
#include "mixed_precision.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kLeastHeldOut = 1000;
constexpr std::int64_t kImagesToProbe = 600;
/// A network that reads each digit five too high or too low still gets half of a sum's digits.
constexpr double kLeastOfParts = 0.75;
constexpr double kOuterPartsUntil = 0.3;  ///< A share of training.

Numbers numbers_of(const at::Tensor& row) {
  const auto* first = row.const_data_ptr<std::int64_t>();
  return {first, first + row.numel()};
}

/// Examples, each of several images.
struct Tuples {
  at::Tensor pool;     ///< Images, [any, channels, height, width].
  at::Tensor indices;  ///< Into the pool, [examples, images].
  std::vector<Numbers> givens = {};
  std::vector<Numbers> answers = {};
  at::Tensor guards = {};

  [[nodiscard]] std::int64_t size() const { return indices.size(0); }
};

/// Works out the examples' labels, drawing their givens unless they have some.
Tuples labelled(const SymbolProblem& problem, const Examples& pool, const at::Tensor& indices,
                std::vector<Numbers> givens = {}) {
  Tuples tuples{pool.inputs, indices, std::move(givens)};
  Numbers guards;
  for (const auto& row : pool.labels.take(indices).unbind()) {
    const auto symbols = numbers_of(row);
    const auto example = tuples.answers.size();
    if (tuples.givens.size() == example) {
      tuples.givens.push_back(problem.draw_givens ? problem.draw_givens(symbols) : Numbers());
    }
    tuples.answers.push_back(problem.answers(symbols, tuples.givens[example]));
    for (const auto& name : problem.guards(tuples.givens[example], tuples.answers.back())) {
      guards.push_back(problem.cnf[name].index());
    }
  }
  tuples.guards = at::tensor(guards).view({tuples.size(), -1});
  return tuples;
}

/// Deals the images out in rounds, each round in a new order, until there are `count` examples.
at::Tensor deal(const at::Tensor& allowed, std::int64_t count, std::int64_t images) {
  std::vector<at::Tensor> rounds;
  do {
    rounds.push_back(allowed.take(at::randperm(allowed.numel())));
  } while (std::ssize(rounds) * allowed.numel() < count * images);
  return at::cat(rounds).slice(0, 0, count * images).view({count, images});
}

/// Draws images with replacement, and each symbol equally often.
at::Tensor draw(const Examples& pool, const at::Tensor& allowed, std::int64_t count,
                std::int64_t images) {
  const auto labels = pool.labels.take(allowed);
  const auto weights = labels.bincount().take(labels).reciprocal();
  return allowed.take(weights.multinomial(count * images, /*replacement=*/true))
      .view({count, images});
}

/// Returns the first `count` of the authors' examples whose images are allowed, or at 0 all.
Tuples read_list(const std::filesystem::path& lists, const SymbolProblem& problem,
                 const Examples& pool, const at::Tensor& allowed, std::int64_t count) {
  const auto is_allowed = numbers_of(allowed.bincount({}, pool.size()));
  Numbers indices;
  std::vector<Numbers> all_givens;
  const auto read_line = [&](std::string_view line) {
    if (count > 0 && std::ssize(all_givens) == count) return;
    const auto row = parse_numbers(line, " \t,");
    const auto inputs = problem.images + problem.givens;
    TORCH_CHECK_VALUE(std::ssize(row) > inputs, "expected ", inputs,
                      " numbers and then the answers, got ", row.size(), " numbers");
    const auto part = [&](std::int64_t first, std::int64_t length) {
      return Numbers(row.begin() + first, row.begin() + first + length);
    };
    const auto images = part(problem.givens_come_first ? problem.givens : 0, problem.images);
    const auto givens = part(problem.givens_come_first ? 0 : problem.images, problem.givens);
    Numbers symbols;
    for (const auto image : images) {
      check_range("an image's index", image, 0, pool.size() - 1);
      symbols.push_back(pool.label_span()[image]);
    }
    for (const auto given : givens) check_range("a digit", given, 0, 9);
    TORCH_CHECK_VALUE(problem.answers(symbols, givens) == part(inputs, std::ssize(row) - inputs),
                      "the answers do not fit the images, so the list is for other data");
    if (std::ranges::any_of(images, [&](auto image) { return is_allowed[image] == 0; })) return;
    indices.insert(indices.end(), images.begin(), images.end());
    all_givens.push_back(givens);
  };
  read_data_text(
      lists, problem.list, [&](const auto& name) { return name.filename() == problem.list; },
      [&](std::string_view text) {
        for_each_line(text, read_line);
        TORCH_CHECK_VALUE(std::ssize(all_givens) >= std::max<std::int64_t>(count, 1),
                          "it has only ", all_givens.size(), " examples");
      });
  return labelled(problem, pool, at::tensor(indices).view({-1, problem.images}), all_givens);
}

double commonest_share(const std::vector<Numbers>& answers) {
  std::map<Numbers, double> counts;
  double most = 0;
  for (const auto& answer : answers) most = std::max(most, ++counts[answer]);
  return most / static_cast<double>(answers.size());
}

class SymbolTask : public ConstraintTask {
 public:
  SymbolTask(const Setup& setup, const ConstraintRecipe& recipe, SymbolOptions options,
             Symbols symbols, SymbolProblem problem)
      : ConstraintTask(setup, recipe, problem.cnf,
                       {.inputs = symbols.data.train.inputs.sizes().slice(1).vec(),
                        .outputs = std::ssize(symbols.data.classes),
                        .choices = std::ssize(symbols.data.classes),
                        .classes = symbols.data.classes}),
        options_(std::move(options)),
        symbols_(std::move(symbols)),
        problem_(std::move(problem)) {
    const auto& data = symbols_.data;

    const auto all = at::arange(data.train.size());
    const auto is_held_out = (all % 6 == 5) & setup.validate;
    const auto scored =
        setup.validate ? all.masked_select(is_held_out) : at::arange(data.test.size());
    TORCH_CHECK_VALUE(scored.numel() > 0, "there are too few images to hold any out");
    const auto count = std::max(scored.numel() / problem_.images, kLeastHeldOut);
    held_out_ = labelled(problem_, setup.validate ? data.train : data.test,
                         deal(scored, count, problem_.images));
    training_ = training_examples(all.masked_select(~is_held_out));
    problem_.cnf = {};  // The loss has its own.
    images_ = training_.pool.to(setup.device);
    indices_ = by_part(training_.indices).to(setup.device);
    guards_ = by_part(training_.guards).to(setup.device);
  }

  [[nodiscard]] std::int64_t size() const override { return indices_.size(0); }

  at::Tensor loss(const at::Tensor& drawn, double progress) override {
    const auto indices = favour_outer_parts(drawn, progress);
    const auto chosen = indices_.index_select(0, indices).flatten();
    const Augmentation how{options_.shift, options_.warp, /*mirror=*/false, symbols_.background};
    const auto images = how.moves() ? augmented_batch(images_, chosen, how)
                                    : scaled(images_.index_select(0, chosen));
    const auto logits = [&] {
      const auto precision = mixed_precision(options_.mixed_precision);
      return model_.headless(images);
    }();
    return loss_(logits.view({indices.size(0), -1}), {.guards = guards_.index_select(0, indices)},
                 progress);
  }

  [[nodiscard]] std::string fingerprint() const override {
    return zoo::fingerprint({training_.pool, training_.indices, training_.guards});
  }

  [[nodiscard]] Probe probe() const override {
    const auto count = std::max<std::int64_t>(kImagesToProbe / problem_.images, 1);
    const auto measure = [this, count] {
      const auto logits = logits_of(held_out_, count);
      return Json{{"training_accuracy", accuracy(training_, logits_of(training_, count)).of_parts},
                  {"held_out_accuracy", accuracy(held_out_, logits).of_parts},
                  {"violations", mean_violations(logits)}};
    };
    return {measure, static_cast<double>(2 * count) / static_cast<double>(training_.size())};
  }

  [[nodiscard]] Json score() const override {
    const auto logits = logits_of(held_out_, held_out_.size());
    const auto [of_examples, of_parts] = accuracy(held_out_, logits);
    Json metrics{{"label_accuracy", of_examples}};
    if (problem_.parts > 1) metrics["part_accuracy"] = of_parts;
    if (!setup_->validate) {  // Single images' labels serve for the final score, and for no choice.
      const auto& test = symbols_.data.test;
      metrics[symbols_.metric] = mean_of(model_.logits(test.inputs).argmax(1) == test.labels);
    }
    metrics.update({{"violations", mean_violations(logits)},
                    {"training_examples", training_.size()},
                    {"held_out_examples", held_out_.size()}});
    const auto readings = numbers_of(logits.argmax(2).flatten().bincount({}, logits.size(2)));
    if (const auto unread = std::ranges::find(readings, 0); unread != readings.end()) {
      metrics["problems"] = {c10::str("No held-out image is read as '",
                                      model_.rules.classes()[unread - readings.begin()],
                                      "'. Train for longer, or try another bound.")};
    } else if (of_parts <= std::max(problem_.parts > 1 ? kLeastOfParts : 0.5,
                                    commonest_share(held_out_.answers))) {
      metrics["problems"] = {
          "The network has not learned the task: it gets too many labels wrong, or does no better "
          "than one fixed answer would. Train for longer, or try another bound."};
    }
    return metrics;
  }

 private:
  /// The shares that are right, if each image is read as its likeliest symbol.
  struct Accuracy {
    double of_examples;
    double of_parts;
  };

  /// Turns [examples, ...] into [examples * parts, any].
  [[nodiscard]] at::Tensor by_part(const at::Tensor& examples) const {
    return examples.reshape({examples.size(0) * problem_.parts, -1});
  }

  /// Swaps parts for the first or the last of their examples: all of them at first, and none after
  /// kOuterPartsUntil.
  [[nodiscard]] at::Tensor favour_outer_parts(const at::Tensor& indices, double progress) const {
    if (problem_.parts == 1 || progress >= kOuterPartsUntil) return indices;
    const auto chances = at::rand({2, indices.size(0)}, indices.device());
    const auto outer =
        indices - indices % problem_.parts + (chances[0] < 0.5) * (problem_.parts - 1);
    return at::where(chances[1] < progress / kOuterPartsUntil, indices, outer);
  }

  /// Takes the logits of the first held-out examples.
  [[nodiscard]] double mean_violations(const at::Tensor& logits) const {
    const auto guards = by_part(held_out_.guards.slice(0, 0, logits.size(0)));
    return mean_of(violations(by_part(logits), {.guards = guards})) *
           static_cast<double>(problem_.parts);
  }

  [[nodiscard]] Tuples training_examples(const at::Tensor& allowed) const {
    const auto& pool = symbols_.data.train;
    const auto count = options_.examples;
    check_range("examples", count, 0, 1'000'000 / problem_.parts);
    if (const auto& lists = options_.lists; !lists.empty() && !setup_->is_scoring) {
      TORCH_CHECK_VALUE(!problem_.list.empty(), "CL-STE's authors list no such examples");
      return read_list(lists, problem_, pool, allowed, count);
    }
    const auto images = problem_.images;
    TORCH_CHECK_VALUE(allowed.numel() >= 2 * images, "training needs at least ", 2 * images,
                      " images, got ", allowed.numel());
    return labelled(problem_, pool,
                    count == 0 ? deal(allowed, allowed.numel() / images, images)
                               : draw(pool, allowed, count, images));
  }

  /// Returns the first examples' logits, [count, images, symbols].
  [[nodiscard]] at::Tensor logits_of(const Tuples& tuples, std::int64_t count) const {
    const auto [distinct, places] =
        at::_unique(tuples.indices.slice(0, 0, count), /*sorted=*/true, /*return_inverse=*/true);
    return model_.logits(tuples.pool.index_select(0, distinct)).index({places});
  }

  [[nodiscard]] Accuracy accuracy(const Tuples& tuples, const at::Tensor& logits) const {
    const auto readings = logits.argmax(2).unbind();
    double examples = 0;
    double parts = 0;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      const auto answers = problem_.answers(numbers_of(readings[i]), tuples.givens[i]);
      if (answers == tuples.answers[i]) ++examples;
      for (std::size_t part = 0; part < answers.size(); ++part) {
        if (answers[part] == tuples.answers[i][part]) ++parts;
      }
    }
    const auto count = static_cast<double>(readings.size());
    return {examples / count, problem_.parts == 1
                                  ? examples / count
                                  : parts / count / static_cast<double>(problem_.parts)};
  }

  SymbolOptions options_;
  Symbols symbols_;
  SymbolProblem problem_;
  Tuples training_;
  Tuples held_out_;
  // The training examples' parts, on the device.
  at::Tensor images_;
  at::Tensor indices_;
  at::Tensor guards_;
};

}  // namespace

Symbols read_digits(const std::filesystem::path& folder) {
  auto data = read_idx_folder(folder);
  TORCH_CHECK_VALUE(c10::Join("", data.classes) == "0123456789", folder.string(),
                    " must have the labels 0 to 9, but has ", c10::Join(", ", data.classes));
  return {std::move(data), "digit_accuracy"};
}

std::unique_ptr<Experiment> symbol_experiment(Setup& setup, SymbolOptions options,
                                              Symbols (*read)(const std::filesystem::path&),
                                              std::function<SymbolProblem()> problem) {
  ConstraintRecipe recipe{.network = "lenet",
                          .width = 6,
                          .training = {.epochs = options.examples == 0 ? 1 : 3, .batch_size = 16}};
  if (setup.recipe == Recipe::Default) {
    recipe = {.network = "convnet",
              .width = 16,
              .training = {.epochs = options.epochs,
                           .batch_size = 32,
                           .cosine_schedule = true,
                           .optimizer = {.learning_rate = 3e-3},
                           .least_steps = 1500}};
    options.shift = 2;
    options.warp = 0.15;
    options.mixed_precision = true;
  }
  recipe.loss.early_bound = options.early_bound;
  setup.settings.add("examples", options.examples);
  setup.settings.add("lists", options.lists);
  setup.settings.add("shift", options.shift);
  setup.settings.add("warp", options.warp);
  setup.settings.add("mixed_precision", options.mixed_precision);
  check_range("shift", options.shift, 0, 64);
  check_range("warp", options.warp, 0, 0.5);
  return constraint_experiment(
      setup, recipe,
      [&setup, options, read, problem = std::move(problem)](const ConstraintRecipe& changed) {
        auto made = problem();  // Before any download, since it may refuse a setting.
        return std::make_unique<SymbolTask>(setup, changed, options, read(setup.data_folder()),
                                            std::move(made));
      });
}

std::vector<Flag> symbol_flags(std::vector<Flag> own) {
  own.push_back({"network", Flag::Kind::Text, "convnet, lenet or vgg"});
  own.push_back(
      {"lists", Flag::Kind::Path, "Train on the examples that CL-STE's authors list there"});
  return own;
}

std::vector<Metric> symbol_metrics(const char* key, const char* label) {
  return {{"label_accuracy", "label accuracy"},
          {"part_accuracy", "digits of the sums"},
          {key, label},
          violations_metric()};
}

std::vector<std::vector<modules::CnfLiteral>> add_image_atoms(modules::Cnf& cnf,
                                                              std::int64_t images,
                                                              std::int64_t symbols) {
  std::vector<std::vector<modules::CnfLiteral>> atoms;
  atoms.reserve(images);
  for (std::int64_t image = 0; image < images; ++image) {
    atoms.push_back(cnf.add_atoms(c10::str("image", image), symbols));
  }
  return atoms;
}

std::int64_t sum_of(const Numbers& digits) {
  const auto half = digits.size() / 2;
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < half; ++i) sum = 10 * sum + digits[i] + digits[half + i];
  return sum;
}

void add_sums(modules::Cnf& cnf, const std::string& name,
              const std::vector<std::vector<modules::CnfLiteral>>& images) {
  Numbers digits(images.size(), 9);
  std::vector<std::vector<modules::CnfLiteral>> readings(sum_of(digits) + 1);
  std::vector<modules::CnfLiteral> factors;
  // The digits count down, as on an odometer.
  for (auto turning = digits.begin(); turning != digits.end();) {
    factors.clear();
    for (std::size_t i = 0; i < images.size(); ++i) factors.push_back(images[i][digits[i]]);
    readings[sum_of(digits)].push_back(cnf.add_conjunction(factors));
    for (turning = digits.begin(); turning != digits.end() && --*turning < 0;) *turning++ = 9;
  }
  for (std::size_t sum = 0; sum < readings.size(); ++sum) {
    cnf.add_implication(cnf.add_guard(fmt::format("{}({})", name, sum)), readings[sum]);
  }
}

}  // namespace boat::zoo
