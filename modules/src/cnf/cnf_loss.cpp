#include <boat/modules/cnf_loss.h>

#include <ATen/ATen.h>
#include <ATen/record_function.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <atomic>
#include <cmath>
#include <map>
#include <mutex>

#include <boat/detail/op.h>
#include "clause_tables.h"
#include "decode.h"
#include "kernels/clause_passes.h"
#include "kernels/kernels.h"

namespace boat::modules {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr const char* kCnfLoss = "boat::modules::CnfLoss";
constexpr double kHeaviestBound = 0.1;
constexpr double kRounding = 0.01;  ///< Sums of 16-bit probabilities can pass 1 by nearly this.

/// Returns the mean chance of the clauses that are unlikely to hold, or 1 if there are none. A
/// clause's chance is taken to be the sum of its literals'.
double chance_of_a_clause(const Cnf& cnf, double atom_probability) {
  const auto signed_chance = [](CnfLiteral literal, double chance) {
    return literal.negated() ? 1 - chance : chance;
  };
  double total = 0;
  double unlikely = 0;
  for (std::int64_t index = 0; index < cnf.clauses(); ++index) {
    double sum = 0;
    for (const auto literal : cnf.clause(index)) {
      if (literal.kind() == CnfLiteral::Kind::Atom) sum += signed_chance(literal, atom_probability);
      if (literal.kind() != CnfLiteral::Kind::Conjunction) continue;
      double product = 1;
      for (const auto factor : cnf.factors(literal.index())) {
        product *= signed_chance(factor, atom_probability);
      }
      sum += signed_chance(literal, product);
    }
    if (sum == 0 || sum >= 0.5) continue;  // At 0, a guard alone asks nothing of the network.
    total += sum;
    ++unlikely;
  }
  return unlikely == 0 ? 1 : total / unlikely;
}

CnfLossOptions completed(const Cnf& cnf, CnfLossOptions options) {
  TORCH_CHECK_VALUE(cnf.atoms() > 0, kCnfLoss, ": the formula has no atoms");
  TORCH_CHECK_VALUE(options.choices >= 1 && cnf.atoms() % options.choices == 0, kCnfLoss,
                    ": choices must divide the formula's ", cnf.atoms(), " atoms, got ",
                    options.choices);
  if (!options.bound) {
    const auto at_zero = 1 / static_cast<double>(std::max<std::int64_t>(options.choices, 2));
    options.bound = std::min(kHeaviestBound, 2 * chance_of_a_clause(cnf, at_zero));
  }
  TORCH_CHECK_VALUE(*options.bound >= 0 && std::isfinite(*options.bound), kCnfLoss,
                    ": bound must be finite and at least 0, got ", *options.bound);
  TORCH_CHECK_VALUE(options.early_bound >= 0 && std::isfinite(options.early_bound), kCnfLoss,
                    ": early_bound must be finite and at least 0, got ", options.early_bound);
  return options;
}

/// Returns `tensor` as [batch, atoms].
at::Tensor by_atom(const char* name, const at::Tensor& tensor, std::int64_t atoms) {
  TORCH_CHECK_VALUE(tensor.defined(), kCnfLoss, ": ", name, " is undefined");
  TORCH_CHECK_VALUE(tensor.dim() >= 2 && c10::multiply_integers(tensor.sizes().slice(1)) == atoms,
                    kCnfLoss, ": ", name, " must be [batch, ", atoms,
                    "], with a column for each atom, got ", tensor.sizes());
  return tensor.flatten(1);
}

void check_floating(const char* name, const at::Tensor& tensor) {
  TORCH_CHECK_VALUE(tensor.defined(), kCnfLoss, ": ", name, " is undefined");
  detail::check_tensor(kCnfLoss, name, tensor, tensor.sizes(), tensor.device());
}

/// Leaves float64 alone, and makes narrower types float32.
at::Tensor widened(const at::Tensor& tensor) {
  return tensor.to(at::promote_types(tensor.scalar_type(), at::kFloat));
}

void check_values(const char* name, const at::Tensor& tensor, double lowest, double highest,
                  double slack = 0) {
  if (tensor.numel() == 0) return;
  const auto [least, most] = at::aminmax(tensor);
  if (!tensor.is_cpu()) {
    at::_assert_async((least.to(at::kDouble) >= lowest - slack) &
                      (most.to(at::kDouble) <= highest + slack));
    return;
  }
  RECORD_FUNCTION("boat::check_on_cpu", c10::ArrayRef<const c10::IValue>());
  for (const auto value : {least.item<double>(), most.item<double>()}) {
    TORCH_CHECK_VALUE(!std::isnan(value), kCnfLoss, ": the ", name,
                      " are NaN. If they come from a network, its training has diverged.");
    TORCH_CHECK_VALUE(value >= lowest - slack && value <= highest + slack, kCnfLoss, ": ", name,
                      " must be in [", lowest, ", ", highest, "], got ", value);
  }
}

void check_evidence(const char* name, const at::Tensor& tensor, const at::Tensor& probabilities,
                    std::int64_t highest) {
  TORCH_CHECK_VALUE(
      at::isIntegralType(tensor.scalar_type(), /*includeBool=*/false) && tensor.is_signed(),
      kCnfLoss, ": ", name, " must be signed integers, got ", tensor.toString());
  TORCH_CHECK_VALUE(tensor.dim() > 0 && tensor.size(0) == probabilities.size(0), kCnfLoss, ": ",
                    name, " must have a row for each of ", probabilities.size(0), " samples, got ",
                    tensor.sizes());
  TORCH_CHECK_VALUE(tensor.device() == probabilities.device(), kCnfLoss, ": ", name, " must be on ",
                    probabilities.device(), ", got ", tensor.device());
  check_values(name, tensor, -1, static_cast<double>(highest));
}

/// A batch, checked, as the kernels read it.
struct CnfInputs {
  CnfInputs(const Cnf& cnf, const at::Tensor& given, const Evidence& evidence) {
    check_floating("probabilities", given);
    probabilities = detail::as_floats(by_atom("probabilities", given.detach(), cnf.atoms()));
    check_values("probabilities", probabilities, 0, 1, kRounding);
    if (evidence.facts.defined()) {
      check_evidence("facts", evidence.facts, probabilities, 1);
      facts = by_atom("facts", evidence.facts, cnf.atoms()).to(at::kChar).contiguous();
    } else {
      facts = at::zeros_like(probabilities, at::kChar);
    }
    if (evidence.guards.defined()) {
      check_evidence("guards", evidence.guards, probabilities, cnf.guards() - 1);
      guards = evidence.guards.unsqueeze(-1).flatten(1).to(at::kLong).contiguous();
    } else {
      TORCH_CHECK_VALUE(cnf.guards() == 0, kCnfLoss,
                        ": the formula has guards, so the evidence must say which hold");
      guards = probabilities.new_empty({probabilities.size(0), 0}, at::kLong);
    }
  }

