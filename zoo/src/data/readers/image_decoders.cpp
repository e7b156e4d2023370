// Both libraries report an error through a function that must not return. Here it throws, which
// unwinds through their frames as their own longjmp would.

#include "image_decoders.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>
#include <libexif/exif-data.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

// clang-format off: jerror.h lists its messages by what jpeglib.h defines.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace boat::zoo {
namespace {

constexpr std::int64_t kMostPixels = 100'000'000;

/// Returns room for the pixels, [height, width, channels].
at::Tensor allocate(std::int64_t height, std::int64_t width, std::int64_t channels) {
  TORCH_CHECK_VALUE(height > 0 && width > 0 && height <= kMostPixels / width, "its header gives ",
                    width, " x ", height, " pixels, but the limit is 100 million");
  return at::empty({height, width, channels}, at::kByte);
}

/// Applies Exif's orientation, 1 to 8, to pixels, [height, width, channels].
/// @param bytes A JPEG file, or an Exif block.
at::Tensor turn_upright(at::Tensor pixels, std::string_view bytes) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()),
      exif_data_unref);
  const auto* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return pixels;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  if (orientation >= 5 && orientation <= 8) pixels = pixels.transpose(0, 1);
  if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
    pixels = pixels.flip(1);
  }
  if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
    pixels = pixels.flip(0);
  }
  return pixels;
}

[[noreturn]] void refuse_png(png_structp /*png*/, const char* cause) {
  C10_THROW_ERROR(ValueError, c10::str("the PNG image is truncated or damaged (", cause, ")"));
}

void read_png_bytes(png_structp png, png_bytep to, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it ends early");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
}

[[noreturn]] void refuse_jpeg(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  jpeg->err->format_message(jpeg, cause.data());
  C10_THROW_ERROR(ValueError,
                  c10::str("the JPEG image is truncated or damaged (", cause.data(), ")"));
}

/// Refuses the warnings after which libjpeg makes up pixels. The others are about the oddities that
/// cameras and editors leave in a file's headers.
void judge_jpeg_warning(j_common_ptr jpeg, int level) {
  constexpr std::array kHarmless{JWRN_ADOBE_XFORM, JWRN_BOGUS_ICC, JWRN_EXTRANEOUS_DATA,
                                 JWRN_JFIF_MAJOR, JWRN_NOT_SEQUENTIAL};
  if (level < 0 && std::ranges::count(kHarmless, jpeg->err->msg_code) == 0) refuse_jpeg(jpeg);
}

}  // namespace

at::Tensor decode_png(std::string_view bytes) {
  auto* png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, refuse_png,
                                     [](png_structp, const char*) {});
  auto* info = png_create_info_struct(png);
  const auto release = c10::make_scope_exit([&] { png_destroy_read_struct(&png, &info, nullptr); });
  TORCH_CHECK(info != nullptr, "libpng could not start");
  png_set_read_fn(png, &bytes, read_png_bytes);
  png_read_info(png, info);
  auto pixels = allocate(png_get_image_height(png, info), png_get_image_width(png, info), 3);

  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_alpha_mode_fixed(png, PNG_ALPHA_PNG, PNG_DEFAULT_sRGB);  // Converts any other gamma.
  const png_color_16 white{.index = 0, .red = 255, .green = 255, .blue = 255, .gray = 255};
  png_set_background_fixed(png, &white, PNG_BACKGROUND_GAMMA_SCREEN, /*need_expand=*/0, 0);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  TORCH_CHECK(std::cmp_equal(png_get_rowbytes(png, info), pixels.stride(0)),
              "libpng gave no RGB rows");
  for (int pass = 0; pass < passes; ++pass) {
    for (std::int64_t row = 0; row < pixels.size(0); ++row)
      png_read_row(png, pixels.data_ptr<std::uint8_t>() + row * pixels.stride(0), nullptr);
  }
  // Exif may follow the pixels. They are whole by now, so a file that has lost its end is still
  // read.
  if (bytes.find("eXIf") != std::string_view::npos) png_read_end(png, info);

  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &size, &exif) == 0) return pixels;
  return turn_upright(pixels, std::string("Exif\0\0", 6).append(exif, exif + size));
}

at::Tensor decode_jpeg(std::string_view bytes) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = refuse_jpeg;
  errors.emit_message = judge_jpeg_warning;
  const auto release = c10::make_scope_exit([&] { jpeg_destroy_decompress(&jpeg); });
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_read_header(&jpeg, /*require_image=*/TRUE);
  const bool inks = jpeg.jpeg_color_space == JCS_CMYK || jpeg.jpeg_color_space == JCS_YCCK;
  jpeg.out_color_space = inks ? JCS_CMYK : JCS_RGB;
  auto pixels = allocate(jpeg.image_height, jpeg.image_width, inks ? 4 : 3);
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < jpeg.output_height) {
    auto* row = pixels.data_ptr<std::uint8_t>() + jpeg.output_scanline * pixels.stride(0);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_decompress(&jpeg);
  if (inks) {  // They are stored inverted, so 255 is no ink.
    pixels = (pixels.slice(2, 0, 3) * (pixels.slice(2, 3) / 255)).round().to(at::kByte);
  }
  return turn_upright(pixels, bytes);
}

}  // namespace boat::zoo
