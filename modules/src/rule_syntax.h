#pragma once

#include <algorithm>
#include <array>
#include <string_view>

/// What the printer and the parser of rule files must agree on.
namespace boat::modules::syntax {

inline constexpr int kFormatVersion = 1;

/// Whether a name can hold this byte without quotes. Bytes from 0x80 spell letters beyond ASCII.
inline bool is_word_byte(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '_' || byte == '-' || byte == '.' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

/// Compares a word, in any case, with a lower-case keyword.
inline bool spells(std::string_view word, std::string_view keyword) {
  return std::ranges::equal(word, keyword, {}, [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  });
}

/// Whether a name needs quotes because rules use the word.
inline bool is_reserved(std::string_view word) {
  constexpr std::array kReserved{"if", "then", "and", "or", "not", "true"};
  return std::ranges::any_of(kReserved, [&](const char* keyword) { return spells(word, keyword); });
}

}  // namespace boat::modules::syntax
