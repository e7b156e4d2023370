#pragma once

#include <algorithm>
#include <deque>
#include <unordered_map>

#include <boat/zoo/tables/table.h>

namespace boat::zoo::tables {

/// Numbers the categories of a column as they come.
class CategoryCoder {
 public:
  /// Returns the number of a trimmed cell, or kMissing.
  double code(std::string_view cell) {
    if (const auto found = codes_.find(cell); found != codes_.end()) return found->second;
    if (is_missing(cell)) return kMissing;
    const auto next = static_cast<double>(names_.size());
    return codes_[names_.emplace_back(cell)] = next;
  }

  [[nodiscard]] std::int64_t size() const { return std::ssize(names_); }

  /// Gives a column of such numbers its categories, sorted, so that the rows' order does not show.
  void finish(Column& column) const {
    column.categories.assign(names_.begin(), names_.end());
    std::ranges::sort(column.categories);
    std::vector<double> places(names_.size());
    for (std::size_t place = 0; place < places.size(); ++place) {
      places[static_cast<std::size_t>(codes_.at(column.categories[place]))] =
          static_cast<double>(place);
    }
    for (auto& value : column.values) {
      if (!std::isnan(value)) value = places[static_cast<std::size_t>(value)];
    }
  }

 private:
  std::deque<std::string> names_;  ///< They stay in place, for the keys to point at.
  std::unordered_map<std::string_view, double> codes_;
};

}  // namespace boat::zoo::tables
