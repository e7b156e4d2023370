#include "bind.h"

PYBIND11_MODULE(_native, module) {
  using namespace boat::python;
  static const auto undecided =
      py::exception<boat::modules::Undecided>(module, "Undecided", PyExc_RuntimeError).release();
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          std::rethrow_exception(thrown);
        } catch (const boat::modules::Undecided& error) {
          py::set_error(undecided, error.what_without_backtrace());
        } catch (const c10::Error&) {
          torch::translate_exception_to_python(thrown);
        }
      });
  bind_model(module);
  bind_binarize(module);
  bind_packed(module);
  bind_optimizer(module);
  bind_cnf(module);
  bind_rules(module);
  bind_zoo(module);
#ifdef BOAT_WITH_TABLES
  bind_tables(module);
#endif
  // Pickle's protocols 0 and 1 would abort the process; what protocol 2 gives suits them too.
  for (const auto [name, item] : py::dict(module.attr("__dict__"))) {
    if (!py::isinstance<py::type>(item) || item.is(undecided)) continue;
    const auto reduce = [](const py::object& self, int /*protocol*/) {
      return py::module_::import("builtins").attr("object").attr("__reduce_ex__")(self, 2);
    };
    item.attr("__reduce_ex__") = py::cpp_function(reduce, py::is_method(item));
  }
}
