#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <string_view>
#include <vector>

/// @file
/// Pieces of the report's page. Each escapes the text that it is given.

namespace boat::zoo::html {

/// Returns `<tag>text</tag>`.
std::string element(const char* tag, std::string_view text);

/// Returns a table's row, with each cell in `tag`.
std::string row(const char* tag, const std::vector<std::string>& cells);

/// Returns a picture of some images, [count, channels, height, width], side by side.
std::string picture(const at::Tensor& images);

}  // namespace boat::zoo::html
