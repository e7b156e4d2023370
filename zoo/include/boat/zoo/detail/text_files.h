#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// The constraint tasks' data, which people keep loose, in folders, or in their authors' archive.
namespace boat::zoo {

using WantedFile = std::function<bool(const std::filesystem::path&)>;
using VisitFile = std::function<void(const std::filesystem::path&, std::string_view)>;

/// Like for_each_file(), but if a folder has no wanted file, looks in the archive that it holds.
/// @param what Names the wanted files, for the error if there are none.
void for_each_data_file(const std::filesystem::path& data, const std::string& what,
                        const WantedFile& wanted, const VisitFile& visit);

/// Calls `visit` with the text of `data` or, if that is a folder or an archive, of the one wanted
/// file in it. Outside an archive, the file may be gzipped.
void read_data_text(const std::filesystem::path& data, const std::string& what,
                    const WantedFile& wanted, const std::function<void(std::string_view)>& visit);

/// Splits text at each of the `separators`, and trims blanks and quotes from the parts.
std::vector<std::string_view> split_fields(std::string_view text, std::string_view separators);

/// Reads whole numbers that are set apart by any of the `separators`.
std::vector<std::int64_t> parse_numbers(std::string_view text, std::string_view separators);

}  // namespace boat::zoo
