#pragma once

#include <string>
#include <utility>
#include <vector>

#include <boat/zoo/train/json.h>

namespace boat::zoo {
/// @addtogroup zoo_analysis
/// @{

/// Each model's label, which may be empty, and its metrics.
using MetricsByModel = std::vector<std::pair<std::string, Json>>;

/// Returns a bar for each model's explanations as SVG text, or nothing if none has that metric.
std::string faithfulness_figure(const MetricsByModel& models);
/// Returns an SVG image with curves of accuracy against the number of concepts checked.
std::string corrections_figure(const MetricsByModel& models);

/// @}
}  // namespace boat::zoo
