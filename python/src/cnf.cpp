#include <pybind11/operators.h>

#include <boat/modules/cnf_loss.h>
#include <boat/modules/dimacs.h>
#include "bind.h"

namespace boat::python {
namespace {

using modules::Cnf;
using modules::CnfLiteral;
using modules::CnfLossImpl;
using Kind = CnfLiteral::Kind;
using Literals = std::vector<CnfLiteral>;
using Names = std::vector<std::string>;

/// The names of the atoms and the guards, the conjunctions, and the clauses with their names.
using Pickled =
    std::tuple<Names, Names, std::vector<Literals>, std::vector<std::pair<Literals, std::string>>>;

Pickled pickle(const Cnf& cnf) {
  Pickled state;
  auto& [atoms, guards, conjunctions, clauses] = state;
  for (std::int64_t i = 0; i < cnf.atoms(); ++i) {
    const auto name = cnf.name(CnfLiteral(i));
    atoms.push_back(name == c10::str('x', i + 1) ? "" : name);
  }
  for (std::int64_t i = 0; i < cnf.guards(); ++i)
    guards.push_back(cnf.name(CnfLiteral(i, Kind::Guard)));
  for (std::int64_t i = 0; i < cnf.conjunctions(); ++i)
    conjunctions.push_back(cnf.factors(i).vec());
  for (std::int64_t i = 0; i < cnf.clauses(); ++i)
    clauses.emplace_back(cnf.clause(i).vec(), cnf.clause_name(i));
  return state;
}

Cnf unpickle(const Pickled& state) {
  Cnf cnf;
  const auto& [atoms, guards, conjunctions, clauses] = state;
  for (const auto& name : atoms) cnf.add_atom(name);
  for (const auto& name : guards) cnf.add_guard(name);
  for (const auto& factors : conjunctions) cnf.add_conjunction(factors);
  for (const auto& [literals, name] : clauses) cnf.add_clause(literals, name);
  return cnf;
}

void bind_literal(py::module_& module) {
  py::class_<CnfLiteral>(module, "CnfLiteral", "A variable of a Cnf, or with ~ its negation.")
      .def_property_readonly("index", &CnfLiteral::index)
      .def_property_readonly("negated", &CnfLiteral::negated)
      .def("__invert__", [](CnfLiteral self) { return !self; })
      .def("__bool__",
           [](CnfLiteral) -> bool {
             throw py::type_error("a literal has no truth value: negate it with ~");
           })
      .def(py::self == py::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", &CnfLiteral::code)
      .def(py::pickle(
          [](CnfLiteral self) {
            return std::tuple(self.index(), static_cast<int>(self.kind()), self.negated());
          },
          [](const std::tuple<std::int64_t, int, bool>& state) {
            const CnfLiteral variable(std::get<0>(state), static_cast<Kind>(std::get<1>(state)));
            return std::get<2>(state) ? !variable : variable;
          }));
}

void bind_formula(py::module_& module) {
  const auto name = "name"_a = "";
  const auto conditions = "conditions"_a = Literals();
  py::class_<Cnf>(module, "Cnf", "A formula in conjunctive normal form.")
      .def(py::init())
      .def_static("read_dimacs", torch::wrap_pybind_function(modules::read_dimacs), "file"_a)
      .def(
          "write_dimacs",
          [](const Cnf& self, const std::filesystem::path& file) { write_dimacs(file, self); },
          "file"_a)
      .def("add_atom", &Cnf::add_atom, name)
      .def("add_atoms", &Cnf::add_atoms, "name"_a, "count"_a)
      .def("add_guard", &Cnf::add_guard, "name"_a)
      .def(
          "add_conjunction",
          [](Cnf& self, const Literals& factors) { return self.add_conjunction(factors); },
          "factors"_a)
      .def(
          "add_clause",
          [](Cnf& self, const Literals& some, const std::string& text) {
            self.add_clause(some, text);
          },
          "literals"_a, name)
      .def(
          "add_implication",
          [](Cnf& self, const Literals& all, const Literals& some, const std::string& text) {
            self.add_implication(all, some, text);
          },
          "conditions"_a, "consequences"_a, name)
      .def(
          "add_at_most_one",
          [](Cnf& self, const Literals& some, const std::string& text, const Literals& all) {
            self.add_at_most_one(some, text, all);
          },
          "literals"_a, name, conditions)
      .def(
          "add_exactly_one",
          [](Cnf& self, const Literals& some, const std::string& text, const Literals& all) {
            self.add_exactly_one(some, text, all);
          },
          "literals"_a, name, conditions)
      .def_property_readonly("atoms", &Cnf::atoms)
      .def_property_readonly("guards", &Cnf::guards)
      .def_property_readonly("clauses", &Cnf::clauses)
      .def("describe", &Cnf::describe, "clause"_a)
      .def("__getitem__", &Cnf::operator[])
      .def(py::self == py::self)  // NOLINT(misc-redundant-expression)
      .def(py::pickle(&pickle, &unpickle));
}

/// Makes a method take the evidence as two optional tensors.
template <typename Result>
auto with_evidence(Result (CnfLossImpl::*method)(const at::Tensor&, const modules::Evidence&)
                       const) {
  return [method](const CnfLossImpl& self, const at::Tensor& probabilities,
                  const OptionalTensor& facts, const OptionalTensor& guards) {
    const torch::PyWarningHandler as_python_warnings;
    return (self.*method)(probabilities,
                          {facts.value_or(at::Tensor()), guards.value_or(at::Tensor())});
  };
}

}  // namespace

void bind_cnf(py::module_& module) {
  bind_literal(module);
  bind_formula(module);
  module.attr("EARLY_PART") = modules::CnfLossOptions::kEarlyPart;
  py::class_<CnfLossImpl, std::shared_ptr<CnfLossImpl>>(module, "CnfLoss")
      .def(py::init([](const Cnf& cnf, std::int64_t choices, std::optional<double> bound, int form,
                       double early_bound) {
        return std::make_shared<CnfLossImpl>(
            cnf, modules::CnfLossOptions{choices, bound, static_cast<modules::CnfForm>(form),
                                         early_bound});
      }))
      .def_property_readonly("cnf", [](const CnfLossImpl& self) { return self.cnf(); })
      .def_property_readonly("bound", [](const CnfLossImpl& self) { return self.options().bound; })
      .def_property_readonly("formula_number", &CnfLossImpl::formula_number)
      .def("decode",
           [](const CnfLossImpl& self, const at::Tensor& logits, const OptionalTensor& facts,
              const OptionalTensor& guards, std::int64_t calls, double seconds) {
             const LongCall long_call;
             const auto [values, likeliest] = self.decode_in_full(
                 logits, {facts.value_or(at::Tensor()), guards.value_or(at::Tensor())},
                 {calls, seconds});
             return std::pair(values, likeliest);
           })
      .def("count_violations", with_evidence(&CnfLossImpl::count_violations))
      .def("violations", [](const CnfLossImpl& self, const at::Tensor& probabilities,
                            const OptionalTensor& facts, const OptionalTensor& guards) {
        py::list found;
        for (const auto& it :
             with_evidence (&CnfLossImpl::violations)(self, probabilities, facts, guards)) {
          found.append(py::make_tuple(it.sample, it.clause, it.description, it.contradiction));
        }
        return found;
      });
}

}  // namespace boat::python
