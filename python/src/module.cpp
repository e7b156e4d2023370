#include "bind.h"

PYBIND11_MODULE(_native, module) {
  using namespace boat::python;
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          std::rethrow_exception(thrown);
        } catch (const c10::Error&) {
          torch::translate_exception_to_python(thrown);
        }
      });
  bind_model(module);
  bind_optimizer(module);
  bind_rules(module);
  bind_cnf(module);
#ifdef BOAT_WITH_TABLES
  bind_tables(module);
#endif
}
