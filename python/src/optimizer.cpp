#include <boat/optimizer.h>

#include <pybind11/functional.h>

#include <boat/diagnosis.h>
#include <boat/packed.h>
#include "bind.h"

namespace boat::python {
namespace {

template <typename T>
void assign(T& option, const py::handle& value) {
  option = value.cast<T>();
}

template <typename T>
void assign(Option<T>& option, const py::handle& value) {
  if (!value.is_none()) option = value.cast<T>();
}

/// Reads a Python parameter group. Options that it lacks keep their defaults.
OptimizerOptions options_of(const py::dict& group) {
  OptimizerOptions options{.require_bits = false};
  const auto read = [&](const char* key, auto& option) {
    if (!group.contains(key)) return;
    try {
      assign(option, group[key]);
    } catch (const py::cast_error&) {
      throw py::type_error(
          c10::str("the option '", key, "' cannot be ", py::repr(group[key]).cast<std::string>()));
    }
  };
  read("inertia", options.inertia);
  read("peak_lr", options.peak_learning_rate);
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

void set_options(Optimizer& optimizer, const std::vector<py::dict>& options) {
  for (std::size_t group = 0; group < options.size(); ++group)
    optimizer.options(group + 1) = options_of(options[group]);
}

/// A flip rule whose two calls are Python's.
class PythonRule final : public FlipRule {
 public:
  using MakeState = std::function<StateDict(const at::Tensor&)>;
  /// Takes the members of a FlipStep in turn, and returns the flips and the state.
  using Step = std::function<std::pair<at::Tensor, StateDict>(
      const at::Tensor&, const at::Tensor&, const StateDict&, std::int64_t, double, double)>;

  PythonRule(MakeState its_make_state, Step its_step)
      : make_state_(std::move(its_make_state)), step_(std::move(its_step)) {}

  [[nodiscard]] StateDict make_state(const at::Tensor& bits) const override {
    return make_state_(bits);
  }

  at::Tensor step(FlipStep& it) override {
    at::Tensor flips;
    std::tie(flips, it.state) =
        step_(it.signs(), it.gradient(), it.state, it.number, it.pace, it.inertia);
    return flips;
  }

 private:
  MakeState make_state_;
  Step step_;
};

void set_flip_rule(Optimizer& optimizer, std::size_t group, const PythonRule::MakeState& make_state,
                   const PythonRule::Step& step) {
  optimizer.set_flip_rule(step ? std::make_shared<PythonRule>(make_state, step) : nullptr,
                          group + 1);
}

void set_sharding(
    Optimizer& optimizer,
    const std::vector<std::tuple<at::Tensor, std::vector<std::int64_t>, std::int64_t>>& shards,
    const decltype(Sharding::sum)& sum) {
  Sharding sharding{.shards = {}, .sum = sum};
  for (const auto& [part, shape, first] : shards)
    sharding.shards.emplace_back(part, Shard{shape, first});
  optimizer.set_sharding(sharding);
}

void bind_masks(py::module_& module) {
  module.def("pack_mask", [](const at::Tensor& mask) {
    const auto packed = pack_bits(mask).cpu();
    return py::bytes(static_cast<const char*>(packed.const_data_ptr()), packed.nbytes());
  });
  module.def("unpack_mask", [](std::string bytes, const std::vector<std::int64_t>& shape) {
    return unpack_bits(at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte), shape);
  });
}

}  // namespace

void bind_optimizer(py::module_& module) {
  bind_masks(module);
  module.def("linear_schedule", linear_schedule)
      .def("cosine_schedule", cosine_schedule)
      .def("exponential_schedule", exponential_schedule)
      .def("staircase_schedule", staircase_schedule);
  module.def("diagnose_flips", [](const py::object& earlier, const py::object& now) {
    const auto counts = [](const py::object& it) {
      return Statistics{.steps = it.attr("steps").cast<std::int64_t>(),
                        .bits = it.attr("bits").cast<std::int64_t>(),
                        .total_flips = it.attr("total_flips").cast<std::int64_t>()};
    };
    return diagnose_flips(counts(earlier), counts(now));
  });
  py::class_<Optimizer>(module, "Optimizer")
      .def(py::init(&make))
      .def("set_options", set_options)
      .def("set_flip_rule", set_flip_rule)
      .def("set_sharding", set_sharding)
      .def("set_schedules",
           [](Optimizer& self, const Schedule& learning_rate, const Schedule& rate,
              const Schedule& threshold) { self.set_schedules({learning_rate, rate, threshold}); })
      .def("step", torch::wrap_pybind_function([](Optimizer& self) {
             const py::gil_scoped_release unlocked;
             self.step();
           }))
      .def("synchronize", &Optimizer::synchronize)
      .def("check_no_graph", &Optimizer::check_no_graph)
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
