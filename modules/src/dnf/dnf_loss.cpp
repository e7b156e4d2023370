#include <boat/modules/dnf_loss.h>

#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <algorithm>

#include <boat/detail/op.h>

#include "kernels/kernels.h"

namespace boat::modules {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr const char* kDnfLoss = "boat::modules::dnf_loss";
constexpr double kLogEpsilon = 1e-4;  // Added under the logarithm, to bound its gradient.

void check_options(const DnfLossOptions& options, double progress) {
  for (const auto& [name, value, highest] : {std::tuple{"progress", progress, 1},
                                             {"regularization", options.regularization, 1},
                                             {"regularize_until", options.regularize_until, 1},
                                             {"sharpness", options.sharpness, 1},
                                             {"sharpen_by", options.sharpen_by, 1},
                                             {"ranking", options.ranking, 100}}) {
    TORCH_CHECK_VALUE(value >= 0 && value <= highest, kDnfLoss, ": ", name, " must be in [0, ",
                      highest, "], got ", value);
  }
}

void check_targets(const at::Tensor& outputs, const at::Tensor& targets) {
  TORCH_CHECK_VALUE(outputs.dim() == 2 && targets.sizes() == outputs.sizes(), kDnfLoss,
                    ": targets must be [batch, outputs], here ", outputs.sizes(), ", got ",
                    targets.sizes());
  TORCH_CHECK_VALUE(targets.device() == outputs.device(), kDnfLoss, ": targets must be on ",
                    outputs.device(), ", got ", targets.device());
}

/// Returns the sum of kernels::DnfErrors, and its gradients. `lengths` is empty without the
/// regularizer.
/// @param progress_on_device A double that replaces `progress`, or null.
std::tuple<at::Tensor, at::Tensor> sum_errors(const at::Tensor& outputs, const at::Tensor& targets,
                                              const at::Tensor& lengths,
                                              const at::Tensor& selection,
                                              const DnfLossOptions& options, double progress,
                                              const double* progress_on_device = nullptr) {
  using detail::as_floats;
  const c10::DeviceGuard guard(outputs.device());
  const std::array in{as_floats(outputs), as_floats(targets), as_floats(lengths),
                      as_floats(selection)};
  const auto terms = in[0].new_empty({outputs.numel() + lengths.numel()});
  const auto gradients = in[0].new_empty({outputs.numel() + 2 * lengths.numel()});
  detail::kernels_for(kernels::backends(), outputs)
      .dnf_errors({.outputs = in[0].const_data_ptr<float>(),
                   .targets = in[1].const_data_ptr<float>(),
                   .lengths = in[2].const_data_ptr<float>(),
                   .selection = in[3].const_data_ptr<float>(),
                   .output_count = outputs.numel(),
                   .rule_count = lengths.numel(),
                   .per_sample = 1 / static_cast<float>(outputs.size(0)),
                   .schedule = {options.regularization, options.regularize_until, options.sharpness,
                                options.sharpen_by},
                   .progress = progress,
                   .progress_on_device = progress_on_device,
                   .terms = terms.data_ptr<float>(),
                   .gradients = gradients.data_ptr<float>()});
  return {terms.sum(), gradients};
}

/// Returns the gradients of the outputs, the lengths and the selection. The last two may be
/// undefined.
std::array<at::Tensor, 3> split_gradients(const at::Tensor& gradients, const at::Tensor& outputs,
                                          const c10::SymInt& rules) {
  const auto batch = outputs.sym_size(0);
  const auto classes = outputs.sym_size(1);
  const auto part = [&](const c10::SymInt& rows, const c10::SymInt& columns,
                        const c10::SymInt& start) {
    return columns == 0 ? at::Tensor()
                        : gradients.as_strided_symint({rows, columns}, {columns, 1}, start);
  };
  return {part(batch, classes, 0), part(classes, rules, batch * classes),
          part(classes, rules, (batch + rules) * classes)};
}

using SumAndGradients = std::tuple<at::Tensor, at::Tensor>;

/// Gives autograd the gradients that `compute` works out along with the sum.
struct Errors : torch::autograd::Function<Errors> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& outputs,
                            const at::Tensor& lengths, const at::Tensor& /*selection*/,
                            const std::function<SumAndGradients()>& compute) {
    const auto [sum, gradients] = compute();
    context->save_for_backward({gradients, outputs});
    context->saved_data["rules"] = lengths.sym_size(-1);
    return sum.to(outputs.scalar_type());
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const auto saved = context->get_saved_variables();
    const auto [outputs, lengths, selection] =
        split_gradients(saved[0] * gradients[0], saved[1], context->saved_data["rules"].toSymInt());
    return {outputs, lengths, selection, {}};
  }
};

