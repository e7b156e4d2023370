#pragma once

#include <c10/util/FunctionRef.h>

#include <boat/sign.h>

namespace boat::detail {

/// The straight-through estimator. Returns a copy of `input` whose values `quantize` has changed in
/// place, but whose gradient passes to `input` as if it had not, wherever `estimator` lets it.
at::Tensor straight_through(const at::Tensor& input, Estimator estimator,
                            c10::function_ref<void(at::Tensor&)> quantize);

}  // namespace boat::detail
