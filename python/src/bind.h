#pragma once

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include <boat/binary_parameter.h>
#include <boat/modules/interrupt.h>

/// The extension `boat._native`. _native.pyi has its types.
namespace boat::python {

namespace py = pybind11;
using namespace py::literals;
using OptionalTensor = std::optional<at::Tensor>;

/// While it exists, other Python threads run, and Ctrl-C stops the work of this one.
struct LongCall {
  modules::Interruptible by_signals{[] {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }};
  py::gil_scoped_release unlocked{};
};

/// A tree of modules that shares a Python model's tensors, for the C++ calls that take a model.
struct Mirror {
  /// Returns the module at a dotted path, and makes any that are missing.
  torch::nn::Module& at(const std::string& path);
  /// Puts a module at a dotted path.
  torch::nn::Module& add(const std::string& path, const std::shared_ptr<torch::nn::Module>& module);

  std::shared_ptr<torch::nn::Module> root = std::make_shared<torch::nn::Module>();
  /// All but the root. A module finds a child only by copying the list of all.
  std::unordered_map<std::string, torch::nn::Module*> by_path;
};

void bind_model(py::module_& module);
void bind_binarize(py::module_& module);
void bind_optimizer(py::module_& module);
void bind_packed(py::module_& module);
void bind_rules(py::module_& module);
void bind_cnf(py::module_& module);
void bind_zoo(py::module_& module);
void bind_tables(py::module_& module);

}  // namespace boat::python