/// The op's `progress` is a tensor, so that it can change without torch.compile starting again,
/// and between the replays of a CUDA graph. Only the kernel reads one that is on a GPU.
/// @param terms The members of DnfLossOptions, in order.
SumAndGradients dnf_errors_op(const at::Tensor& outputs, const at::Tensor& targets,
                              const at::Tensor& lengths, const at::Tensor& selection,
                              const at::Tensor& progress, at::ArrayRef<double> terms) {
  const DnfLossOptions options{terms.at(0), terms.at(1), terms.at(2), terms.at(3), terms.at(4)};
  TORCH_CHECK_VALUE(progress.numel() == 1 && progress.device() == outputs.device(), kDnfLoss,
                    ": progress must be one number, on ", outputs.device());
  const auto done = progress.to(at::kDouble);
  check_options(options, done.is_cpu() ? *done.const_data_ptr<double>() : 0);
  check_targets(outputs, targets);
  for (const auto& each : {lengths, selection})
    detail::check_tensor(kDnfLoss, "weights", each, {outputs.size(1), selection.size(-1)},
                         outputs.device());
  const auto [sum, gradients] = sum_errors(outputs, targets, lengths, selection, options,
                                           /*progress=*/0, done.const_data_ptr<double>());
  return {sum.to(outputs.scalar_type()), gradients};
}

SumAndGradients dnf_errors_autograd(const at::Tensor& outputs, const at::Tensor& targets,
                                    const at::Tensor& lengths, const at::Tensor& selection,
                                    const at::Tensor& progress, at::ArrayRef<double> terms) {
  static const auto op = detail::find_op<decltype(dnf_errors_op)>("boat::dnf_errors");
  SumAndGradients result;
  const auto sum = Errors::apply(outputs, lengths, selection, std::function([&] {
                                   const at::AutoDispatchBelowADInplaceOrView below_autograd;
                                   return result = op.call(outputs, targets, lengths, selection,
                                                           progress, terms);
                                 }));
  return {sum, std::get<1>(result)};
}

/// Returns `loss` plus the mean cross-entropy of the classes' shares of `scores`, times `weight`.
at::Tensor add_ranking_loss(const at::Tensor& loss, const at::Tensor& scores,
                            const at::Tensor& targets, double weight) {
  return loss.sub(((scores + kLogEpsilon).log().log_softmax(1) * targets).sum(),
                  c10::SymFloat(weight) / c10::SymFloat(scores.sym_size(0)));
}

}  // namespace

at::Tensor dnf_loss(const DnfImpl& dnf, const DnfWeights& weights, const at::Tensor& concepts,
                    const at::Tensor& targets, double progress, const DnfLossOptions& options,
                    const at::Tensor& soft_concepts) {
  check_options(options, progress);
  const auto outputs = dnf.forward_with(concepts, weights);
  check_targets(outputs, targets);
  const auto wanted = targets.type_as(outputs);
  const auto lengths =
      progress < options.regularize_until ? weights.literals.sum(0) : outputs.new_empty({0});
  auto loss = Errors::apply(outputs, lengths, weights.selection, std::function([&] {
                              return sum_errors(outputs, wanted, lengths, weights.selection,
                                                options, progress);
                            }));
  if (options.ranking == 0 || outputs.size(1) == 1) return loss;
  const auto scores = soft_concepts.defined() ? dnf.forward_with(soft_concepts, weights) : outputs;
  return add_ranking_loss(loss, scores, wanted, options.ranking);
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def(
      "dnf_errors(Tensor outputs, Tensor targets, Tensor lengths, Tensor selection, Tensor "
      "progress, float[] terms) -> (Tensor, Tensor)");
  library.def(
      "add_ranking_loss(Tensor loss, Tensor scores, Tensor targets, float weight) -> Tensor",
      add_ranking_loss);
}

TORCH_LIBRARY_IMPL(boat, CompositeExplicitAutograd, library) {
  library.impl("dnf_errors", dnf_errors_op);
}

TORCH_LIBRARY_IMPL(boat, Autograd, library) { library.impl("dnf_errors", dnf_errors_autograd); }

}  // namespace boat::modules
