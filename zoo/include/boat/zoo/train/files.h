#pragma once

#include <boat/detail/files.h>

/// @file
/// `read_file(file)` returns a file's bytes. `write_file(file, bytes)` writes under a temporary
/// name, syncs and renames, so that the file is always whole. A `FolderLock` keeps other runs out
/// of a folder while it lives. Each throws a c10::ValueError with the file's name and the cause.

namespace boat::zoo {

using detail::FolderLock;
using detail::read_file;
using detail::write_file;

}  // namespace boat::zoo
