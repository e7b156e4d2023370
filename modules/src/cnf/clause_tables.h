#pragma once

#include <ATen/core/Tensor.h>

#include <mutex>
#include <unordered_map>
#include <vector>

#include <boat/modules/cnf.h>
#include "kernels/clauses.h"

namespace boat::modules {

/// A Cnf laid out as a kernels::Formula.
///
/// The tables are not a module's buffers, which `to(dtype)` would cast and each checkpoint hold.
class ClauseTables {
 public:
  /// @param guards_as_atoms Put all clauses in the common block, with guard g as atom `atoms + g`.
  ClauseTables(const Cnf& cnf, bool guards_as_atoms);

  /// Returns the formula in a device's memory, to which the first call copies it.
  [[nodiscard]] kernels::Formula on(at::Device device) const;

  /// Returns the index that the Cnf has for a clause of the formula.
  [[nodiscard]] std::int64_t original(std::int64_t clause) const { return originals_[clause]; }

 private:
  kernels::Formula sizes_{};  ///< All but its tables.
  std::vector<std::int32_t> originals_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<at::Device, std::vector<at::Tensor>> tables_;
};

}  // namespace boat::modules
