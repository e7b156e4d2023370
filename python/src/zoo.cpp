// The zoo's models. Their networks are built in C++, and described to Python layer by layer.

#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/dropout.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/pooling.h>

#include <boat/layers.h>
#include <boat/modules/rule_text.h>
#include <boat/sign.h>
#include <boat/state_dict.h>
#include <boat/zoo/models/layers.h>
#include <boat/zoo/train/description.h>
#include <boat/zoo/train/model_folder.h>
#include <boat/zoo/train/ready_models.h>
#include "bind.h"

namespace boat::python {
namespace {

namespace nn = torch::nn;
using zoo::Json;
using zoo::TrainedModel;

/// The name of a class of `torch.nn` or of `boat`, and its constructor's arguments.
using Constructor = std::pair<std::string, py::tuple>;

Constructor constructor(const char* name, const auto&... arguments) {
  return {name, py::make_tuple(arguments...)};
}

/// Says how Python makes a layer like this one, if it has such a class.
std::optional<Constructor> constructor_of(const nn::AnyModule& layer) {
  const auto module = layer.ptr();
  if (const auto* conv = module->as<nn::Conv2d>()) {
    const auto& it = conv->options;
    return constructor("Conv2d", it.in_channels(), it.out_channels(), *it.kernel_size(),
                       *it.stride(), *std::get<torch::ExpandingArray<2>>(it.padding()),
                       *it.dilation(), it.groups(), it.bias());
  }
  if (const auto* conv = module->as<BinaryConvImpl<2>>()) {
    const auto& it = conv->options();
    const auto shape = conv->kernel->weight.sizes();
    return constructor("BinaryConv2d", shape[1] * it.groups, shape[0], shape.slice(2).vec(),
                       *it.stride, *it.padding, it.affine);
  }
  if (const auto* it = module->as<nn::Linear>()) {
    return constructor("Linear", it->options.in_features(), it->options.out_features(),
                       it->options.bias());
  }
  if (const auto* it = module->as<nn::BatchNorm1d>())
    return constructor("BatchNorm1d", it->options.num_features());
  if (const auto* it = module->as<nn::BatchNorm2d>())
    return constructor("BatchNorm2d", it->options.num_features());
  if (const auto* it = module->as<zoo::MaxPool>())
    return constructor("MaxPool2d", 2, 2, 0, 1, false, it->keep_edges);
  if (const auto* it = module->as<nn::Flatten>()) {
    return constructor("Flatten", it->options.start_dim(), it->options.end_dim());
  }
  if (const auto* it = module->as<nn::Unflatten>()) {
    return constructor("Unflatten", it->options.dim(), it->options.sizes());
  }
  if (const auto* it = module->as<nn::AdaptiveAvgPool2d>()) {
    return constructor("AdaptiveAvgPool2d", *it->options.output_size());
  }
  if (const auto* it = module->as<nn::Dropout>()) return constructor("Dropout", it->options.p());
  if (const auto* it = module->as<nn::Softmax>()) return constructor("Softmax", it->options.dim());
  if (module->as<nn::ReLU>() != nullptr) return constructor("ReLU");
  if (module->as<Sign>() != nullptr) return constructor("Sign");
  if (module->as<zoo::Encoder>() != nullptr) return constructor("Encoder");
  if (module->as<zoo::Residual>() != nullptr) return constructor("Residual");
  return std::nullopt;
}

/// Returns the layers in an encoder or a residual block.
std::vector<nn::AnyModule> layers_in(const nn::AnyModule& layer) {
  const auto* encoder = layer.ptr()->as<zoo::Encoder>();
  const auto& layers = encoder != nullptr ? encoder->layers : layer.get<zoo::Residual>()->branch;
  return {layers->begin(), layers->end()};
}

std::map<std::string, at::Tensor> by_name(
    const torch::OrderedDict<std::string, at::Tensor>& tensors) {
  std::map<std::string, at::Tensor> found;
  for (const auto& item : tensors) found[item.key()] = item.value();
  return found;
}

/// Returns the model's networks of layers, under the names that begin their tensors' names.
std::map<std::string, nn::AnyModule> networks_of(const TrainedModel& model) {
  std::map<std::string, nn::AnyModule> networks{{"encoder", model.encoder()}};
  if (model.baseline) {
    networks["relevance"] = model.baseline->relevance;
    networks["head"] = nn::AnyModule(zoo::Encoder(model.baseline->head));
  }
  std::erase_if(networks, [](const auto& item) { return item.second.is_empty(); });
  return networks;
}

}  // namespace

void bind_zoo(py::module_& module) {
  py::class_<nn::AnyModule>(module, "ZooLayer", py::module_local())
      .def("constructor", constructor_of)
      .def("layers", layers_in)
      .def("name", [](const nn::AnyModule& self) { return self.ptr()->name(); })
      .def("parameters",
           [](const nn::AnyModule& self) { return by_name(self.ptr()->named_parameters()); })
      .def("buffers",
           [](const nn::AnyModule& self) { return by_name(self.ptr()->named_buffers()); })
      .def("forward", [](nn::AnyModule& self, at::Tensor input, bool is_training) {
        self.ptr()->train(is_training);
        return self.forward(std::move(input));
      });

  py::class_<TrainedModel>(module, "ZooModel")
      .def(py::init([](const std::string& description) {
        return zoo::build_model(zoo::parse_architecture(Json::parse(description)),
                                zoo::output_names({}));
      }))
      .def_static("load", zoo::load_model)
      .def_readonly("rules", &TrainedModel::rules)
      .def("description",
           [](const TrainedModel& self) { return zoo::to_text(zoo::describe(self.architecture)); })
      .def("training", [](const TrainedModel& self) { return zoo::to_text(self.training); })
      .def("metrics", [](const TrainedModel& self) { return zoo::to_text(self.metrics); })
      .def("networks", networks_of)
      .def("state_dict", [](const TrainedModel& self) { return state_dict(self.module()); })
      .def("save",
           [](TrainedModel& self, const std::filesystem::path& folder, const StateDict& state,
              const modules::RuleSet& rules, const std::string& training) {
             load_state_dict(self.module(), state);
             self.rules = rules;
             self.training = Json::parse(training);
             zoo::save_model(folder, self);
           });

  py::class_<zoo::ReadyModel>(module, "ReadyModel")
      .def_readonly("name", &zoo::ReadyModel::name)
      .def_readonly("folder", &zoo::ReadyModel::folder)
      .def_readonly("command", &zoo::ReadyModel::command)
      .def_readonly("test_accuracy", &zoo::ReadyModel::test_accuracy)
      .def_readonly("credit", &zoo::ReadyModel::credit);
  module.def("ready_models", zoo::ready_models);
  module.def("rule_text", [](const modules::RuleSet& rules, std::size_t index) {
    return to_text(rules, rules.rules().at(index));
  });
  module.def("with_policy_of", [](const modules::RuleSet& rules, const modules::RuleSet& other) {
    return rules.with_policy(other.policy());
  });
}

}  // namespace boat::python
