#pragma once

#include <ATen/ATen.h>

#include <filesystem>
#include <string>

#include <boat/zoo/train/files.h>

namespace boat::test {

inline constexpr const char* kTrainImages = "train-images-idx3-ubyte";
inline constexpr const char* kTrainLabels = "train-labels-idx1-ubyte";
inline constexpr const char* kTestImages = "t10k-images-idx3-ubyte";
inline constexpr const char* kTestLabels = "t10k-labels-idx1-ubyte";

inline std::string idx_bytes(const at::Tensor& values) {
  std::string bytes{0, 0, 8, static_cast<char>(values.dim())};
  for (const auto size : values.sizes()) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  const auto dense = values.to(at::kByte).contiguous();
  return bytes.append(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
}

/// Writes noisy 12 x 12 images in three classes, 1, 2 and 5, each with its own bright band.
inline void write_idx_folder(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  const auto write = [&](const char* image_file, const char* label_file, std::int64_t count) {
    const auto classes = at::arange(count).remainder(3);
    const auto band = at::arange(12).floor_divide(4).view({1, 12, 1}) == classes.view({-1, 1, 1});
    zoo::write_file(folder / image_file, idx_bytes(200 * band + at::randint(50, {count, 12, 12})));
    zoo::write_file(folder / label_file, idx_bytes(classes * classes + 1));
  };
  write(kTrainImages, kTrainLabels, 96);
  write(kTestImages, kTestLabels, 30);
}

}  // namespace boat::test
