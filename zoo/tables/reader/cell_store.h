#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace boat::zoo::tables {

/// Holds a column's text compactly until its type is known. A short cell is its length in a byte
/// and then its text. A long one is stored once, and is a marker and then a pointer.
class CellStore {
 public:
  void push_back(std::string_view cell) {
    ++size_;
    if (cell.size() < kLong) {
      (bytes_ += static_cast<char>(cell.size())) += cell;
      return;
    }
    const auto* text = &*long_texts_.emplace(cell).first;
    (bytes_ += static_cast<char>(kLong))
        .append(reinterpret_cast<const char*>(&text), sizeof(void*));
  }

  /// Returns views of all cells, which last as long as the store does.
  [[nodiscard]] std::vector<std::string_view> cells() const {
    std::vector<std::string_view> all(size_);
    const char* next = bytes_.data();
    for (auto& cell : all) {
      const auto length = static_cast<unsigned char>(*next++);
      const std::string* text = nullptr;
      if (length == kLong) std::memcpy(static_cast<void*>(&text), next, sizeof(void*));
      cell = text != nullptr ? std::string_view(*text) : std::string_view(next, length);
      next += text != nullptr ? sizeof(void*) : length;
    }
    return all;
  }

  [[nodiscard]] std::int64_t distinct_long_texts() const { return std::ssize(long_texts_); }

 private:
  static constexpr std::size_t kLong = 48;  ///< Longer than any number or date.

  std::string bytes_;
  std::unordered_set<std::string> long_texts_;
  std::int64_t size_ = 0;
};

}  // namespace boat::zoo::tables
