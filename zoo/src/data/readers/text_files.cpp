#include <boat/zoo/detail/text_files.h>

#include <zlib.h>

#include <charconv>
#include <memory>

#include <boat/detail/errors.h>
#include <boat/zoo/data/archive.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestText = 256 << 20;

std::string read_text(const fs::path& file) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzopen(file.c_str(), "rb"), gzclose);
  TORCH_CHECK_VALUE(stream, "it could not be opened");
  std::string text;
  std::string block(1 << 16, '\0');
  for (int count = 0; (count = gzread(stream.get(), block.data(), block.size())) > 0;) {
    text.append(block, 0, count);
    TORCH_CHECK_VALUE(text.size() <= kLongestText, "it is past the limit of 256 MiB");
  }
  int status = Z_OK;
  gzerror(stream.get(), &status);
  TORCH_CHECK_VALUE(status == Z_OK, "it is truncated or damaged");
  return text;
}

}  // namespace

void for_each_data_file(const fs::path& data, const std::string& what, const WantedFile& wanted,
                        const VisitFile& visit) {
  bool found = false;
  const auto noting = [&](const fs::path& name, std::string_view bytes) {
    found = true;
    visit(name, bytes);
  };
  for_each_file(data, wanted, noting);
  if (const auto archive = find_source(data, what); !found && !archive.empty() && archive != data) {
    for_each_file(archive, wanted, noting);
  }
  TORCH_CHECK_VALUE(found, data.string(), " holds no ", what);
}

void read_data_text(const fs::path& data, const std::string& what, const WantedFile& wanted,
                    const std::function<void(std::string_view)>& visit) {
  if (fs::is_regular_file(data) && !is_archive(data)) {
    detail::with_file_context(data, [&] { visit(read_text(data)); });
    return;
  }
  fs::path first;
  const auto maybe_gzipped = [&](const fs::path& name) {
    return wanted(name.extension() == ".gz" && fs::exists(data / name) ? name.stem() : name);
  };
  for_each_data_file(data, what, maybe_gzipped, [&](const fs::path& name, std::string_view bytes) {
    TORCH_CHECK_VALUE(first.empty(), first.string(), " would do as well. Name the file to use.");
    first = name;
    visit(name.extension() == ".gz" ? read_text(data / name) : bytes);
  });
}

std::vector<std::string_view> split_fields(std::string_view text, std::string_view separators) {
  constexpr std::string_view kPadding = " \t\"";
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; start <= text.size();) {
    auto field = text.substr(start, text.find_first_of(separators, start) - start);
    start += field.size() + 1;
    field.remove_prefix(std::min(field.find_first_not_of(kPadding), field.size()));
    field = field.substr(0, field.find_last_not_of(kPadding) + 1);
    if (!field.empty()) fields.push_back(field);
  }
  return fields;
}

std::vector<std::int64_t> parse_numbers(std::string_view text, std::string_view separators) {
  std::vector<std::int64_t> numbers;
  for (const auto field : split_fields(text, separators)) {
    const auto* first = std::to_address(field.begin());
    const auto* end = first + field.size();
    const auto result = std::from_chars(first, end, numbers.emplace_back());
    TORCH_CHECK_VALUE(result.ec == std::errc() && result.ptr == end,
                      "expected a whole number, got '", field.substr(0, 40), "'");
  }
  return numbers;
}

}  // namespace boat::zoo
