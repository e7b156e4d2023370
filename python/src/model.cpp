// Binary parameters, and whole models in files.

#include <torch/csrc/jit/serialization/import.h>
#include <torch/serialize/output-archive.h>

#include <sstream>

#include <boat/detail/files.h>
#include <boat/detail/packed_weights.h>
#include <boat/packed.h>
#include <boat/state_dict.h>
#include "bind.h"

namespace boat::python {
namespace {

using Bits = BinaryParameterImpl;
using Path = std::filesystem::path;

using OptionalBudget = std::optional<std::pair<std::int64_t, std::int64_t>>;

std::optional<Budget> budget_of(const OptionalBudget& given) {
  if (!given) return std::nullopt;
  return Budget{given->first, given->second};
}

/// Returns all before the last dot, and all after it.
std::pair<std::string, std::string> split(const std::string& path) {
  const auto dot = path.rfind('.');
  return {dot == std::string::npos ? "" : path.substr(0, dot), path.substr(dot + 1)};
}

/// The tensors of a binary parameter or a packed kernel have come with it.
void add_tensor(Mirror& mirror, const std::string& path, const at::Tensor& tensor,
                bool is_parameter) {
  auto& owner = mirror.at(split(path).first);
  const auto name = split(path).second;
  if (owner.as<Bits>() != nullptr && owner.named_parameters().contains(name)) return;
  if (owner.as<detail::PackedKernel>() != nullptr) return;
  is_parameter ? owner.register_parameter(name, tensor, tensor.requires_grad())
               : owner.register_buffer(name, tensor);
}

void save_archive(const Mirror& mirror, const Path& file) {
  torch::serialize::OutputArchive archive;
  mirror.root->save(archive);
  std::ostringstream bytes;
  archive.save_to(bytes);
  detail::write_file(file, bytes.view());
}

void load_archive(const Mirror& mirror, const Path& file) {
  std::istringstream bytes(detail::read_file(file));
  StateDict state;
  try {
    for (const auto& [name, value] : torch::jit::load(bytes, at::kCPU).named_attributes()) {
      if (value.isTensor() && value.toTensor().defined()) state.emplace(name, value.toTensor());
    }
  } catch (const std::exception&) {
    C10_THROW_ERROR(ValueError, file.string() +
                                    ": it is damaged, or was written neither by boat.save_archive "
                                    "nor by torch::save in C++");
  }
  load_state_dict(*mirror.root, state);
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): one level for each part of the path.
torch::nn::Module& Mirror::at(const std::string& path) {
  if (path.empty()) return *root;
  const auto found = by_path.find(path);
  return found != by_path.end() ? *found->second : add(path, std::make_shared<torch::nn::Module>());
}

torch::nn::Module& Mirror::add(const std::string& path,
                               const std::shared_ptr<torch::nn::Module>& module) {
  if (path.empty()) return *(root = module);
  const auto [parent, name] = split(path);
  at(parent).register_module(name, module);
  return *(by_path[path] = module.get());
}
// NOLINTEND(misc-no-recursion)

void bind_model(py::module_& module) {
  py::class_<Bits, std::shared_ptr<Bits>>(module, "Bits")
      .def(py::init([](const at::Tensor& bits, std::optional<double> temperature, int coding,
                       const OptionalBudget& budget) {
        if (const auto given = budget_of(budget)) {
          return std::make_shared<Bits>(bits, *given, temperature, static_cast<Coding>(coding));
        }
        return std::make_shared<Bits>(bits, temperature, static_cast<Coding>(coding));
      }))
      .def_static("sharing",
                  [](const at::Tensor& weight, const OptionalTensor& temperature, int method,
                     int coding, const OptionalBudget& budget) {
                    return std::make_shared<Bits>(weight, temperature.value_or(at::Tensor()),
                                                  static_cast<Method>(method),
                                                  static_cast<Coding>(coding), budget_of(budget));
                  })
      .def_readonly("weight", &Bits::weight)
      .def_readonly("temperature", &Bits::temperature)
      .def_readwrite("inertia", &Bits::inertia)
      .def("is_averaged", &Bits::is_averaged)
      .def("set_firmness", &Bits::set_firmness)
      .def("set_bits",
           [](Bits& self, const at::Tensor& values, const OptionalTensor& mask) {
             mask ? self.set_bits(values, *mask) : self.set_bits(values);
           })
      .def("set_method",
           [](Bits& self, int method) { set_method(self, static_cast<Method>(method)); })
      .def("check_state", [](const Bits& self, const std::string& context, const at::Tensor& weight,
                             const OptionalTensor& temperature) {
        self.check_state(context, weight, temperature.value_or(at::Tensor()));
      });

  module.def("write_file",
             [](const Path& file, std::string_view bytes) { detail::write_file(file, bytes); });

  py::class_<Mirror>(module, "Mirror")
      .def(py::init())
      .def("add_module", [](Mirror& self, const std::string& path) { self.at(path); })
      .def("add_bits", [](Mirror& self, const std::string& path,
                          const std::shared_ptr<Bits>& bits) { self.add(path, bits); })
      .def("add_packed",
           [](Mirror& self, const std::string& path, const detail::PackedWeights& weights) {
             self.add(path, std::make_shared<detail::PackedKernel>(weights));
           })
      .def("add_tensor", add_tensor)
      .def("save_archive", save_archive)
      .def("load_archive", load_archive)
      .def("save_packed",
           [](const Mirror& self, const Path& file) { save_packed(*self.root, file); })
      .def("load_packed",
           [](const Mirror& self, const Path& file) { load_packed(*self.root, file); });
}

}  // namespace boat::python
