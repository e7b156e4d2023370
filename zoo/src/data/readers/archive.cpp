#include <boat/zoo/data/archive.h>

#include <archive.h>
#include <archive_entry.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <memory>

#include <boat/detail/errors.h>
#include <boat/detail/files.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;
using Wanted = std::function<bool(const fs::path&)>;
using Visit = std::function<void(const fs::path&, std::string_view)>;

constexpr std::uintmax_t kLargestFile = 256 << 20;
constexpr std::size_t kBlock = 1 << 16;

bool is_hidden(const fs::path& name) {
  return std::ranges::any_of(name, [](const fs::path& part) {
    return (part.string().starts_with('.') && part != "." && part != "..") || part == "__MACOSX";
  });
}

void check_size(const fs::path& file, std::uintmax_t bytes) {
  TORCH_CHECK_VALUE(bytes <= kLargestFile, file.string(), ": it is past the limit of 256 MiB");
}

void walk_folder(const fs::path& folder, const Wanted& wanted, const Visit& visit) {
  std::vector<fs::path> names;
  const auto options = fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry(folder, options), end; entry != end; ++entry) {
    if (is_hidden(entry->path().filename())) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      names.push_back(entry->path().lexically_relative(folder));
    }
  }
  std::ranges::sort(names);
  for (const auto& name : names) {
    if (!wanted(name)) continue;
    const auto file = folder / name;
    if (fs::is_regular_file(file)) check_size(file, fs::file_size(file));
    const auto bytes = detail::read_file(file);
    detail::with_file_context(file, [&] { visit(name, bytes); });
  }
}

void walk_archive(const fs::path& file, const Wanted& wanted, const Visit& visit) {
  // libarchive gives names in the locale's encoding, and drops those that it cannot.
  auto* utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto restore = c10::make_scope_exit([utf8, before = uselocale(utf8)] {
    uselocale(before);
    if (utf8 != nullptr) freelocale(utf8);
  });
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto check = [&](std::int64_t status) {
    const char* cause = archive_error_string(reader.get());
    TORCH_CHECK_VALUE(status >= ARCHIVE_WARN, file.string(),
                      ": it is truncated, damaged or not an archive (",
                      cause != nullptr ? cause : "no cause given", ")");
    return status;
  };
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_filter_bzip2(reader.get());
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_zip(reader.get());
  check(archive_read_open_filename(reader.get(), file.c_str(), kBlock));

  archive_entry* entry = nullptr;
  std::string block(kBlock, '\0');
  while (check(archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF) {
    const char* stored = archive_entry_pathname(entry);
    TORCH_CHECK_VALUE(stored != nullptr, file.string(), ": a name in it cannot be read");
    const auto name = fs::path(stored).lexically_normal().relative_path();
    if (archive_entry_filetype(entry) == AE_IFDIR || is_hidden(name) || !wanted(name)) continue;
    TORCH_CHECK_VALUE(
        archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr,
        (file / name).string(), ": it is a link or a device, not a file");
    check_size(file / name, archive_entry_size(entry));
    std::string bytes;
    while (const auto count = archive_read_data(reader.get(), block.data(), block.size())) {
      check(count > 0 ? count : ARCHIVE_FATAL);
      bytes.append(block, 0, count);
      check_size(file / name, bytes.size());
    }
    detail::with_file_context(file / name, [&] { visit(name, bytes); });
  }
}

}  // namespace

bool is_archive(const fs::path& file) {
  constexpr std::array kEndings{".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2", ".zip"};
  const auto name = file.filename().string();
  return !is_hidden(name) && fs::is_regular_file(file) &&
         std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

void for_each_file(const fs::path& source, const Wanted& wanted, const Visit& visit) {
  TORCH_CHECK_VALUE(fs::exists(source), source.string(), ": there is no such file or folder");
  (fs::is_directory(source) ? walk_folder : walk_archive)(source, wanted, visit);
}

fs::path find_source(const fs::path& data, const std::string& marker) {
  TORCH_CHECK_VALUE(fs::exists(data), data.string(), ": there is no such file or folder");
  if (!fs::is_directory(data) || fs::exists(data / marker)) return data;
  std::vector<fs::path> entries(fs::directory_iterator(data), {});
  std::ranges::sort(entries);
  fs::path largest;
  for (const auto& entry : entries) {
    std::error_code forbidden;
    if (!is_hidden(entry.filename()) && fs::exists(entry / marker, forbidden)) return entry;
    if (is_archive(entry) && (largest.empty() || fs::file_size(entry) > fs::file_size(largest))) {
      largest = entry;
    }
  }
  return largest;
}

}  // namespace boat::zoo