  /// Makes each of `count` guards a further atom, with a fact.
  void turn_guards_into_facts(std::int64_t count) {
    // Column 0 takes the padding.
    const auto signs = facts.new_full({facts.size(0), count + 1}, -1).scatter_(1, guards + 1, 1);
    facts = at::cat({facts, signs.slice(1, 1)}, 1);
    probabilities = at::constant_pad_nd(probabilities, {0, count});
    guards = guards.slice(1, 0, 0);
  }

  at::Tensor probabilities;
  at::Tensor facts;
  at::Tensor guards;
};

/// Gives a loss, [batch], the gradient, [batch, atoms], that was worked out along with it.
struct WithGradient : torch::autograd::Function<WithGradient> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& /*probabilities*/,
                            const at::Tensor& loss, const at::Tensor& gradient) {
    context->save_for_backward({gradient});
    return loss.clone();
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    return {gradients[0].unsqueeze(1) * context->get_saved_variables()[0], {}, {}};
  }
};

}  // namespace

struct CnfLossImpl::Compiled {
  /// What to work out besides the loss and the counts of violations.
  enum class Wanted : std::uint8_t { Counts, Gradient, States };

  /// See kernels::CnfBatch.
  struct Outputs {
    at::Tensor guards;
    at::Tensor loss;
    at::Tensor violations;
    at::Tensor states = {};
    at::Tensor gradient = {};
  };

