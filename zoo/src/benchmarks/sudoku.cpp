#include <ATen/ATen.h>
#include <fmt/format.h>

#include <boat/zoo/analysis/chart.h>
#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/constraints/task.h>
#include <boat/zoo/data/sudoku.h>
#include <boat/zoo/detail/check_range.h>
#include <boat/zoo/models/sudoku_networks.h>

namespace boat::zoo {
namespace {

constexpr std::int64_t kHeldOut = 1000;
constexpr std::int64_t kPuzzlesToProbe = 32;
constexpr std::int64_t kPuzzlesAtOnce = 500;
/// Whatever the number of puzzles, so that runs with more and with fewer can be compared.
constexpr std::int64_t kStepsInAnEpoch = 100;

/// Returns the share of blank cells that one pass gets right.
double cell_accuracy(const at::Tensor& logits, const Puzzles& puzzles) {
  return mean_of((logits.argmax(2) + 1 == puzzles.solutions).masked_select(puzzles.givens == 0));
}

/// Returns whether fill_in() solves each puzzle.
at::Tensor solves(const Encoder& network, const Puzzles& puzzles, const RunHooks& hooks) {
  std::vector<at::Tensor> solved;
  for (std::int64_t first = 0; first < puzzles.size(); first += kPuzzlesAtOnce) {
    if (hooks.preparing) hooks.preparing("solving puzzles", first, puzzles.size());
    const auto givens = puzzles.givens.slice(0, first, first + kPuzzlesAtOnce);
    solved.push_back(is_solved(fill_in(network, givens, /*give_up=*/true)));
  }
  return at::cat(solved);
}

Json by_givens(const Puzzles& puzzles, const at::Tensor& solved) {
  auto groups = Json::array();
  const auto givens = (puzzles.givens != 0).sum(1);
  for (std::int64_t count = 0; count <= 81; ++count) {
    const auto group = solved.masked_select(givens == count);
    if (group.numel() == 0) continue;
    groups.push_back({{"givens", count}, {"puzzles", group.numel()}, {"solved", mean_of(group)}});
  }
  return groups;
}

struct SudokuOptions {
  std::int64_t labelled = 0;  ///< Training puzzles with their solutions. They come first.
  std::int64_t unlabelled = 10'000;
  std::int64_t blanks = 40;
  double constraint =
      1;  ///< The weight of the formula's loss, bound included, beside the labels' own.
};

class SudokuTask : public ConstraintTask {
 public:
  SudokuTask(const Setup& setup, const ConstraintRecipe& recipe, const SudokuOptions& options)
      : ConstraintTask(setup, recipe, sudoku_formula(),
                       {.inputs = {81}, .outputs = 729, .choices = 9}),
        options_(options),
        batch_size_(recipe.training.batch_size) {
    check_range("constraint", options.constraint, 0, 1000);
    check_range("labelled", options_.labelled, 0, 100'000);
    check_range("unlabelled", options.unlabelled, options_.labelled == 0 ? 1 : 0, 900'000);
    check_range("batch_size", batch_size_, 2, 4096);
    TORCH_CHECK_VALUE(
        options_.labelled > 0 || options.constraint > 0,
        "with no labelled puzzles and a constraint of 0, there is nothing to learn from");
    if (!setup.data.empty()) from_file_ = read_puzzles(setup.data);
    held_out_ = make_puzzles(kHeldOut, options.blanks);
    training_ = make_puzzles(options_.labelled + options.unlabelled, options.blanks);
    if (setup.validate) held_out_ = make_puzzles(kHeldOut, options.blanks);
    givens_ = training_.givens.to(setup.device);
    labels_ = training_.solutions.slice(0, 0, options_.labelled).to(setup.device) - 1;
  }

  [[nodiscard]] std::int64_t size() const override { return kStepsInAnEpoch * batch_size_; }

  /// Draws a batch of labelled puzzles for the cross-entropy, and one of all for the constraint.
  at::Tensor loss(const at::Tensor& indices, double progress) override {
    auto total = at::zeros({}, setup_->device);
    if (options_.labelled > 0) {
      const auto rows = at::randint_like(indices, options_.labelled);
      const auto logits = model_.headless(givens_.index_select(0, rows));
      total = at::cross_entropy_loss(logits.flatten(0, 1), labels_.index_select(0, rows).flatten());
    }
    if (const auto weight = options_.constraint; weight > 0) {
      const auto boards = givens_.index_select(0, at::randint_like(indices, training_.size()));
      total = total +
              weight * loss_(model_.headless(boards), {.facts = sudoku_facts(boards)}, progress);
    }
    return total;
  }

  [[nodiscard]] std::string fingerprint() const override {
    return zoo::fingerprint({training_.givens, training_.solutions});
  }

  [[nodiscard]] Probe probe() const override {
    const auto measure = [this] {
      const auto training = training_.slice(0, kPuzzlesToProbe);
      const auto held_out = held_out_.slice(0, kPuzzlesToProbe);
      const auto logits = model_.logits(held_out.givens);
      return Json{{"training_accuracy", cell_accuracy(model_.logits(training.givens), training)},
                  {"held_out_accuracy", cell_accuracy(logits, held_out)},
                  {"violations", mean_violations(logits, held_out)}};
    };
    return {measure, 2.0 * kPuzzlesToProbe / static_cast<double>(size())};
  }

  [[nodiscard]] Json score() const override {
    const auto& hooks = setup_->hooks;
    const auto logits = model_.logits(held_out_.givens);
    Json metrics{
        {"label_accuracy", mean_of(solves(model_.headless, held_out_, hooks))},
        {"untrained_accuracy", mean_of(solves(untrained_.headless, held_out_, hooks))},
        {"cell_accuracy", cell_accuracy(logits, held_out_)},
        {"decoded_accuracy", decoded_accuracy(logits)},
        {"untrained_decoded_accuracy", decoded_accuracy(untrained_.logits(held_out_.givens))},
        {"violations", mean_violations(logits, held_out_)},
        {"training_examples", training_.size()},
        {"held_out_examples", held_out_.size()}};
    if (from_file_ && !setup_->validate) {
      const auto solved = solves(model_.headless, *from_file_, hooks);
      metrics.update(
          {{"data_accuracy", mean_of(solved)}, {"by_givens", by_givens(*from_file_, solved)}});
    }
    return metrics;
  }

  [[nodiscard]] std::string report_section(const Json& metrics) const override {
    if (!metrics.contains("by_givens")) return "";
    Series solved;
    for (const auto& group : metrics.at("by_givens")) {
      solved.x.push_back(group.at("givens"));
      solved.y.push_back(group.at("solved"));
    }
    return "<h2>Your puzzles</h2>\n" + to_svg(LineChart{"Boards solved", "givens", {solved}});
  }

 private:
  /// Returns the share of held-out boards that decoding solves.
  [[nodiscard]] double decoded_accuracy(const at::Tensor& logits) const {
    const auto values = loss_->decode(logits, {.facts = sudoku_facts(held_out_.givens)});
    return mean_of(is_solved(values.view({-1, 81, 9}).argmax(2) + 1));
  }

  [[nodiscard]] double mean_violations(const at::Tensor& logits, const Puzzles& puzzles) const {
    return mean_of(violations(logits, {.facts = sudoku_facts(puzzles.givens)}));
  }

  SudokuOptions options_;
  std::int64_t batch_size_;

  Puzzles training_;
  Puzzles held_out_;
  std::optional<Puzzles> from_file_;
  // All that training sees, on the device.
  at::Tensor givens_;
  at::Tensor labels_;
};

std::unique_ptr<Experiment> plan_sudoku(Setup& setup) {
  ConstraintRecipe recipe{.network = "symmetric",
                          .width = 16,
                          .depth = 4,
                          .training = {.epochs = 10,
                                       .batch_size = 8,
                                       .cosine_schedule = true,
                                       .optimizer = {.learning_rate = 3e-3}},
                          .loss = {.early_bound = 0}};
  SudokuOptions options;
  if (setup.settings.change("network") == "relational") {
    recipe.width = 32;
    recipe.training.optimizer = {.learning_rate = 1e-2, .weight_decay = 0.1};
    recipe.loss.bound = 0.03;
    options = {.labelled = 5, .unlabelled = 5000, .constraint = 0.1};  // At 1 it drowns the labels.
  }
  setup.settings.add("labelled", options.labelled);
  setup.settings.add("unlabelled", options.unlabelled);
  setup.settings.add("blanks", options.blanks);
  setup.settings.add("constraint", options.constraint);
  return constraint_experiment(setup, recipe, [&setup, options](const ConstraintRecipe& changed) {
    return std::make_unique<SudokuTask>(setup, changed, options);
  });
}

std::string solved_by_givens(const Json& metrics) {
  auto text = percent(metrics.at("data_accuracy"));
  for (const auto& group : metrics.at("by_givens")) {
    text += fmt::format("\n  {:19}{} of {}", group.at("givens").dump() + " givens",
                        percent(group.at("solved")), group.at("puzzles").dump());
  }
  return text;
}

std::vector<Prediction> solve_puzzles(const TrainedModel& model,
                                      const std::filesystem::path& file) {
  const auto givens = read_puzzles(file).givens;
  const auto boards = fill_in(model.headless, givens);
  const auto valid = is_solved(boards);
  std::vector<Prediction> predictions;
  for (std::int64_t i = 0; i < boards.size(0); ++i) {
    const auto board = board_text(boards[i]);
    const bool solved = valid[i].item<bool>();
    predictions.push_back({{{"input", board_text(givens[i])}, {"board", board}, {"solved", solved}},
                           board + (solved ? " solved\n" : " wrong\n")});
  }
  return predictions;
}

const bool kSudoku = register_benchmark(
    {.name = "sudoku",
     .summary = "Learn to solve Sudoku from its rules, with few solutions or none",
     .reads_files = true,
     .files_are_optional = true,
     .recipes = {Recipe::Default},
     .flags = {{"labelled", Flag::Kind::Integer,
                "Training puzzles with their solutions (default: 0)"},
               {"unlabelled", Flag::Kind::Integer,
                "Training puzzles without solutions (default: 10000)"},
               {"network", Flag::Kind::Text, "symmetric or relational"}},
     .metrics = {{"label_accuracy", "boards solved"},
                 {"untrained_accuracy", "before training"},
                 {"cell_accuracy", "blanks in one pass"},
                 {"decoded_accuracy", "solved by decoding"},
                 {"untrained_decoded_accuracy", "before training"},
                 violations_metric(),
                 {"data_accuracy", "solved in --data", solved_by_givens}},
     .plan = plan_sudoku,
     .predict = solve_puzzles});

}  // namespace

modules::Cnf sudoku_formula() {
  modules::Cnf cnf;
  for (int atom = 0; atom < 729; ++atom) {
    cnf.add_atom(c10::str("r", atom / 81 + 1, "c", atom / 9 % 9 + 1, "=", atom % 9 + 1));
  }
  const auto units = sudoku_units();
  const auto cells = units.accessor<std::int64_t, 2>();
  for (int unit = 0; unit < 27; ++unit) {
    const auto* kind = std::array{"row ", "column ", "box "}.at(unit / 9);
    for (int digit = 0; digit < 9; ++digit) {
      std::vector<modules::CnfLiteral> places;
      places.reserve(9);
      for (int i = 0; i < 9; ++i) places.emplace_back(9 * cells[unit][i] + digit);
      cnf.add_exactly_one(places, c10::str("one ", digit + 1, " in ", kind, unit % 9 + 1));
    }
  }
  return cnf;
}

at::Tensor sudoku_facts(const at::Tensor& boards) {
  const auto is_given = (boards != 0).unsqueeze(2);
  return (2 * at::one_hot(boards, 10).slice(2, 1) - 1).mul(is_given).to(at::kChar).flatten(1);
}

}  // namespace boat::zoo
