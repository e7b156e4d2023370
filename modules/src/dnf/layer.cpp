#include "layer.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <tuple>

#include <boat/detail/op.h>

namespace boat::modules {
namespace {

using detail::find_op;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
using In = const at::Tensor&;
using Pair = std::tuple<at::Tensor, at::Tensor>;

struct Layer : torch::autograd::Function<Layer> {
  static at::Tensor forward(AutogradContext* context, In concepts, In literals, In selection) {
    static const auto conjunction = find_op<at::Tensor(In, In)>("boat::conjunction");
    static const auto silence = find_op<at::Tensor(In, In)>("boat::silence");
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    const auto firing = conjunction.call(concepts, literals.flatten(1))
                            .view({concepts.size(0), selection.size(0), selection.size(1)});
    const auto silent = silence.call(firing, selection);
    context->save_for_backward({concepts, literals, selection, firing, silent});
    return (1 - silent).to(selection.scalar_type());
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    static const auto conjunction =
        find_op<Pair(In, In, In, In, bool)>("boat::conjunction_backward");
    static const auto silence = find_op<Pair(In, In, In, In)>("boat::silence_backward");
    const auto saved = context->get_saved_variables();
    const auto& [concepts, literals, selection, firing, silent] =
        std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
    const bool of_concepts = context->needs_input_grad(0);
    const auto [for_firing, for_selection] = silence.call(-gradients[0], silent, firing, selection);
    const auto [for_concepts, for_literals] = conjunction.call(
        for_firing.flatten(1), firing.flatten(1), concepts, literals.flatten(1), of_concepts);
    return {of_concepts ? for_concepts : at::Tensor(), for_literals.view(literals.sizes()),
            for_selection};
  }
};

}  // namespace

at::Tensor apply_layer(const at::Tensor& concepts, const at::Tensor& literals,
                       const at::Tensor& selection) {
  return Layer::apply(concepts, literals, selection);
}

}  // namespace boat::modules