  Compiled(Cnf formula, CnfForm form)
      : cnf(std::move(formula)), published(form == CnfForm::Published), tables(cnf, published) {
    const std::scoped_lock lock(registry().mutex);
    registry().formulas[number = ++registry().count] = this;
  }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() {
    const std::scoped_lock lock(registry().mutex);
    registry().formulas.erase(number);
  }

  [[nodiscard]] std::pair<at::Tensor, at::Tensor> with_gradient(const at::Tensor& probabilities,
                                                                const Evidence& evidence) const {
    const auto out = evaluate(probabilities, evidence, Wanted::Gradient);
    warn_of_contradiction(out, probabilities, evidence);
    return {out.loss, out.gradient.narrow(1, 0, cnf.atoms())};
  }

  [[nodiscard]] CnfInputs inputs(const at::Tensor& probabilities, const Evidence& evidence) const {
    CnfInputs in(cnf, probabilities, evidence);
    if (published && cnf.guards() > 0) in.turn_guards_into_facts(cnf.guards());
    return in;
  }

  /// Returns the batch without its outputs.
  [[nodiscard]] kernels::CnfBatch batch_of(const CnfInputs& in) const {
    return {.formula = tables.on(in.facts.device()),
            .published = published,
            .batch = in.facts.size(0),
            .named = in.guards.size(1),
            .probabilities = in.probabilities.const_data_ptr<float>(),
            .facts = in.facts.const_data_ptr<std::int8_t>(),
            .guards = in.guards.const_data_ptr<std::int64_t>()};
  }

  Outputs evaluate(const at::Tensor& probabilities, const Evidence& evidence,
                   Wanted wanted = Wanted::Counts) const {
    const auto in = inputs(probabilities, evidence);
    const c10::DeviceGuard device_guard(in.facts.device());
    const auto& backend = detail::kernels_for(kernels::backends(), in.facts);
    auto batch = batch_of(in);
    Outputs out{.guards = in.guards,
                .loss = in.probabilities.new_empty({batch.batch}),
                .violations = in.guards.new_empty({batch.batch, 2})};
    batch.loss = out.loss.data_ptr<float>();
    batch.violations = out.violations.data_ptr<std::int64_t>();
    if (wanted == Wanted::Gradient) {
      out.gradient = at::empty_like(in.probabilities);
      batch.gradient = out.gradient.data_ptr<float>();
    } else if (wanted == Wanted::States) {
      out.states = in.facts.new_zeros({batch.batch, batch.slots()}, at::kByte);
      batch.states = out.states.data_ptr<std::uint8_t>();
    }
    backend.cnf(batch);
    return out;
  }

  /// Lists the clauses whose state has `flag`.
  std::vector<Violation> list(const at::Tensor& probabilities, const Evidence& evidence,
                              kernels::ClauseState flag) const {
    const auto out = evaluate(probabilities, evidence, Wanted::States);
    const auto states = out.states.cpu();
    const auto guards = out.guards.cpu();
    kernels::CnfBatch batch{};
    batch.formula = tables.on(at::kCPU);
    batch.named = guards.size(1);
    batch.guards = guards.const_data_ptr<std::int64_t>();
    std::vector<Violation> found;
    const auto* state = states.const_data_ptr<std::uint8_t>();
    for (std::int64_t item = 0; item < states.numel(); ++item) {
      if ((state[item] & flag) == 0) continue;
      const kernels::Slot slot(batch, item);
      const auto clause = tables.original(slot.clause);
      found.push_back(
          {slot.sample, clause, cnf.describe(clause), (state[item] & kernels::kContradicted) != 0});
    }
    std::ranges::sort(found, {}, [](const auto& it) { return std::pair(it.sample, it.clause); });
    return found;
  }

