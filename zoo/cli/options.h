#pragma once

#include <CLI/CLI.hpp>

#include <string>

namespace boat::cli {

/// Drops the zeros that pad a number, since CLI11 would read 010 as octal.
inline std::string as_decimal(std::string text) {
  while (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') text.erase(0, 1);
  return text;
}

inline void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print the result as one JSON object");
}

}  // namespace boat::cli
