#include "html.h"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <boat/zoo/analysis/chart.h>
#include <boat/zoo/data/image.h>

namespace boat::zoo::html {
namespace {

constexpr std::int64_t kThumbnailSide = 56;

}  // namespace

std::string element(const char* tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escape_markup(text));
}

std::string row(const char* tag, const std::vector<std::string>& cells) {
  std::string text = "<tr>";
  for (const auto& cell : cells) text += element(tag, cell);
  return text + "</tr>\n";
}

std::string picture(const at::Tensor& images) {
  std::vector<at::Tensor> thumbnails;
  for (const auto& image : images.unbind()) {
    thumbnails.push_back(fit_image(image, {image.size(0), kThumbnailSide, kThumbnailSide}));
  }
  const auto jpeg = encode_jpeg(at::cat(thumbnails, 2));
  std::vector<unsigned char> base64(4 * (jpeg.size() / 3 + 2));
  base64.resize(EVP_EncodeBlock(base64.data(), reinterpret_cast<const unsigned char*>(jpeg.data()),
                                static_cast<int>(jpeg.size())));
  return R"(<img alt="examples" src="data:image/jpeg;base64,)" +
         std::string(base64.begin(), base64.end()) + "\">";
}

}  // namespace boat::zoo::html
