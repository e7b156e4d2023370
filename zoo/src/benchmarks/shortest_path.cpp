#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/constraints/task.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/detail/check_range.h>
#include <boat/zoo/detail/lines.h>
#include <boat/zoo/detail/text_files.h>

namespace boat::zoo {
namespace {

constexpr std::int64_t kGridSide = 4;
constexpr std::int64_t kNodes = 16;
constexpr std::int64_t kEdges = 24;
constexpr const char* kFile = "shortestPath.data";

/// The horizontal edges come first, row by row, and then the vertical ones, column by column.
std::array<std::int64_t, 2> nodes_of(std::int64_t edge) {
  const auto line = edge % 12 / 3;
  const auto along = edge % 3;
  if (edge < 12) return {kGridSide * line + along, kGridSide * line + along + 1};
  return {kGridSide * along + line, kGridSide * (along + 1) + line};
}

/// Returns the numbers in a field as bits.
at::Tensor parse_set(std::string_view field, const char* what, std::int64_t size) {
  const auto members = parse_numbers(field, "-");
  for (const auto member : members) check_range(what, member, 0, size - 1);
  return at::zeros(size, at::kBool).index_fill_(0, at::tensor(members), true);
}

/// The inputs are the edges present and then the two ends; the labels are the first path's edges.
Examples read_grids(const std::filesystem::path& data) {
  std::vector<at::Tensor> inputs;
  std::vector<at::Tensor> paths;
  const auto read_line = [&](std::string_view line) {
    auto fields = split_fields(line, ",");
    if (line.starts_with(',')) fields.emplace(fields.begin());  // No edge is removed.
    TORCH_CHECK_VALUE(fields.size() >= 3,
                      "expected the removed edges, the ends and a path, with commas between");
    const auto removed = parse_set(fields[0], "an edge", kEdges);
    const auto ends = parse_set(fields[1], "a node", kNodes);
    const auto path = parse_set(fields[2], "an edge", kEdges);
    TORCH_CHECK_VALUE(ends.sum().item<int>() == 2, "a path has two ends, got '", fields[1], "'");
    auto unmatched = ends.clone();  // Ends have an odd number of edges, and other nodes an even.
    for (const auto edge : parse_numbers(fields[2], "-")) {
      for (const auto node : nodes_of(edge)) unmatched[node].logical_not_();
    }
    TORCH_CHECK_VALUE(!unmatched.any().item<bool>() && !(path & removed).any().item<bool>(),
                      "the path does not join its ends along the edges that are left");
    inputs.push_back(at::cat({~removed, ends}));
    paths.push_back(path);
  };
  read_data_text(
      data, kFile, [](const auto& name) { return name.filename() == kFile; },
      [&](std::string_view text) {
        for_each_line(text, read_line);
        TORCH_CHECK_VALUE(paths.size() >= 10, "it must have at least 10 grids, got ", paths.size());
      });
  return {at::stack(inputs), at::stack(paths)};
}

modules::Evidence ends_of(const at::Tensor& inputs) {
  return {.guards = std::get<1>(inputs.slice(1, kEdges).to(at::kFloat).topk(2, 1))};
}

class ShortestPathTask : public ConstraintTask {
 public:
  /// @param constraint The weight of the formula's loss, bound included, beside the labels' own.
  ShortestPathTask(const Setup& setup, const ConstraintRecipe& recipe, double constraint)
      : ConstraintTask(setup, recipe, shortest_path_formula(),
                       {.inputs = {kEdges + kNodes}, .outputs = kEdges}),
        constraint_(constraint) {
    auto grids = read_grids(setup.data_folder());
    // One split for all seeds, or settings chosen on one seed would have seen another's test grids.
    grids = grids.select(at::randperm(grids.size(), at::detail::createCPUGenerator(0), at::kLong));
    const auto test_start = grids.size() * 4 / 5;
    const auto end = setup.validate ? test_start * 5 / 6 : test_start;
    training_ = grids.slice(0, end);
    held_out_ = grids.slice(end, setup.validate ? test_start : grids.size());
    inputs_ = training_.inputs.to(setup.device, at::kFloat);
    paths_ = training_.labels.to(setup.device, at::kFloat);
  }

  [[nodiscard]] std::int64_t size() const override { return training_.size(); }

  at::Tensor loss(const at::Tensor& indices, double /*progress*/) override {
    const auto inputs = inputs_.index_select(0, indices);
    const auto logits = model_.headless(inputs);
    return at::binary_cross_entropy_with_logits(logits, paths_.index_select(0, indices)) +
           constraint_ * loss_(logits, ends_of(inputs));
  }

  [[nodiscard]] std::string fingerprint() const override { return zoo::fingerprint(training_); }

  [[nodiscard]] Probe probe() const override {
    return {[this] {
      const auto held_out = measure(held_out_);
      return Json{{"training_accuracy", measure(training_).at("label_accuracy")},
                  {"held_out_accuracy", held_out.at("label_accuracy")},
                  {"violations", held_out.at("violations")}};
    }};
  }

  [[nodiscard]] Json score() const override {
    auto metrics = measure(held_out_);
    metrics.update({{"training_examples", size()}, {"held_out_examples", held_out_.size()}});
    return metrics;
  }

 private:
  [[nodiscard]] Json measure(const Examples& grids) const {
    const auto logits = model_.logits(grids.inputs);
    const auto broken = violations(logits, ends_of(grids.inputs));
    return {{"label_accuracy", mean_of(((logits >= 0) == grids.labels).all(1))},
            {"constraints_satisfied", mean_of(broken == 0)},
            {"violations", mean_of(broken)}};
  }

  double constraint_;
  Examples training_;
  Examples held_out_;
  at::Tensor inputs_;  ///< The training examples', on the device.
  at::Tensor paths_;
};

/// Both recipes are the published one.
std::unique_ptr<Experiment> plan_shortest_path(Setup& setup) {
  const ConstraintRecipe recipe{
      .network = "mlp",
      .width = 50,
      .depth = 5,
      .training = {.epochs = 500, .batch_size = 32, .optimizer = {.learning_rate = 2e-3}},
      .loss = {.bound = 5}};
  double constraint = 0.2;
  setup.settings.add("constraint", constraint);
  check_range("constraint", constraint, 0, 1000);
  return constraint_experiment(
      setup, recipe, [&setup, constraint](const ConstraintRecipe& changed) {
        return std::make_unique<ShortestPathTask>(setup, changed, constraint);
      });
}

const bool kShortestPath = register_benchmark(
    {.name = "shortest-path",
     .summary = "Find paths in a 4 x 4 grid, from labels and a rule about a path's ends",
     .reads_files = true,
     .official = official::shortest_paths,
     .metrics = {{"label_accuracy", "label accuracy"},
                 {"constraints_satisfied", "obey the formula"},
                 violations_metric()},
     .plan = plan_shortest_path});

}  // namespace

modules::Cnf shortest_path_formula() {
  modules::Cnf cnf;
  std::array<std::vector<modules::CnfLiteral>, kNodes> edges_at;
  for (const auto edge : cnf.add_atoms("edge", kEdges)) {
    for (const auto node : nodes_of(edge.index())) edges_at.at(node).push_back(edge);
  }
  for (std::int64_t node = 0; node < kNodes; ++node) {
    cnf.add_exactly_one(edges_at.at(node), "an end has one edge",
                        cnf.add_guard(c10::str("end(", node, ")")));
  }
  return cnf;
}

}  // namespace boat::zoo
