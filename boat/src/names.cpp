#include <boat/detail/names.h>

#include <c10/util/Exception.h>

#include <algorithm>
#include <utility>

namespace boat::detail {
namespace {

constexpr std::size_t kMostNamesToList = 20;

/// Levenshtein's distance, between the first 64 bytes. A change of case counts as a third of an
/// edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr std::size_t kEdit = 3;
  a = a.substr(0, 64);
  b = b.substr(0, 64);
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = kEdit * j;
  for (const char byte : a) {
    auto diagonal = std::exchange(row[0], row[0] + kEdit);
    for (std::size_t j = 0; j < b.size(); ++j) {
      const auto change =
          (byte | 0x20) == (b[j] | 0x20) ? static_cast<std::size_t>(byte != b[j]) : kEdit;
      const auto best = std::min({diagonal + change, row[j] + kEdit, row[j + 1] + kEdit});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view name, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  const auto distance = [&](const std::string& each) { return edit_distance(name, each); };
  return c10::str(" The nearest is '", std::ranges::min(names, {}, distance).substr(0, 200), "'.");
}

std::size_t find_name(std::string_view kind, std::string_view name,
                      const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  auto advice = suggestion(name, names);
  if (names.size() > 1 && names.size() <= kMostNamesToList)
    advice = c10::str(" It must be ", c10::Join(", ", std::vector(names.begin(), names.end() - 1)),
                      " or ", names.back(), ".");
  C10_THROW_ERROR(ValueError, c10::str("there is no ", kind, " '", name, "'.", advice));
}

}  // namespace boat::detail
