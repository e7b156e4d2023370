#pragma once

#include <c10/util/Exception.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <boat/detail/names.h>

namespace boat::zoo {

/// Entries by their member `name`. References to them stay valid as more are added.
template <typename Entry>
class Registry {
 public:
  /// @param kind What the entries are, for messages.
  explicit Registry(const char* kind) : kind_(kind) {}

  void add(Entry entry) {
    const std::scoped_lock lock(mutex_);
    const auto name = entry.name;
    TORCH_CHECK_VALUE(!name.empty() && entries_.emplace(name, std::move(entry)).second, "each ",
                      kind_, " needs a name of its own, unlike '", name, "'");
  }

  /// Returns them all, sorted by name.
  [[nodiscard]] std::vector<Entry> all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<Entry> entries;
    entries.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) entries.push_back(entry);
    return entries;
  }

  [[nodiscard]] const Entry& find(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    if (!entries_.contains(name)) {
      std::vector<std::string> names;
      names.reserve(entries_.size());
      for (const auto& [known, entry] : entries_) names.push_back(known);
      detail::find_name(c10::str("registered ", kind_), name, names);
    }
    return entries_.at(name);
  }

 private:
  const char* kind_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace boat::zoo
