#include <boat/optimizer.h>

#include "bind.h"

namespace boat::python {
namespace {

/// Reads a Python parameter group. Options that it lacks keep their defaults.
OptimizerOptions options_of(const py::dict& group) {
  OptimizerOptions options{.require_bits = false};
  const auto read = [&]<typename T>(const char* key, T&& value) {
    if (!group.contains(key)) return;
    try {
      value = group[key].cast<std::remove_reference_t<T>>();
    } catch (const py::cast_error&) {
      throw py::type_error(
          c10::str("the option '", key, "' cannot be ", py::repr(group[key]).cast<std::string>()));
    }
  };
  read("lr", options.learning_rate);
  read("weight_decay", options.weight_decay);
  read("temperature_lr", options.temperature_learning_rate);
  read("latent_lr", options.latent_learning_rate);
  read("rate", options.bop.rate);
  read("threshold", options.bop.threshold);
  read("bias_correction", options.bop.bias_correction);
  read("flip_ratio", options.bop.flip_ratio);
  read("eps", options.adam.epsilon);
  std::array betas{options.adam.beta1, options.adam.beta2};
  read("betas", betas);
  options.adam = {betas[0], betas[1], options.adam.epsilon};
  return options;
}

auto make(const Mirror& model, const std::vector<std::vector<at::Tensor>>& tensors,
          const std::vector<py::dict>& options) {
  std::vector<ParameterGroup> groups;
  groups.reserve(tensors.size());
  for (const auto& members : tensors)
    groups.push_back({members, options_of(options.at(groups.size()))});
  return std::make_unique<Optimizer>(*model.root, options_of({}), groups);  // Its group 0 is empty.
}

void step(Optimizer& optimizer, const std::vector<py::dict>& options) {
  for (std::size_t group = 0; group < options.size(); ++group)
    optimizer.options(group + 1) = options_of(options[group]);
  const py::gil_scoped_release unlocked;
  optimizer.step();
}

}  // namespace

void bind_optimizer(py::module_& module) {
  py::class_<Optimizer>(module, "Optimizer")
      .def(py::init(&make))
      .def("step", torch::wrap_pybind_function(step))
      .def("synchronize", &Optimizer::synchronize)
      .def("forget", &Optimizer::forget)
      .def("freeze", &Optimizer::freeze)
      .def("statistics",
           [](const Optimizer& self) {
             const auto it = self.statistics();
             return py::make_tuple(it.steps, it.bits, it.flips, it.flip_ratio, it.total_flips,
                                   it.non_finite, it.mean_temperature, it.thresholds);
           })
      .def("state_dict", &Optimizer::state_dict)
      .def("load_state_dict", &Optimizer::load_state_dict);
}

}  // namespace boat::python
