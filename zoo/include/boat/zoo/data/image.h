#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <string>
#include <string_view>

/// @file
/// Images are bytes, [channels, height, width].

namespace boat::zoo {
/// @addtogroup zoo_data
/// @{

/// Decodes a PNG or JPEG image of up to 100 million pixels to RGB, as a viewer shows it: turned as
/// its Exif data says, and with white behind any transparency.
/// @throws c10::ValueError If it is neither, or is truncated, damaged or too large.
at::Tensor decode_image(std::string_view bytes);

/// Decodes a file as decode_image() does. Any error names the file.
at::Tensor read_image(const std::filesystem::path& file);

/// Scales an RGB or grey image to `shape`.
/// @param shape {1 or 3, height, width}.
/// @param crop Keep the proportions by taking the middle. Otherwise all of it is squeezed in.
at::Tensor fit_image(const at::Tensor& image, at::IntArrayRef shape, bool crop = false);

/// Returns the JPEG file of an RGB or grey image.
std::string encode_jpeg(const at::Tensor& image);

/// @}
}  // namespace boat::zoo
