#include <boat/zoo/data/svhn.h>

#include <ATen/ATen.h>

#include "find_file.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

Examples read_split(const fs::path& file) {
  const auto images = read_mat(file, "X");
  const auto labels = read_mat(file, "y").flatten().to(at::kDouble);
  TORCH_CHECK_VALUE(images.scalar_type() == at::kByte && images.dim() == 4 && images.size(2) == 3,
                    file.string(), ": X must be bytes, [height, width, 3, count], got ",
                    images.scalar_type(), " of shape ", images.sizes());
  TORCH_CHECK_VALUE(labels.size(0) == images.size(3), file.string(), ": y has ", labels.size(0),
                    " labels, but X has ", images.size(3), " images");
  const auto strange = labels.masked_select(~at::isin(labels, at::arange(11, at::kDouble)));
  TORCH_CHECK_VALUE(strange.numel() == 0, file.string(), ": y has the label ",
                    strange[0].item<double>(), ", but labels run from 1 to 10");
  return {images.permute({3, 2, 0, 1}).contiguous(), labels.to(at::kLong).remainder(10)};
}

}  // namespace

Dataset read_svhn(const fs::path& folder) {
  TORCH_CHECK_VALUE(fs::is_directory(folder), folder.string(), ": there is no such folder");
  const auto train_file = find_file(folder, "train_32x32", ".mat");
  TORCH_CHECK_VALUE(!train_file.empty(), (folder / "train_32x32.mat").string(), " is missing");
  const auto train = read_split(train_file);
  auto digits = modules::numbered_names("", 10, 0);
  const auto test_file = find_file(folder, "test_32x32", ".mat");
  if (test_file.empty()) return hold_out(train, std::move(digits));

  const auto test = read_split(test_file);
  TORCH_CHECK_VALUE(test.inputs.sizes().slice(1) == train.inputs.sizes().slice(1),
                    test_file.string(), " has images of size ", test.inputs.sizes().slice(1),
                    ", but ", train_file.string(), " has ", train.inputs.sizes().slice(1));
  return {.train = train, .test = test, .classes = std::move(digits)};
}

}  // namespace boat::zoo
