// Packed weights, and the chains of steps that run on them.

#include <boat/detail/packed_layer.h>
#include "bind.h"

namespace boat::python {
namespace {

using detail::Chain;
using detail::Layer;
using detail::PackedLayer;
using detail::PackedWeights;
using detail::Shape;
namespace steps = detail::steps;

/// Wrapped, so that pybind11 takes it for one type and not for a union.
struct Step {
  detail::ChainStep value;
};

at::Tensor or_undefined(const OptionalTensor& tensor) { return tensor.value_or(at::Tensor()); }

void bind_steps(py::module_& module) {
  py::class_<Step>(module, "Step")
      .def_static("identity", [] { return Step{steps::Identity{}}; })
      .def_static("sign", [] { return Step{steps::Sign{}}; })
      .def_static("flatten", [] { return Step{steps::Flatten{}}; })
      .def_static("clamp", [](double low, double high) { return Step{steps::Clamp{low, high}}; })
      .def_static("batch_norm",
                  [](const at::Tensor& mean, const at::Tensor& variance,
                     const OptionalTensor& weight, const OptionalTensor& bias, double epsilon) {
                    return Step{steps::BatchNorm{mean, variance, or_undefined(weight),
                                                 or_undefined(bias), epsilon}};
                  })
      .def_static("max_pool",
                  [](const Shape& size, const Shape& sliding, bool ceil_mode) {
                    auto window = detail::make_window(size, sliding, PaddingMode::Constant, 0);
                    window.ceil_mode = ceil_mode;
                    return Step{steps::MaxPool{window}};
                  })
      .def_static("float_conv", [](const at::Tensor& weight, const OptionalTensor& bias,
                                   const Shape& sliding, std::int64_t groups) {
        const auto window =
            detail::make_window(weight.sizes().slice(2), sliding, PaddingMode::Constant, 0);
        return Step{steps::FloatConv{weight, {window, groups, {}, or_undefined(bias)}}};
      });
}

}  // namespace

void bind_packed(py::module_& module) {
  const auto unlocked = py::call_guard<py::gil_scoped_release>();
  bind_steps(module);

  py::class_<PackedWeights>(module, "PackedWeights")
      .def(py::init([](const at::Tensor& words, const Shape& shape, std::int64_t groups,
                       int coding) {
        return detail::PackedKernel({words, shape, groups, static_cast<Coding>(coding)}).weights;
      }))
      .def_static("of",
                  [](const at::Tensor& weight, int method, int coding, std::int64_t groups) {
                    return PackedWeights::of(weight, static_cast<Method>(method),
                                             static_cast<Coding>(coding), groups);
                  })
      .def_readonly("words", &PackedWeights::words)
      .def("unpack", [](const PackedWeights& self) {
        return self.unpack(0, self.shape.front(), at::kFloat);
      });

  py::class_<PackedLayer>(module, "PackedLayer")
      .def(py::init([](const PackedWeights& weights, const OptionalTensor& gain,
                       const OptionalTensor& bias, const Shape& sliding, int mode, double value,
                       std::int64_t planes) {
        const auto window = detail::make_window(at::IntArrayRef(weights.shape).slice(2), sliding,
                                                static_cast<PaddingMode>(mode), value);
        return std::make_unique<PackedLayer>(
            weights, Layer{window, weights.groups, or_undefined(gain), or_undefined(bias),
                           /*is_training=*/false, planes});
      }))
      .def("forward", &PackedLayer::forward, unlocked)
      .def("step",
           [](const PackedLayer& self) {
             const auto step = self.step();
             return step ? std::optional(Step{*step}) : std::nullopt;
           })
      .def("describe", &PackedLayer::describe, unlocked)
      .def("chain", &PackedLayer::chain, py::return_value_policy::reference_internal);

  py::class_<detail::OnnxNode>(module, "OnnxNode")
      .def_readonly("type", &detail::OnnxNode::type)
      .def_readonly("integers", &detail::OnnxNode::integers)
      .def_readonly("padding_value", &detail::OnnxNode::padding_value)
      .def_readonly("weights", &detail::OnnxNode::weights)
      .def_readonly("table", &detail::OnnxNode::table);

  py::class_<Chain>(module, "Chain")
      .def(py::init([](const std::vector<Step>& wrapped) {
        std::vector<detail::ChainStep> all(wrapped.size());
        std::ranges::transform(wrapped, all.begin(), &Step::value);
        return std::make_unique<Chain>(std::move(all));
      }))
      .def_property_readonly("length", &Chain::length)
      .def_property_readonly("takes_addend", &Chain::takes_addend)
      .def(
          "forward",
          [](const Chain& self, const at::Tensor& input, const OptionalTensor& addend,
             bool channels_last) {
            return self.forward(input, or_undefined(addend), channels_last);
          },
          unlocked)
      .def("describe", &Chain::describe, unlocked)
      .def(
          "shapes", [](const Chain& self, const Shape& input) { return self.shapes(input); },
          unlocked)
      .def("onnx_nodes", &Chain::onnx_nodes, unlocked);
}

}  // namespace boat::python
