#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

/// Each returns upright RGB bytes, [height, width, 3], or throws a c10::ValueError with the cause.
namespace boat::zoo {

at::Tensor decode_png(std::string_view bytes);
at::Tensor decode_jpeg(std::string_view bytes);

}  // namespace boat::zoo
