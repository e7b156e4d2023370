#include <boat/modules/revival.h>

#include <ATen/ATen.h>

#include <boat/modules/logic.h>

namespace boat::modules {
namespace {

constexpr const char* kRevive = "boat::modules::revive";
constexpr std::int64_t kFreshLiterals = 2;

/// Marks up to `count` of the true entries in each row, at random.
at::Tensor choose(const at::Tensor& candidates, std::int64_t count) {
  const auto lots = at::rand(candidates.sizes(), candidates.device()) + candidates;
  const auto winners = std::get<1>(lots.topk(std::min(count, candidates.size(-1)), -1));
  return at::zeros_like(candidates).scatter_(-1, winners, 1) & candidates;
}

/// Marks one of the rules, if any, that often fire wrongly but never alone. Mending one such rule
/// would change no output, so none of them gets a gradient.
/// @param fires Of the working rules, [rows, outputs, rules].
at::Tensor shielded(const at::Tensor& fires, const at::Tensor& wanted, double tolerance) {
  const auto wrong = fires & ~wanted.unsqueeze(2);
  const auto alone = wrong & (wrong.sum(2, /*keepdim=*/true) == 1);
  return choose(~alone.any(0) & (wrong.sum(0) > tolerance * wanted.sum(0).unsqueeze(1)), 1);
}

at::Tensor free_bits(const BinaryParameterImpl& parameter, const FusedOptimizer& optimizer) {
  if (!parameter.weight.requires_grad()) return at::zeros_like(parameter.weight, at::kBool);
  return ~optimizer.frozen(parameter.weight);
}

void restart(BinaryParameterImpl& parameter, FusedOptimizer& optimizer, const at::Tensor& where,
             const at::Tensor& bits, double temperature) {
  const auto mask = where & free_bits(parameter, optimizer);
  parameter.temperature.masked_fill_(mask, temperature);
  parameter.set_bits(bits, mask);
  optimizer.forget(parameter.weight, mask);
  optimizer.forget(parameter.temperature, mask);
}

}  // namespace

std::int64_t revive(DnfImpl& dnf, FusedOptimizer& optimizer, const at::Tensor& concepts,
                    const at::Tensor& targets, const RevivalOptions& options) {
  const auto& layer = dnf.options;
  const auto rows = concepts.dim() == 2 ? concepts.size(0) : 0;
  TORCH_CHECK_VALUE(rows > 0 && concepts.size(1) == layer.concepts &&
                        targets.sizes() == at::IntArrayRef({rows, layer.classes}),
                    kRevive, ": expected concepts, [rows, ", layer.concepts,
                    "], and targets, [rows, ", layer.classes, "], got ", concepts.sizes(), " and ",
                    targets.sizes());
  TORCH_CHECK_VALUE(options.tolerance >= 0 && options.tolerance <= 1 && options.rules >= 0, kRevive,
                    ": tolerance must be in [0, 1] and rules at least 0, got ", options.tolerance,
                    " and ", options.rules);
  const at::NoGradGuard no_grad;
  const auto selected = dnf.selection->bits();
  const auto inputs = concepts.to(selected.device()) > 0.5;
  const auto wanted = targets.to(selected.device()) > 0.5;
  const auto weights = dnf.literals->bits().flatten(1).to(at::kFloat);
  const auto fires = conjunction(inputs, weights).view({rows, layer.classes, layer.rules}) > 0.5;

  // Each of these is [outputs, rules].
  const auto always_true = selected & fires.all(0) & ~wanted.all(0).unsqueeze(1);
  auto harmful = always_true;
  // With several outputs, a class has too few rows to tell shielding from plain redundancy.
  if (layer.classes == 1) {
    harmful = harmful | shielded(fires & selected & ~always_true, wanted, options.tolerance);
  }
  const auto working = selected & ~harmful & fires.any(0);

  const auto missed = wanted & ~(fires & working).any(2);  // [rows, outputs]
  const auto ailing = missed.sum(0) > options.tolerance * wanted.sum(0);
  const auto can_change = free_bits(*dnf.literals, optimizer).any(0);
  const auto restarted = (harmful & (can_change | free_bits(*dnf.selection, optimizer))) |
                         choose(~working & can_change & ailing.unsqueeze(1), options.rules);
  const auto count = restarted.sum().item<std::int64_t>();
  if (count == 0) return 0;

  // The tiny weight only matters to an output that misses nothing.
  const auto examples = at::multinomial(missed.t() + 1e-9, layer.rules, /*replacement=*/true);
  const auto holding = at::cat({inputs, ~inputs}, 1).index({examples});  // [outputs, rules, 2K]
  restart(*dnf.literals, optimizer, restarted, choose(holding, kFreshLiterals).permute({2, 0, 1}),
          layer.first_temperature());
  restart(*dnf.selection, optimizer, restarted, at::zeros_like(selected),
          layer.selection_temperature);
  return count;
}

}  // namespace boat::modules
