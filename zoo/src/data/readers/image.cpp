#include <boat/zoo/data/image.h>

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>
#include <turbojpeg.h>

#include <memory>

#include <boat/detail/errors.h>
#include <boat/detail/files.h>
#include "image_decoders.h"

namespace boat::zoo {
namespace {

constexpr int kJpegQuality = 85;

using Jpeg = std::unique_ptr<void, void (*)(tjhandle)>;

}  // namespace

at::Tensor decode_image(std::string_view bytes) {
  const bool is_png = bytes.starts_with("\x89PNG");
  TORCH_CHECK_VALUE(is_png || bytes.starts_with("\xFF\xD8"), "it is not a PNG or JPEG image");
  return (is_png ? decode_png(bytes) : decode_jpeg(bytes)).permute({2, 0, 1});
}

at::Tensor read_image(const std::filesystem::path& file) {
  const auto bytes = detail::read_file(file);
  return detail::with_file_context(file, [&] { return decode_image(bytes); });
}

at::Tensor fit_image(const at::Tensor& image, at::IntArrayRef shape, bool crop) {
  TORCH_CHECK_VALUE(shape.size() == 3 && (shape[0] == 1 || shape[0] == 3),
                    "an image cannot be fitted to the shape ", shape);
  auto fitted = image;
  if (crop) {
    const auto height =
        std::clamp<std::int64_t>(image.size(2) * shape[1] / shape[2], 1, image.size(1));
    const auto width =
        std::clamp<std::int64_t>(image.size(1) * shape[2] / shape[1], 1, image.size(2));
    fitted = image.narrow(1, (image.size(1) - height) / 2, height)
                 .narrow(2, (image.size(2) - width) / 2, width);
  }
  if (fitted.sizes().slice(1) != shape.slice(1)) {
    const auto batch = fitted.unsqueeze(0).contiguous(at::MemoryFormat::ChannelsLast);
    fitted = at::_upsample_bicubic2d_aa(batch, shape.slice(1), /*align_corners=*/false)[0];
  }
  if (shape[0] == 1 && fitted.size(0) == 3) {
    const auto luma = at::tensor({0.299F, 0.587F, 0.114F}).view({3, 1, 1});
    fitted = (fitted * luma).sum(0, /*keepdim=*/true).round().to(at::kByte);
  }
  return fitted.expand(shape).contiguous();
}

std::string encode_jpeg(const at::Tensor& image) {
  const auto pixels = image.expand({3, -1, -1}).permute({1, 2, 0}).contiguous();
  const Jpeg jpeg(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  tj3Set(jpeg.get(), TJPARAM_QUALITY, kJpegQuality);
  tj3Set(jpeg.get(), TJPARAM_SUBSAMP, TJSAMP_444);
  unsigned char* buffer = nullptr;
  std::size_t size = 0;
  const auto release = c10::make_scope_exit([&] { tj3Free(buffer); });
  TORCH_CHECK(tj3Compress8(jpeg.get(), pixels.const_data_ptr<std::uint8_t>(), pixels.size(1), 0,
                           pixels.size(0), TJPF_RGB, &buffer, &size) == 0,
              tj3GetErrorStr(jpeg.get()));
  return {buffer, buffer + size};
}

}  // namespace boat::zoo
