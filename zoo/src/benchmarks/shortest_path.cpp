#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <bit>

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

/// Training is told of the ends alone, as published. Decoding has the whole formula.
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

  at::Tensor loss(const at::Tensor& indices, double progress) override {
    const auto inputs = inputs_.index_select(0, indices);
    const auto logits = model_.headless(inputs);
    return at::binary_cross_entropy_with_logits(logits, paths_.index_select(0, indices)) +
           constraint_ * loss_(logits, ends_of(inputs), progress);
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
    const auto evidence = shortest_path_evidence(held_out_.inputs);
    const auto logits = model_.logits(held_out_.inputs);
    const auto decoded = loss_->decode(logits, evidence);
    const auto control = loss_->decode(untrained_.logits(held_out_.inputs), evidence);
    const auto matches = [&](const at::Tensor& paths) {
      return mean_of((paths == held_out_.labels).all(1));
    };
    metrics.update({{"valid_paths", share_of_paths(logits >= 0)},
                    {"decoded_valid_paths", share_of_paths(decoded)},
                    {"decoded_accuracy", matches(decoded)},
                    {"untrained_decoded_accuracy", matches(control)}});
    metrics.update({{"training_examples", size()}, {"held_out_examples", held_out_.size()}});
    return metrics;
  }

 private:
  /// Returns the share of held-out grids on which the edges, [count, 24], are a path between the
  /// ends.
  [[nodiscard]] double share_of_paths(const at::Tensor& edges) const {
    const auto guards = shortest_path_evidence(held_out_.inputs).guards;
    const auto uses_a_gap = (edges > held_out_.inputs.slice(1, 0, kEdges)).any(1);
    return mean_of((loss_->count_violations(edges.to(at::kFloat), {.guards = guards}) == 0) &
                   ~uses_a_gap);
  }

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
      .loss = {.bound = 5, .early_bound = 0}};
  double constraint = 0.2;
  setup.settings.add("constraint", constraint);
  check_range("constraint", constraint, 0, 1000);
  return constraint_experiment(
      setup, recipe, [&setup, constraint](const ConstraintRecipe& changed) {
        return std::make_unique<ShortestPathTask>(setup, changed, constraint);
      });
}

/// Returns each loop in the grid as a set of edges, in which bit e stands for edge e. A loop is the
/// outline of some of the nine squares.
std::vector<std::uint32_t> loops() {
  std::vector<std::uint32_t> outlines{0};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      // The square's top and left edge, and three further on the two that face them.
      const std::uint32_t sides = 0b1001U << (3 * row + column) | 0b1001U
                                                                      << (12 + 3 * column + row);
      for (const auto outline : std::vector(outlines)) outlines.push_back(outline ^ sides);
    }
  }
  std::erase(outlines, 0);
  auto single = outlines;  // An outline that holds another is several loops.
  std::erase_if(single, [&](auto whole) {
    return std::ranges::any_of(outlines,
                               [&](auto part) { return part != whole && (part & ~whole) == 0; });
  });
  return single;
}

/// Requires that none or two of a node's edges are chosen.
void add_none_or_two(modules::Cnf& cnf, modules::CnfLiteral guard,
                     const std::vector<modules::CnfLiteral>& edges) {
  for (unsigned chosen = 1; chosen < 1U << edges.size(); ++chosen) {
    if (std::popcount(chosen) == 2) continue;
    std::vector<modules::CnfLiteral> differs;
    differs.reserve(edges.size());
    for (std::size_t i = 0; i < edges.size(); ++i)
      differs.push_back((chosen >> i & 1) != 0 ? !edges[i] : edges[i]);
    cnf.add_implication(guard, differs, "an inner node has no edge or two");
  }
}

const bool kShortestPath = register_benchmark(
    {.name = "shortest-path",
     .summary = "Find paths in a 4 x 4 grid, from labels and a rule about a path's ends",
     .reads_files = true,
     .official = official::shortest_paths,
     .metrics = {{"label_accuracy", "label accuracy"},
                 {"constraints_satisfied", "ends have one edge"},
                 violations_metric(),
                 {"valid_paths", "valid paths"},
                 {"decoded_valid_paths", "valid when decoded"},
                 {"decoded_accuracy", "right when decoded"},
                 {"untrained_decoded_accuracy", "before training"}},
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
  std::vector<modules::CnfLiteral> inner;
  for (std::int64_t node = 0; node < kNodes; ++node) {
    inner.push_back(cnf.add_guard(c10::str("inner(", node, ")")));
    add_none_or_two(cnf, inner.back(), edges_at.at(node));
  }
  // An end has one edge, and so is on no loop. Thus the guard of any one node is enough.
  for (const auto loop : loops()) {
    std::vector<modules::CnfLiteral> gaps;
    for (std::int64_t edge = 0; edge < kEdges; ++edge) {
      if ((loop >> edge & 1) != 0) gaps.push_back(!modules::CnfLiteral(edge));
    }
    cnf.add_implication(inner[nodes_of(std::countr_zero(loop))[0]], gaps, "there is no loop");
  }
  return cnf;
}

modules::Evidence shortest_path_evidence(const at::Tensor& grids) {
  TORCH_CHECK_VALUE(grids.dim() == 2 && grids.size(1) == kEdges + kNodes,
                    "grids must be [count, 40], got ", grids.sizes());
  const auto nodes = at::arange(kNodes, grids.device());
  return {.facts = grids.slice(1, 0, kEdges).to(at::kChar) - 1,
          .guards = at::where(grids.slice(1, kEdges) != 0, nodes, nodes + kNodes)};
}

}  // namespace boat::zoo
