#pragma once

#include <span>
#include <vector>

#include <boat/zoo/train/trained_model.h>

/// @file
/// A person checks concepts at test time, and corrects the wrong ones (Neural DNF, section 5.5).

namespace boat::zoo {
/// @addtogroup zoo_analysis
/// @{

/// Which concept is checked next.
enum class CheckOrder : std::uint8_t {
  Random,  ///< A random order, which is the same for every model.
  /// Each time, a condition of the rule that now decides, failed ones first. Once all of those are
  /// checked, at random.
  ByRule,
};

/// Returns the accuracy after 0, 1, ... and all concepts of each row have been checked.
/// @param truth The true concepts, [rows, concepts].
/// @param labels Indices into the model's classes.
/// @throws c10::ValueError For a wrong shape, or CheckOrder::ByRule without rules.
std::vector<double> accuracy_by_corrections(const TrainedModel& model, Readout readout,
                                            const at::Tensor& truth,
                                            std::span<const std::int64_t> labels, CheckOrder order);

/// Returns the share of `predicted` that equals `labels`.
double accuracy(std::span<const std::int64_t> predicted, std::span<const std::int64_t> labels);

/// @}
}  // namespace boat::zoo