  void warn_of_contradiction(const Outputs& out, const at::Tensor& probabilities,
                             const Evidence& evidence) const {
    if (has_warned || !out.loss.is_cpu()) return;
    RECORD_FUNCTION("boat::check_on_cpu", c10::ArrayRef<const c10::IValue>());
    if (!out.violations.select(1, 1).any().item<bool>()) return;
    has_warned = true;
    const auto first = list(probabilities, evidence, kernels::kContradicted).front();
    TORCH_WARN(kCnfLoss, ": the evidence of sample ", first.sample, " contradicts the clause '",
               first.description, "'. contradictions() lists all such; this warning comes once.");
  }

  Cnf cnf;
  bool published;
  ClauseTables tables;
  mutable std::atomic<bool> has_warned = false;
  std::int64_t number =
      0;  ///< By which the op finds it, since an op takes only tensors and numbers.

  /// Those that exist, by number.
  struct Registry {
    std::mutex mutex;
    std::map<std::int64_t, const Compiled*> formulas;
    std::int64_t count = 0;
  };

  static Registry& registry() {
    static auto* const all = new Registry;  // It must outlive any static CnfLoss.
    return *all;
  }
};

namespace {

using OptionalTensor = std::optional<at::Tensor>;

std::tuple<at::Tensor, at::Tensor> cnf_loss_op(const at::Tensor& probabilities,
                                               const OptionalTensor& facts,
                                               const OptionalTensor& guards, std::int64_t formula) {
  const auto* compiled = [&] {
    auto& registry = CnfLossImpl::Compiled::registry();
    const std::scoped_lock lock(registry.mutex);
    TORCH_CHECK_VALUE(registry.formulas.contains(formula), kCnfLoss,
                      ": there is no formula number ", formula);
    return registry.formulas.at(formula);
  }();
  const auto [loss, gradient] = compiled->with_gradient(
      probabilities, {facts.value_or(at::Tensor()), guards.value_or(at::Tensor())});
  return {loss, gradient.contiguous()};
}

std::tuple<at::Tensor, at::Tensor> cnf_loss_autograd(const at::Tensor& probabilities,
                                                     const OptionalTensor& facts,
                                                     const OptionalTensor& guards,
                                                     std::int64_t formula) {
  static const auto op = detail::find_op<decltype(cnf_loss_op)>("boat::cnf_loss");
  const auto [loss, gradient] = [&] {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    return op.call(probabilities, facts, guards, formula);
  }();
  return {WithGradient::apply(probabilities.flatten(1), loss, gradient), gradient};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def(
      "cnf_loss(Tensor probabilities, Tensor? facts, Tensor? guards, int formula) -> (Tensor, "
      "Tensor)");
}

TORCH_LIBRARY_IMPL(boat, CompositeExplicitAutograd, library) {
  library.impl("cnf_loss", cnf_loss_op);
}

TORCH_LIBRARY_IMPL(boat, Autograd, library) { library.impl("cnf_loss", cnf_loss_autograd); }

CnfLossImpl::CnfLossImpl(Cnf cnf, const CnfLossOptions& options)
    : options_(completed(cnf, options)),
      compiled_(std::make_shared<Compiled>(std::move(cnf), options.form)) {}

const Cnf& CnfLossImpl::cnf() const { return compiled_->cnf; }

at::Tensor CnfLossImpl::probabilities(const at::Tensor& logits) const {
  check_floating("logits", logits);
  const auto flat = widened(by_atom("logits", logits, cnf().atoms()));
  if (options_.choices == 1) return flat.sigmoid();
  return flat.unflatten(1, {cnf().atoms() / options_.choices, options_.choices})
      .softmax(2)
      .flatten(1);
}

at::Tensor CnfLossImpl::forward(const at::Tensor& logits, const Evidence& evidence,
                                double progress) const {
  return forward_with(probabilities(logits), logits, evidence, progress);
}

at::Tensor CnfLossImpl::forward_with(const at::Tensor& probabilities, const at::Tensor& logits,
                                     const Evidence& evidence, double progress) const {
  check_floating("logits", logits);
  TORCH_CHECK_VALUE(progress >= 0 && progress <= 1, kCnfLoss, ": progress must be in [0, 1], got ",
                    progress);
  const auto losses = per_sample(probabilities, evidence);
  if (losses.numel() == 0) return losses.sum();  // A batch may have no unlabelled samples.
  const double early = std::max(0.0, 1 - progress / CnfLossOptions::kEarlyPart);
  return losses.mean().add(widened(logits).square().mean(),
                           *options_.bound * (1 + options_.early_bound * early));
}

Decoded CnfLossImpl::decode_in_full(const at::Tensor& logits, const Evidence& evidence,
                                    const DecodeOptions& options) const {
  check_floating("logits", logits);
  TORCH_CHECK_VALUE(options.calls >= 0 && options.seconds >= 0, kCnfLoss,
                    ": calls and seconds must be at least 0");
  const auto on_cpu = [](const at::Tensor& part) { return part.defined() ? part.cpu() : part; };
  const auto scores = by_atom("logits", logits.detach(), cnf().atoms()).to(at::kCPU, at::kDouble);
  check_values("logits", scores, -HUGE_VAL, HUGE_VAL);
  const Evidence known{on_cpu(evidence.facts), on_cpu(evidence.guards)};
  const auto in = compiled_->inputs(at::zeros_like(scores, at::kFloat), known);
  Decoder decoder(scores, in.facts.narrow(1, 0, cnf().atoms()), options_.choices);
  decoder.mend(count_violations(decoder.values(), known) > 0, compiled_->batch_of(in), options);
  return {decoder.values().to(logits.device()), decoder.likeliest().to(logits.device())};
}

at::Tensor CnfLossImpl::per_sample(const at::Tensor& probabilities,
                                   const Evidence& evidence) const {
  check_floating("probabilities", probabilities);
  const auto type = at::promote_types(probabilities.scalar_type(), at::kFloat);
  if (at::GradMode::is_enabled() && probabilities.requires_grad()) {
    const auto [loss, gradient] = with_gradient(probabilities, evidence);
    return WithGradient::apply(probabilities.flatten(1), loss.to(type), gradient);
  }
  const auto out = compiled_->evaluate(probabilities, evidence);
  compiled_->warn_of_contradiction(out, probabilities, evidence);
  return out.loss.to(type);
}

std::pair<at::Tensor, at::Tensor> CnfLossImpl::with_gradient(const at::Tensor& probabilities,
                                                             const Evidence& evidence) const {
  return compiled_->with_gradient(probabilities, evidence);
}

std::int64_t CnfLossImpl::formula_number() const { return compiled_->number; }

at::Tensor CnfLossImpl::count_violations(const at::Tensor& probabilities,
                                         const Evidence& evidence) const {
  return compiled_->evaluate(probabilities, evidence).violations.select(1, 0).contiguous();
}

std::vector<Violation> CnfLossImpl::violations(const at::Tensor& probabilities,
                                               const Evidence& evidence) const {
  return compiled_->list(probabilities, evidence, kernels::kViolated);
}

std::vector<Violation> CnfLossImpl::contradictions(const Evidence& evidence) const {
  const auto& given = evidence.facts.defined() ? evidence.facts : evidence.guards;
  if (!given.defined()) return {};
  const auto any =
      given.new_zeros({given.dim() > 0 ? given.size(0) : 1, cnf().atoms()}, at::kFloat);
  return compiled_->list(any, evidence, kernels::kContradicted);
}

void CnfLossImpl::pretty_print(std::ostream& stream) const {
  stream << kCnfLoss << "(atoms=" << cnf().atoms() << ", clauses=" << cnf().clauses()
         << ", choices=" << options_.choices << ", bound=" << *options_.bound
         << (compiled_->published ? ", published)" : ")");
}

}  // namespace boat::modules
