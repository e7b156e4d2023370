#pragma once

#include <cstdint>

namespace boat {

/// How many of a parameter's bits are set. Training keeps that number by swapping bits in pairs.
///
/// @snippet feature_selection.cpp model
/// @ingroup layers
struct Budget {
  static constexpr std::int64_t kTensor = 0;  ///< For #per: all the bits are one group.
  /// For #per: each slice along the first dimension, such as one output's weights, is a group.
  static constexpr std::int64_t kRow = -1;

  std::int64_t ones = 0;  ///< The set bits in each group.
  /// #kTensor, #kRow, or a number of neighbours in row-major order that divides a row. 2:4 sparsity
  /// is `{.ones = 2, .per = 4}`.
  std::int64_t per = kTensor;
};

}  // namespace boat
