#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <boat/modules/rule_set.h>

namespace boat::zoo {
/// @addtogroup zoo_data
/// @{

/// Inputs with their labels.
struct Examples {
  at::Tensor inputs;         ///< [count, ...]. Images are bytes, [count, channels, height, width].
  at::Tensor labels;         ///< [count], indices into Dataset::classes.
  at::Tensor concepts = {};  ///< The true concepts, where known: Boolean, [count, concepts].
  at::Tensor rows = {};      ///< Optional: the row of its file that each one came from, [count].

  /// Returns the number of examples.
  [[nodiscard]] std::int64_t size() const { return labels.size(0); }
  /// Returns the examples from `begin` up to `end`, sharing their memory.
  [[nodiscard]] Examples slice(std::int64_t begin, std::int64_t end) const;
  /// Returns a copy of the examples at `indices`.
  [[nodiscard]] Examples select(const at::Tensor& indices) const;
  /// Returns at most `count` examples, evenly spaced.
  [[nodiscard]] Examples sample(std::int64_t count) const;
  /// Returns the labels, which must be contiguous and on the CPU.
  [[nodiscard]] std::span<const std::int64_t> label_span() const;
};

/// A classification problem.
struct Dataset {
  Examples train;                              ///< The examples to learn from.
  Examples test;                               ///< The examples to score on.
  std::vector<std::string> classes;            ///< The classes' names.
  std::optional<modules::RuleSet> truth = {};  ///< The rules behind generated data.
  /// The names of annotated concepts, which an encoder is then taught. True concepts without names
  /// serve only to score.
  std::vector<std::string> concept_names = {};
  std::vector<std::string> notes = {};  ///< What a user should know of how the files were read.
  bool has_own_test_set = true;         ///< Otherwise it comes from hold_out().
  /// Whether the inputs are floats from a file. Unlike generated ones, they are the same on every
  /// CPU, so they can tell one data set from another.
  bool has_stored_floats = false;
};

/// Returns an order in which the classes are evenly mixed, so that any stretch has its share of
/// each. A class's examples keep their order.
at::Tensor interleave(const at::Tensor& labels);

/// For data without a test set: holds out the last fifth of each class, or at least one of two or
/// more examples, and says so in the notes.
/// @throws c10::ValueError If no class has two examples.
Dataset hold_out(const Examples& all, std::vector<std::string> classes);

/// @}
}  // namespace boat::zoo
