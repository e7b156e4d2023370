// The parts of boat.binarize that do not depend on Python's modules.

#include <boat/binarize.h>

#include <boat/detail/plane_fit.h>
#include "bind.h"

namespace boat::python {

void bind_binarize(py::module_& module) {
  module.def("check_planes", detail::check_planes).def("find_skipped", detail::find_skipped);
  module.def(
      "fit_planes",
      [](const std::string& name, const at::Tensor& weights, std::int64_t planes) {
        const auto fit = detail::fit_planes(name, weights, planes);
        return std::tuple(fit.weights, fit.gain, fit.error);
      },
      py::call_guard<py::gil_scoped_release>());
  module.def("binarize_report", [](std::int64_t planes,
                                   const std::vector<std::pair<std::string, double>>& converted,
                                   const std::vector<std::pair<std::string, std::string>>& left,
                                   std::int64_t before, std::int64_t after) {
    BinarizeReport report{.planes = planes, .bytes_before = before, .bytes_after = after};
    for (const auto& [name, error] : converted) report.converted.push_back({name, error});
    for (const auto& [name, reason] : left) report.left.push_back({name, reason});
    return c10::str(report);
  });
}

}  // namespace boat::python
