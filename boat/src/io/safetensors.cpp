#include <boat/detail/safetensors.h>

#include <ATen/ATen.h>
#include <c10/util/hash.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace boat::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "Bytes are copied as they are stored.");

using Type = std::pair<std::string_view, at::ScalarType>;
constexpr std::array kTypes{Type{"BOOL", at::kBool},
                            Type{"U8", at::kByte},
                            Type{"I8", at::kChar},
                            Type{"I16", at::kShort},
                            Type{"I32", at::kInt},
                            Type{"I64", at::kLong},
                            Type{"F16", at::kHalf},
                            Type{"BF16", at::kBFloat16},
                            Type{"F32", at::kFloat},
                            Type{"F64", at::kDouble},
                            Type{"U16", at::kUInt16},
                            Type{"U32", at::kUInt32},
                            Type{"U64", at::kUInt64},
                            Type{"C64", at::kComplexFloat},
                            Type{"F8_E4M3", at::kFloat8_e4m3fn},
                            Type{"F8_E5M2", at::kFloat8_e5m2}};
constexpr const char* kMetadataKey = "__metadata__";
constexpr std::uint64_t kLongestHeader = 100'000'000;
constexpr const char* kChecksumKey = "boat_sha1";
/// Says that there is a checksum, so that damage to its key cannot pass for a file without one.
constexpr const char* kHasChecksumKey = "boat_checked";
constexpr std::size_t kChecksumDigits = 40;

/// Returns the place of the checksum's digits in a file's metadata.
std::size_t checksum_place(const std::string& bytes) {
  const auto key = c10::str('"', kChecksumKey, "\":\"");
  const auto place = bytes.find(key);
  return place == std::string::npos ? place : place + key.size();
}

/// Returns the SHA-1 of a file's bytes with zeros for its checksum, and leaves those in.
std::string checksum_of(std::string& bytes) {
  if (const auto place = checksum_place(bytes); place != std::string::npos)
    bytes.replace(place, kChecksumDigits, kChecksumDigits, '0');
  return c10::sha1(bytes).str();
}

using Range = std::array<std::uint64_t, 2>;

at::Tensor parse_tensor(const std::string& name, const nlohmann::json& entry, Range range,
                        std::string_view data) {
  const auto type_name = entry.at("dtype").get<std::string>();
  const auto* type = std::ranges::find(kTypes, type_name, &Type::first);
  TORCH_CHECK_VALUE(type != kTypes.end(), "'", name, "' has the unknown type ", type_name);
  const auto shape = entry.at("shape").get<std::vector<std::int64_t>>();
  auto bytes = static_cast<double>(at::elementSize(type->second));
  for (const auto size : shape) bytes *= static_cast<double>(size);
  const auto [begin, end] = range;
  TORCH_CHECK_VALUE(end <= data.size(), "it is truncated within '", name, "'");
  TORCH_CHECK_VALUE(begin <= end && bytes == static_cast<double>(end - begin), "the shape of '",
                    name, "' does not match its bytes");

  auto tensor = at::empty(shape, type->second);
  data.copy(static_cast<char*>(tensor.data_ptr()), tensor.nbytes(), begin);  // It may be unaligned.
  return tensor;
}

Safetensors parse_unchecked(std::string_view bytes) {
  std::uint64_t length = 0;
  TORCH_CHECK_VALUE(bytes.size() > sizeof length, "it is truncated within its header");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  TORCH_CHECK_VALUE(length <= kLongestHeader && bytes.front() == '{',
                    "it is not a safetensors file");
  TORCH_CHECK_VALUE(length <= bytes.size(), "it is truncated within its header");
  const auto header = nlohmann::json::parse(bytes.substr(0, length));
  const auto data = bytes.substr(length);

  Safetensors contents;
  std::vector<std::pair<Range, std::string>> ranges;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) {
      item.value().get_to(contents.metadata);
    } else {
      ranges.emplace_back(item.value().at("data_offsets").get<Range>(), item.key());
    }
  }
  std::ranges::sort(ranges);
  std::uint64_t position = 0;
  for (const auto& [range, name] : ranges) {
    TORCH_CHECK_VALUE(range[0] == position, "'", name, "' does not start where the last one ends");
    contents.tensors[name] = parse_tensor(name, header.at(name), range, data);
    position = range[1];
  }
  TORCH_CHECK_VALUE(position == data.size(), "it has bytes after its last tensor");
  return contents;
}

}  // namespace

Safetensors parse_safetensors(std::string bytes, bool needs_checksum) {
  auto contents = parse_unchecked(bytes);
  const bool is_marked = contents.metadata.erase(kHasChecksumKey) > 0;
  if (const auto stored = contents.metadata.extract(kChecksumKey);
      stored || is_marked || needs_checksum) {
    TORCH_CHECK_VALUE(
        stored && stored.mapped() == checksum_of(bytes),
        "it is damaged, or was changed after it was saved: its checksum does not match");
  }
  return contents;
}

std::string serialize_safetensors(const Safetensors& contents) {
  // The widest types go first, which aligns every tensor for readers that map the file.
  std::vector<std::pair<std::string, at::Tensor>> tensors(contents.tensors.begin(),
                                                          contents.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& item) { return item.second.element_size(); });
  auto header = nlohmann::ordered_json::object();
  auto metadata = contents.metadata;
  metadata[kHasChecksumKey] = "true";
  metadata[kChecksumKey] = std::string(kChecksumDigits, '0');
  header[kMetadataKey] = metadata;
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const auto* type = std::ranges::find(kTypes, tensor.scalar_type(), &Type::second);
    TORCH_CHECK_VALUE(type != kTypes.end(), "'", name, "' has the type ", tensor.scalar_type(),
                      ", which cannot be stored");
    const auto dense = tensor.detach().cpu().resolve_conj().contiguous();
    header[name] = {{"dtype", type->first},
                    {"shape", dense.sizes().vec()},
                    {"data_offsets", Range{data.size(), data.size() + dense.nbytes()}}};
    data.append(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
  }
  auto text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
  auto bytes = std::string(length.begin(), length.end()) + text + data;
  const auto checksum = checksum_of(bytes);
  bytes.replace(checksum_place(bytes), kChecksumDigits, checksum);
  return bytes;
}

}  // namespace boat::detail
