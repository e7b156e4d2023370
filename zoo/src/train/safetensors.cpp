#include <boat/zoo/train/safetensors.h>

#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>

namespace boat::zoo {

void write_safetensors(const std::filesystem::path& file, const Safetensors& contents) {
  write_file(
      file, with_file_context(file, [&] { return boat::detail::serialize_safetensors(contents); }));
}

Safetensors read_safetensors(const std::filesystem::path& file) {
  auto bytes = read_file(file);
  return with_file_context(file, [&] { return boat::detail::parse_safetensors(std::move(bytes)); });
}

}  // namespace boat::zoo
