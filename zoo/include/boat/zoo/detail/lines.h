#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include <boat/detail/errors.h>

namespace boat::zoo {

/// Calls `visit` with each line that is not blank, trimmed, and puts its number before any error.
template <typename Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  TORCH_CHECK_VALUE(text.find('\0') == std::string_view::npos,
                    "it is not UTF-8 text. Save it as UTF-8.");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (std::int64_t number = 1; !text.empty(); ++number) {
    auto line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    const auto first = line.find_first_not_of(" \t");
    if (first == std::string_view::npos) continue;
    try {
      visit(line.substr(first, line.find_last_not_of(" \t") - first + 1));
    } catch (const c10::Error& error) {
      C10_THROW_ERROR(ValueError, c10::str("line ", number, ": ", detail::message_of(error)));
    }
  }
}

}  // namespace boat::zoo
