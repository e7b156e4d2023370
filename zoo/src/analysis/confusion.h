#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace boat::zoo {

/// Returns a confusion matrix as SVG and, if it is too large to hold numbers, a table of the
/// commonest mistakes. `labels` and `predicted` index `classes`.
std::string confusion_html(const std::vector<std::string>& classes,
                           std::span<const std::int64_t> labels,
                           std::span<const std::int64_t> predicted);

}  // namespace boat::zoo
