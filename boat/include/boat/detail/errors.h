#pragma once

#include <c10/util/Exception.h>

#include <exception>
#include <filesystem>
#include <string>

namespace boat::detail {

/// Returns an error's message, without the backtrace that LibTorch's errors carry.
inline std::string message_of(const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  return torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
}

/// Calls `interpret`, and puts the name of the file that it works on before any error.
template <typename Function>
auto with_file_context(const std::filesystem::path& file, const Function& interpret) {
  try {
    return interpret();
  } catch (const std::exception& error) {
    C10_THROW_ERROR(ValueError, file.string() + ": " + message_of(error));
  }
}

}  // namespace boat::detail
