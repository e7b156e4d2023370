#include "io/packed_file.h"

#include <torch/csrc/jit/serialization/pickle.h>

#include <boat/detail/files.h>
#include <boat/detail/safetensors.h>

namespace boat::detail {
namespace {

constexpr const char* kPackedVersion = "2";
constexpr const char* kPackedVersionKey = "boat_packed_version";
constexpr std::string_view kTiePrefix = "same.";

/// Version 1 is a dictionary that LibTorch has pickled into a zip archive.
Safetensors parse_version_1(const std::string& bytes) {
  Safetensors contents;
  for (const auto& item : torch::jit::pickle_load({bytes.begin(), bytes.end()}).toGenericDict()) {
    contents.tensors.emplace(item.key().toStringRef(), item.value().toTensor());
  }
  TORCH_CHECK(contents.tensors.at(kPackedVersionKey).item<int>() == 1);
  contents.tensors.erase(kPackedVersionKey);
  contents.metadata[kPackedVersionKey] = kPackedVersion;
  return contents;
}

Safetensors parse_packed(std::string bytes) {
  if (bytes.starts_with("PK\3\4")) return parse_version_1(bytes);
  auto contents = parse_safetensors(std::move(bytes), /*needs_checksum=*/true);
  for (const auto& [key, original] : contents.metadata) {
    if (key.starts_with(kTiePrefix)) {
      contents.tensors[key.substr(kTiePrefix.size())] = contents.tensors.at(original);
    }
  }
  return contents;
}

}  // namespace

void write_packed_file(const std::filesystem::path& file, const StateDict& entries) {
  Safetensors contents{{}, {{kPackedVersionKey, kPackedVersion}}};
  using Sizes = std::vector<std::int64_t>;
  std::map<std::tuple<const void*, at::ScalarType, Sizes, Sizes>, std::string> first_names;
  for (const auto& [name, tensor] : entries) {
    const auto [first, is_new] =
        first_names.try_emplace({tensor.const_data_ptr(), tensor.scalar_type(),
                                 tensor.sizes().vec(), tensor.strides().vec()},
                                name);
    if (is_new) {
      contents.tensors[name] = tensor;
    } else {
      contents.metadata[std::string(kTiePrefix) + name] = first->second;
    }
  }
  write_file(file, serialize_safetensors(contents));
}

StateDict read_packed_file(const std::filesystem::path& file) {
  auto bytes = read_file(file);
  Safetensors contents;
  try {
    contents = parse_packed(std::move(bytes));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {  // The parsers' messages speak of their own insides.
    C10_THROW_ERROR(ValueError,
                    file.string() + ": it is damaged, or was not written by boat::save_packed");
  }
  const auto& version = contents.metadata[kPackedVersionKey];
  TORCH_CHECK_VALUE(version == kPackedVersion, file.string(), ": it has format version ", version,
                    ", but this release reads up to version ", kPackedVersion);
  return std::move(contents.tensors);
}

}  // namespace boat::detail
