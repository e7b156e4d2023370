#include <boat/modules/dnf.h>

#include <ATen/ATen.h>

#include <algorithm>
#include <array>

#include <boat/detail/op.h>
#include "layer.h"

namespace boat::modules {
namespace {

constexpr const char* kDnf = "boat::modules::Dnf";

/// One wrong flip can silence a rule or a whole output, where a dense layer's sum barely moves.
constexpr double kDnfInertia = 8;

at::Tensor random_bits(at::IntArrayRef shape, const char* name, double probability) {
  TORCH_CHECK_VALUE(probability >= 0 && probability <= 1, kDnf, ": ", name,
                    " must be in [0, 1], got ", probability);
  return at::rand(shape) < probability;
}

/// The class of the first output. A single output speaks for the second of two classes.
std::int64_t first_label(const DnfOptions& options) { return options.classes == 1 ? 1 : 0; }

void check_counts(const DnfOptions& options, std::int64_t atoms, std::int64_t classes) {
  const auto expected = first_label(options) + options.classes;
  TORCH_CHECK_VALUE(atoms == options.concepts && classes == expected, kDnf, ": expected ",
                    options.concepts, " atoms and ", expected, " classes, got ", atoms, " and ",
                    classes);
}

void check_shapes(const DnfOptions& options, const DnfWeights& weights, at::Device device) {
  const std::array shape{2 * options.concepts, options.classes, options.rules};
  detail::check_tensor(kDnf, "selection", weights.selection, at::IntArrayRef(shape).slice(1),
                       device);
  detail::check_tensor(kDnf, "literals", weights.literals, shape, device);
}

}  // namespace

double DnfOptions::first_temperature() const {
  return temperature.value_or(std::min(0.2, 5 / static_cast<double>(concepts)));
}

at::Tensor DnfWeights::regularizer() const { return (literals.sum(0) * selection).sum(); }

DnfImpl::DnfImpl(const DnfOptions& dnf_options) : options(dnf_options) { DnfImpl::reset(); }

DnfImpl::DnfImpl(const DnfOptions& dnf_options, const BinaryParameter& shared_literals,
                 const BinaryParameter& shared_selection)
    : options(dnf_options),
      literals(register_module("literals", shared_literals)),
      selection(register_module("selection", shared_selection)) {
  check_shapes(options, {literals->weight, selection->weight}, literals->weight.device());
}

void DnfImpl::reset() {
  TORCH_CHECK_VALUE(options.concepts > 0 && options.classes > 0 && options.rules > 0, kDnf,
                    ": concepts, classes and rules must be at least 1, got ", options.concepts,
                    ", ", options.classes, " and ", options.rules);
  const auto width = static_cast<double>(options.concepts);
  const auto used =
      random_bits({2 * options.concepts, options.classes, options.rules}, "literal_probability",
                  options.literal_probability.value_or(std::min(0.5, 1 / width)));
  // A selected rule without literals is always true, and starves the others of gradient.
  const auto selected =
      used.any(0) & random_bits({options.classes, options.rules}, "selection_probability",
                                options.selection_probability);
  literals = register_module("literals", BinaryParameter(used, options.first_temperature()));
  selection =
      register_module("selection", BinaryParameter(selected, options.selection_temperature));
  literals->inertia = kDnfInertia;
  selection->inertia = kDnfInertia;
}

at::Tensor DnfImpl::forward(const at::Tensor& concepts) const {
  return forward_with(concepts, weights());
}

at::Tensor DnfImpl::forward_with(const at::Tensor& concepts, const DnfWeights& weights) const {
  TORCH_CHECK_VALUE(concepts.dim() > 0 && concepts.size(-1) == options.concepts, kDnf,
                    ": expected ", options.concepts, " concepts in the last dimension, got shape ",
                    concepts.sizes());
  check_shapes(options, weights, concepts.device());
  if (concepts.dim() == 2) return apply_layer(concepts, weights.literals, weights.selection);
  auto outputs = concepts.sizes().vec();
  outputs.back() = options.classes;
  return apply_layer(concepts.reshape({-1, options.concepts}), weights.literals, weights.selection)
      .view(outputs);
}

RuleSet DnfImpl::extract_rules(std::vector<std::string> atoms,
                               std::vector<std::string> classes) const {
  const auto first = first_label(options);
  if (atoms.empty()) atoms = numbered_names("c", options.concepts, 1);
  if (classes.empty()) classes = numbered_names("", first + options.classes, 0);
  check_counts(options, std::ssize(atoms), std::ssize(classes));

  const auto literal_bits = literals->bits().cpu();
  const auto selection_bits = selection->bits().cpu();
  const auto used = literal_bits.accessor<bool, 3>();
  const auto selected = selection_bits.accessor<bool, 2>();
  std::vector<Rule> rules;
  for (std::int64_t output = 0; output < options.classes; ++output) {
    for (std::int64_t j = 0; j < options.rules; ++j) {
      if (!selected[output][j]) continue;
      auto& rule = rules.emplace_back(Rule{.label = first + output});
      for (std::int64_t i = 0; i < 2 * options.concepts; ++i) {
        if (!used[i][output][j]) continue;
        rule.conditions.push_back({i % options.concepts, /*negated=*/i >= options.concepts});
      }
    }
  }
  const Policy policy = options.classes == 1 ? Policy{.default_class = 0} : Policy{};
  return {std::move(atoms), std::move(classes), std::move(rules), policy};
}

void DnfImpl::load_rules(const RuleSet& rules) {
  check_counts(options, std::ssize(rules.atoms()), std::ssize(rules.classes()));
  const auto literal_bits = literals->bits().cpu();
  const auto selection_bits = at::zeros({options.classes, options.rules}, at::kBool);
  auto used = literal_bits.accessor<bool, 3>();
  auto selected = selection_bits.accessor<bool, 2>();
  std::vector<std::int64_t> filled(options.classes);
  for (const auto& rule : rules.rules()) {
    const auto& name = rules.classes()[rule.label];
    const auto output = rule.label - first_label(options);
    TORCH_CHECK_VALUE(output >= 0, kDnf, ": with one output, the first class, '", name,
                      "', is the default and cannot have rules");
    const auto j = filled[output]++;
    TORCH_CHECK_VALUE(j < options.rules, kDnf, ": class '", name, "' has more than the ",
                      options.rules, " rules that this layer holds");
    selected[output][j] = true;
    for (std::int64_t i = 0; i < 2 * options.concepts; ++i) used[i][output][j] = false;
    for (const auto [atom, negated] : rule.conditions) {
      used[negated ? options.concepts + atom : atom][output][j] = true;
    }
  }
  literals->set_bits(literal_bits);
  selection->set_bits(selection_bits);
}

void DnfImpl::pretty_print(std::ostream& stream) const {
  stream << kDnf << "(concepts=" << options.concepts << ", classes=" << options.classes
         << ", rules=" << options.rules << ")";
}

}  // namespace boat::modules
