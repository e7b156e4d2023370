#pragma once

#include <optional>

namespace boat::detail {

/// A library's kernels for each kind of device. `Kernels` is a table of functions on raw pointers.
template <typename Kernels>
struct Backends {
  Kernels cpu;  ///< Highway. The tests also put Thrust's host back end here.
  std::optional<Kernels> cuda = {};
};

}  // namespace boat::detail
