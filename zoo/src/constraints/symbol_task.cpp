#include "symbol_task.h"

#include <ATen/ATen.h>

#include <map>

#include <boat/zoo/data/augment.h>
#include <boat/zoo/data/idx.h>
#include "check_range.h"
#include "data/lines.h"
#include "data/text_files.h"
#include "tasks/checkpoint.h"
#include "tasks/mixed_precision.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kLeastHeldOut = 1000;
constexpr std::int64_t kImagesToProbe = 600;
constexpr double kEarlyPart = 0.1;  ///< Of training.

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
  SymbolTask(const ConstraintSetup& setup, Symbols symbols, SymbolProblem problem)
      : ConstraintTask(setup, problem.cnf, std::ssize(symbols.data.classes),
                       symbols.data.train.inputs.sizes().slice(1),
                       std::ssize(symbols.data.classes)),
        symbols_(std::move(symbols)),
        problem_(std::move(problem)) {
    const auto& data = symbols_.data;
    model_.classes = data.classes;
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
    indices_ = training_.indices.to(setup.device);
    guards_ = training_.guards.to(setup.device);
  }

  [[nodiscard]] std::int64_t size() const override { return training_.size(); }

  at::Tensor loss(const at::Tensor& indices, double progress) override {
    const auto& settings = setup_.settings;
    const auto chosen = indices_.index_select(0, indices).flatten();
    const Augmentation how{settings.shift, settings.warp, /*mirror=*/false, symbols_.background};
    const auto images = how.moves() ? augmented_batch(images_, chosen, how)
                                    : scaled(images_.index_select(0, chosen));
    const auto logits = [&] {
      const auto precision = mixed_precision(settings.mixed_precision);
      return model_.network(images);
    }();
    auto total =
        loss_(logits.view({indices.size(0), -1}), {.guards = guards_.index_select(0, indices)});
    const auto bounds = settings.early_bound.value_or(0) * (1 - progress / kEarlyPart);
    if (bounds <= 0) return total;
    return total + bounds * *loss_options().bound * logits.to(at::kFloat).square().mean();
  }

  [[nodiscard]] std::string fingerprint() const override {
    return zoo::fingerprint({training_.pool, training_.indices, training_.guards});
  }

  [[nodiscard]] History::Probe probe() const override {
    const auto count = kImagesToProbe / problem_.images;
    const auto measure = [this, count] {
      const auto logits = logits_of(held_out_, count);
      return Json{{"training_accuracy", label_accuracy(training_, logits_of(training_, count))},
                  {"held_out_accuracy", label_accuracy(held_out_, logits)},
                  {"violations",
                   mean_of(violations(logits, {.guards = held_out_.guards.slice(0, 0, count)}))}};
    };
    return {measure, static_cast<double>(2 * count) / static_cast<double>(size())};
  }

  [[nodiscard]] Json score(const RunHooks& /*hooks*/) const override {
    const auto logits = logits_of(held_out_, held_out_.size());
    Json metrics{{"label_accuracy", label_accuracy(held_out_, logits)}};
    if (!setup_.validate) {  // Single images' labels serve for the final score, and for no choice.
      const auto& test = symbols_.data.test;
      metrics[symbols_.metric] = mean_of(model_.logits(test.inputs).argmax(1) == test.labels);
    }
    metrics.update({{"violations", mean_of(violations(logits, {.guards = held_out_.guards}))},
                    {"training_examples", size()},
                    {"held_out_examples", held_out_.size()}});
    const auto readings = numbers_of(logits.argmax(2).flatten().bincount({}, logits.size(2)));
    if (const auto unread = std::ranges::find(readings, 0); unread != readings.end()) {
      metrics["problems"] = {c10::str("No held-out image is read as '",
                                      model_.classes[unread - readings.begin()],
                                      "'. Train for longer, or try another bound.")};
    } else if (metrics.at("label_accuracy") <= std::max(0.5, commonest_share(held_out_.answers))) {
      metrics["problems"] = {
          "The network has not learned the task: it gets at most half the labels right, or no more "
          "than one fixed answer would. Train for longer, or try another bound."};
    }
    return metrics;
  }

 private:
  [[nodiscard]] Tuples training_examples(const at::Tensor& allowed) const {
    const auto& pool = symbols_.data.train;
    const auto count = *setup_.settings.examples;
    check_range("examples", count, 0, 1'000'000);
    if (const auto& lists = *setup_.settings.lists; !lists.empty()) {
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
    const auto images = tuples.pool.index_select(0, tuples.indices.slice(0, 0, count).flatten());
    return model_.logits(images).unflatten(0, {-1, problem_.images});
  }

  /// Returns the share of examples whose answers all follow from the likeliest symbols.
  [[nodiscard]] double label_accuracy(const Tuples& tuples, const at::Tensor& logits) const {
    const auto readings = logits.argmax(2).unbind();
    double right = 0;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (problem_.answers(numbers_of(readings[i]), tuples.givens[i]) == tuples.answers[i]) ++right;
    }
    return right / static_cast<double>(readings.size());
  }

  Symbols symbols_;
  SymbolProblem problem_;
  Tuples training_;
  Tuples held_out_;
  // The training examples, on the device.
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

ConstraintSettings symbol_settings(Recipe recipe, std::int64_t examples) {
  ConstraintSettings settings{.network = {"lenet", 6}, .examples = examples, .lists = ""};
  settings.training = {.epochs = examples == 0 ? 1 : 3, .batch_size = 16};
  if (recipe == Recipe::Paper) return settings;
  settings.network = {"convnet", 16};
  settings.shift = 2;
  settings.warp = 0.15;
  settings.mixed_precision = true;
  settings.training = {.epochs = 4,
                       .batch_size = 32,
                       .cosine_schedule = true,
                       .optimizer = {.learning_rate = 3e-3},
                       .least_steps = 1500};
  return settings;
}

std::unique_ptr<ConstraintTask> make_symbol_task(const ConstraintSetup& setup, Symbols symbols,
                                                 SymbolProblem problem) {
  return std::make_unique<SymbolTask>(setup, std::move(symbols), std::move(problem));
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

}  // namespace boat::zoo
