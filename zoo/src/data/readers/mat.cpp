#include <ATen/ATen.h>
#include <matio.h>

#include <array>
#include <fstream>
#include <map>
#include <memory>
#include <numeric>

#include <boat/detail/errors.h>
#include <boat/zoo/data/svhn.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr double kMostMatBytes = std::numeric_limits<int>::max();
constexpr std::uintmax_t kHeaderBytes = 128;

/// matio tells of damage only through its log.
thread_local std::string complaint;

/// Walks the tags of a version 5 file, since matio takes a truncated array for a whole one.
void check_whole(const fs::path& file, bool big_endian) {
  const auto size = fs::file_size(file);
  std::ifstream stream(file, std::ios::binary);
  auto position = kHeaderBytes;
  std::array<char, 8> tag{};  // The element's type, then its length.
  while (stream.seekg(static_cast<std::streamoff>(position)).read(tag.data(), tag.size())) {
    std::uintmax_t length = 0;
    for (int i = 0; i < 4; ++i) {
      length = length << 8 | static_cast<std::uint8_t>(tag.at(big_endian ? 4 + i : 7 - i));
    }
    position += tag.size() + length;
  }
  TORCH_CHECK_VALUE(position == size, "it is truncated or damaged: its contents end at byte ",
                    position, ", but the file has ", size);
}

at::ScalarType type_of(const matvar_t& array) {
  static const std::map<matio_classes, at::ScalarType> types{
      {MAT_C_UINT8, at::kByte},    {MAT_C_INT8, at::kChar},     {MAT_C_INT16, at::kShort},
      {MAT_C_INT32, at::kInt},     {MAT_C_INT64, at::kLong},    {MAT_C_SINGLE, at::kFloat},
      {MAT_C_DOUBLE, at::kDouble}, {MAT_C_UINT16, at::kUInt16}, {MAT_C_UINT32, at::kUInt32}};
  TORCH_CHECK_VALUE(types.contains(array.class_type) && array.isComplex == 0, "'", array.name,
                    "' is not an array of real numbers");
  return types.at(array.class_type);
}

at::Tensor read_array(const fs::path& file, const std::string& variable) {
  TORCH_CHECK_VALUE(fs::is_regular_file(file), "there is no such file");
  complaint.clear();
  Mat_LogInitFunc("boat", [](int /*level*/, const char* message) { complaint = message; });
  const std::unique_ptr<mat_t, int (*)(mat_t*)> mat(Mat_Open(file.c_str(), MAT_ACC_RDONLY),
                                                    Mat_Close);
  TORCH_CHECK_VALUE(mat && Mat_GetVersion(mat.get()) != MAT_FT_MAT4,
                    "it is not a MAT file of version 5 or later, or is truncated in its header");
  if (Mat_GetVersion(mat.get()) == MAT_FT_MAT5) {
    check_whole(file, std::ifstream(file).seekg(kHeaderBytes - 2).get() == 'M');
  }

  const std::unique_ptr<matvar_t, void (*)(matvar_t*)> array(
      Mat_VarReadInfo(mat.get(), variable.c_str()), Mat_VarFree);
  TORCH_CHECK_VALUE(complaint.empty(), "it is damaged (", complaint, ")");
  TORCH_CHECK_VALUE(array && array->dims != nullptr, "it has no variable '", variable, "'");
  const auto type = type_of(*array);
  // The first index runs fastest, so the memory is that of a tensor with the sizes reversed.
  std::vector<std::int64_t> reversed(array->dims, array->dims + array->rank);
  auto bytes = static_cast<double>(at::elementSize(type));
  for (const auto size : reversed) bytes *= static_cast<double>(size);
  TORCH_CHECK_VALUE(bytes > 0 && bytes <= kMostMatBytes, "its header gives '", variable,
                    "' the shape ", at::IntArrayRef(reversed),
                    ", which is empty or past the limit of 2 GiB");
  std::ranges::reverse(reversed);

  TORCH_CHECK_VALUE(Mat_VarReadDataAll(mat.get(), array.get()) == 0 && complaint.empty() &&
                        array->data != nullptr,
                    "'", variable, "' is damaged (", complaint, ")");
  std::vector<std::int64_t> order(reversed.size());
  std::iota(order.rbegin(), order.rend(), 0);
  return at::from_blob(array->data, reversed, type).clone().permute(order);
}

}  // namespace

at::Tensor read_mat(const fs::path& file, const std::string& variable) {
  return detail::with_file_context(file, [&] { return read_array(file, variable); });
}

}  // namespace boat::zoo
