#pragma once

#include <boat/detail/errors.h>

/// @file
/// `message_of(error)` returns an exception's message, without the backtrace that LibTorch's carry.
/// `with_file_context(file, work)` calls `work`, and puts the file's name before any error's
/// message.

namespace boat::zoo {

using detail::message_of;
using detail::with_file_context;

}  // namespace boat::zoo
