// The DNF layer and rule sets.

#include <ATen/ATen.h>
#include <pybind11/operators.h>

#include <boat/detail/files.h>

#include <boat/modules/diagnosis.h>
#include <boat/modules/enforce.h>
#include <boat/modules/refine.h>
#include <boat/modules/revival.h>
#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include <boat/optimizer.h>
#include "bind.h"

namespace boat::python {
namespace {

using modules::BitMatrix;
using modules::Cnf;
using modules::Counterexample;
using modules::DnfImpl;
using modules::DnfOptions;
using modules::RuleSet;
using SharedBits = std::shared_ptr<BinaryParameterImpl>;
using Path = std::filesystem::path;

std::vector<std::int64_t> labels_of(const at::Tensor& labels) {
  TORCH_CHECK_VALUE(labels.dim() == 1 && !labels.is_floating_point(),
                    "labels must be integers, [rows], got ", labels.toString(), " of shape ",
                    labels.sizes());
  const auto dense = labels.to(at::kCPU, at::kLong).contiguous();
  const auto* first = dense.const_data_ptr<std::int64_t>();
  return {first, first + dense.numel()};
}

RuleSet refine(const RuleSet& start, const at::Tensor& inputs, const at::Tensor& labels,
               std::optional<std::int64_t> max_conditions, double cost, std::uint32_t seed) {
  const LongCall long_call;
  return refine(start, BitMatrix(inputs), labels_of(labels),
                {.cost = cost, .max_conditions = max_conditions, .seed = seed});
}

/// Copies the formula, which another thread could change meanwhile.
std::optional<modules::Counterexample> check(const RuleSet& rules, const Cnf& formula,
                                             const std::optional<Cnf>& given, double seconds) {
  const auto copy = formula;  // NOLINT(performance-unnecessary-copy-initialization)
  const LongCall long_call;
  return rules.check(copy, {seconds, given.value_or(Cnf())});
}

RuleSet enforce(const RuleSet& rules, const Cnf& formula, const at::Tensor& inputs,
                const at::Tensor& labels, const std::optional<Cnf>& given,
                std::optional<std::int64_t> max_conditions, double seconds) {
  const auto copy = formula;  // NOLINT(performance-unnecessary-copy-initialization)
  const LongCall long_call;
  return enforce(rules, copy, BitMatrix(inputs), labels_of(labels),
                 {.proof = {seconds, given.value_or(Cnf())}, .max_conditions = max_conditions});
}

void bind_rule_set(py::module_& module) {
  py::class_<modules::Literal>(module, "Literal")
      .def_readonly("atom", &modules::Literal::atom)
      .def_readonly("negated", &modules::Literal::negated);
  py::class_<modules::Rule>(module, "Rule")
      .def_readonly("label", &modules::Rule::label)
      .def_readonly("conditions", &modules::Rule::conditions);
  py::class_<modules::Explanation>(module, "Explanation")
      .def_readonly("label", &modules::Explanation::label)
      .def_readonly("rule", &modules::Explanation::rule)
      .def_readonly("failed", &modules::Explanation::failed);

  py::class_<Counterexample>(module, "Counterexample")
      .def_property_readonly(
          "input",
          [](const Counterexample& self) {
            return at::tensor(std::vector<float>(self.input.begin(), self.input.end()));
          })
      .def_readonly("label", &Counterexample::label)
      .def_readonly("clause", &Counterexample::clause)
      .def_readonly("description", &Counterexample::description)
      .def("__repr__", [](const Counterexample& self) {
        return py::str("Counterexample(input={}, label={}, description={!r})")
            .format(std::vector<int>(self.input.begin(), self.input.end()), self.label,
                    self.description);
      });

  const auto seconds = "seconds"_a = modules::kSearchSeconds;
  const auto text = [](const RuleSet& self) { return to_text(self); };
  const auto parse = [](const std::string& file_text) { return modules::parse_rules(file_text); };
  py::class_<RuleSet>(module, "RuleSet", "A classifier made of rules over named Boolean atoms.")
      .def(py::init(parse), "text"_a)
      .def_static(
          "load",
          [](const Path& file) { return modules::parse_rules(detail::read_file(file), file); },
          "file"_a)
      .def(
          "save",
          [](const RuleSet& self, const Path& file) { detail::write_file(file, to_text(self)); },
          "file"_a)
      .def_property_readonly("atoms", &RuleSet::atoms)
      .def_property_readonly("classes", &RuleSet::classes)
      .def_property_readonly("rules", &RuleSet::rules)
      .def_property_readonly("conditions", &RuleSet::conditions)
      .def(
          "fires",
          [](const RuleSet& self, const at::Tensor& inputs) {
            return self.fires(BitMatrix(inputs)).unpack().to(inputs.device());
          },
          "inputs"_a)
      .def(
          "predict",
          [](const RuleSet& self, const at::Tensor& inputs) {
            return at::tensor(self.predict(BitMatrix(inputs))).to(inputs.device());
          },
          "inputs"_a)
      .def(
          "explain",
          [](const RuleSet& self, const at::Tensor& inputs) {
            return self.explain(BitMatrix(inputs.unsqueeze(0)), 0);
          },
          "row"_a)
      .def("simplify", modules::simplify, py::call_guard<LongCall>())
      .def("equivalent", modules::equivalent, "other"_a, py::kw_only(), seconds,
           py::call_guard<LongCall>())
      .def("check", check, "formula"_a, py::kw_only(), "given"_a = py::none(), seconds)
      .def("enforce", enforce, "formula"_a, "inputs"_a, "labels"_a, py::kw_only(),
           "given"_a = py::none(), "max_conditions"_a = py::none(), seconds)
      .def("refine", refine, "inputs"_a, "labels"_a, py::kw_only(), "max_conditions"_a = py::none(),
           "cost"_a = 1.0, "seed"_a = 1)
      .def("__str__", text)
      .def("__repr__", text)
      .def(py::self == py::self)  // NOLINT(misc-redundant-expression)
      .def(py::pickle(text, parse));
}

}  // namespace

void bind_rules(py::module_& module) {
  bind_rule_set(module);
  module.def(
      "diagnose_rules",
      [](const RuleSet& rules, const at::Tensor& concepts, const at::Tensor& labels) {
        return diagnose_rules(rules, BitMatrix(concepts), labels_of(labels));
      },
      "rules"_a, "concepts"_a, "labels"_a,
      "Says which rules fire on every row of concepts, and which classes' rules never do.");
  module.def(
      "diagnose_concepts",
      [](const std::vector<std::string>& names, const at::Tensor& concepts) {
        return diagnose_concepts(names, BitMatrix(concepts));
      },
      "names"_a, "concepts"_a, "Says which concepts have one value on every row.");
  py::class_<DnfImpl, std::shared_ptr<DnfImpl>>(module, "Dnf")
      .def(py::init([](std::int64_t concepts, std::int64_t classes, std::int64_t rules,
                       std::optional<double> literal_probability, double selection_probability,
                       std::optional<double> temperature, double selection_temperature) {
        return std::make_shared<DnfImpl>(DnfOptions{concepts, classes, rules, literal_probability,
                                                    selection_probability, temperature,
                                                    selection_temperature});
      }))
      .def_static("sharing",
                  [](const SharedBits& literals, const SharedBits& selection, double temperature,
                     double selection_temperature) {
                    const auto& weight = literals->weight;
                    const DnfOptions options{.concepts = weight.size(0) / 2,
                                             .classes = weight.size(1),
                                             .rules = weight.size(2),
                                             .temperature = temperature,
                                             .selection_temperature = selection_temperature};
                    return std::make_shared<DnfImpl>(options, literals, selection);
                  })
      .def_property_readonly("temperature",
                             [](const DnfImpl& self) { return self.options.first_temperature(); })
      .def_property_readonly("literals", [](const DnfImpl& self) { return self.literals->bits(); })
      .def_property_readonly("selection",
                             [](const DnfImpl& self) { return self.selection->bits(); })
      .def_property_readonly("inertias",
                             [](const DnfImpl& self) {
                               return std::pair(self.literals->inertia, self.selection->inertia);
                             })
      .def("extract_rules", &DnfImpl::extract_rules)
      .def("load_rules", &DnfImpl::load_rules)
      .def("revive", [](DnfImpl& self, Optimizer& optimizer, const at::Tensor& concepts,
                        const at::Tensor& targets, double tolerance, std::int64_t rules) {
        return revive(self, optimizer, concepts, targets, {tolerance, rules});
      });
}

}  // namespace boat::python
