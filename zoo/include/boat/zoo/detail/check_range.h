#pragma once

#include <c10/util/Exception.h>

#include <type_traits>

namespace boat::zoo {

/// Requires an option to lie within its bounds, which NaN does not.
template <typename T>
void check_range(const char* name, T value, std::type_identity_t<T> lowest,
                 std::type_identity_t<T> highest) {
  TORCH_CHECK_VALUE(value >= lowest && value <= highest, name, " must be from ", lowest, " to ",
                    highest, ", got ", value);
}

}  // namespace boat::zoo
