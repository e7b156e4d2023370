#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

/// Looking up a name that a user has typed.
namespace boat::detail {

/// Returns a sentence, with a space before it, that names the nearest of `names`; or nothing.
std::string suggestion(std::string_view name, const std::vector<std::string>& names);

/// Returns the place of `name` among `names`.
/// @param kind What the names are of, such as "encoder".
/// @throws c10::ValueError With the choices or, if there are many, the nearest one.
std::size_t find_name(std::string_view kind, std::string_view name,
                      const std::vector<std::string>& names);

/// Returns the enumerator whose name it is, given all their names in order.
template <typename Enum, typename Names>
Enum parse_enum(std::string_view kind, std::string_view name, const Names& names) {
  return static_cast<Enum>(find_name(kind, name, {names.begin(), names.end()}));
}

}  // namespace boat::detail
