#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <vector>

#include <boat/modules/rule_set.h>

namespace boat::zoo {

struct Examples {
  at::Tensor inputs;  ///< [count, ...]. Images are bytes, [count, channels, height, width].
  at::Tensor labels;  ///< [count], indices into Dataset::classes.

  [[nodiscard]] std::int64_t size() const { return labels.size(0); }
  [[nodiscard]] Examples slice(std::int64_t begin, std::int64_t end) const {
    return {inputs.slice(0, begin, end), labels.slice(0, begin, end)};
  }
};

struct Dataset {
  Examples train;
  Examples test;
  std::vector<std::string> classes;
  std::optional<modules::RuleSet> truth = {};  ///< The rules behind generated data.
};

}  // namespace boat::zoo
