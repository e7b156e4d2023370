#include <boat/zoo/data/image.h>

#include <png.h>

#include <boat/zoo/data/image_folder.h>
#include "sample_files.h"
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

TEST(Image, PngIsExactWithWhiteBehindTransparency) {
  const auto colour = at::randint(256, {3, 5, 7}, at::kByte);
  EXPECT_TRUE(same(zoo::decode_image(png_bytes(colour)), colour));
  const auto grey = colour.slice(0, 0, 1);
  EXPECT_TRUE(same(zoo::decode_image(png_bytes(grey)), grey.expand({3, 5, 7})));
  const auto clear = at::cat({colour, at::zeros_like(grey)});
  EXPECT_TRUE(same(zoo::decode_image(png_bytes(clear)), at::full_like(colour, 255)));
}

/// Encodes RGB bytes, [3, height, width], interlaced and with 16 bits, and Exif after the pixels.
std::string elaborate_png(const at::Tensor& image, std::string exif = "") {
  std::string bytes;
  auto* png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  auto* info = png_create_info_struct(png);
  png_set_write_fn(
      png, &bytes,
      [](png_structp self, png_bytep data, std::size_t size) {
        static_cast<std::string*>(png_get_io_ptr(self))->append(data, data + size);
      },
      [](png_structp) {});
  png_set_IHDR(png, info, image.size(2), image.size(1), 16, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_ADAM7,
               0, 0);
  png_write_info(png, info);
  const auto pixels = image.permute({1, 2, 0}).repeat_interleave(2, 2).contiguous();
  std::vector<png_bytep> rows;
  for (const auto& row : pixels.unbind()) rows.push_back(row.data_ptr<std::uint8_t>());
  png_write_image(png, rows.data());
  if (!exif.empty())
    png_set_eXIf_1(png, info, exif.size(), reinterpret_cast<png_bytep>(exif.data()));
  png_write_end(png, info);
  png_destroy_write_struct(&png, &info);
  return bytes;
}

std::string exif_block(char orientation) {
  return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation + std::string(6, '\0');
}

TEST(Image, PngMayBeInterlacedWithSixteenBitsAndTurnedByExif) {
  const auto image = at::randint(256, {3, 11, 19}, at::kByte);
  EXPECT_TRUE(same(zoo::decode_image(elaborate_png(image)), image));
  EXPECT_TRUE(
      same(zoo::decode_image(elaborate_png(image, exif_block(6))), image.rot90(-1, {1, 2})));
}

TEST(Image, AHarmlessWarningNeitherRefusesAJpegNorHidesItsTruncation) {
  const auto plain = zoo::encode_jpeg(tinted(0, 64));
  const auto odd_profile = std::string(plain).insert(2, "\xFF\xE2\0\x12ICC_PROFILE\0\x02\x01xx"s);
  const auto odd_version = std::string(plain).replace(plain.find("JFIF") + 5, 1, "\x09");
  const auto stray_bytes = std::string(plain).insert(plain.find("\xFF\xC0"), "xyz");
  for (const auto& bytes : {odd_profile, odd_version, stray_bytes}) {
    EXPECT_TRUE(same(zoo::decode_image(bytes), zoo::decode_image(plain)));
    for (const auto* end : {"", "\xFF\xD9"})
      EXPECT_ERROR("truncated or damaged",
                   zoo::decode_image(bytes.substr(0, bytes.size() * 3 / 4) + end));
  }
}

TEST(Image, JpegIsTurnedAsItsExifDataSays) {
  const auto plain = zoo::encode_jpeg(at::randint(256, {3, 8, 16}, at::kByte));
  const auto stored = zoo::decode_image(plain);
  const auto oriented = [&](char orientation) {
    const auto exif = "\xFF\xE1\0\x22"s + "Exif\0\0"s + exif_block(orientation);
    return zoo::decode_image(std::string(plain).insert(2, exif));
  };
  EXPECT_TRUE(same(oriented(1), stored));
  EXPECT_TRUE(same(oriented(2), stored.flip(2)));
  EXPECT_TRUE(same(oriented(3), stored.rot90(2, {1, 2})));
  EXPECT_TRUE(same(oriented(5), stored.transpose(1, 2)));
  EXPECT_TRUE(same(oriented(6), stored.rot90(-1, {1, 2})));
  EXPECT_TRUE(same(oriented(8), stored.rot90(1, {1, 2})));
}

TEST(Image, DamageAndAbsurdSizesAreRefused) {
  const auto image = tinted(0, 64);
  auto jpeg = zoo::encode_jpeg(image);
  for (const auto& bytes : {png_bytes(image), jpeg}) {
    EXPECT_ERROR("truncated or damaged", zoo::decode_image(bytes.substr(0, bytes.size() * 3 / 4)));
  }
  EXPECT_ERROR("not a PNG or JPEG image", zoo::decode_image("GIF89a"));
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xEA\x60\xEA\x60");
  EXPECT_ERROR("60000 x 60000 pixels", zoo::decode_image(jpeg));
}

TEST(Image, FittingKeepsAllOfItUnlessToldToCrop) {
  const auto wide = at::zeros({3, 20, 60}, at::kByte);
  wide[1].slice(1, 20, 40).fill_(200);
  EXPECT_EQ(zoo::fit_image(wide, {3, 9, 9})[1][4].gt(100).sum().item<int>(), 3);
  EXPECT_TRUE(same(zoo::fit_image(wide, {3, 5, 5}, true)[1], at::full({5, 5}, 200, at::kByte)));
  EXPECT_TRUE(same(zoo::fit_image(wide, {1, 30, 30}, true), at::full({1, 30, 30}, 117, at::kByte)));
}

TEST(ImageFolder, HoldsOutAFifthOfEachClassAndTellsWhatItLeftOut) {
  const ScratchFolder folder;
  auto files = image_files("pets/", 10);
  files["pets/red/photo.webp"] = "RIFF";
  write_files(folder / "plain", files);
  write_archive(folder / "pets.zip", files);
  for (const auto* source : {"plain", "plain/pets/", "pets.zip"}) {
    const auto data = zoo::read_image_folder(folder / source, 6);
    EXPECT_THAT(data.classes, ElementsAre("blue", "green", "red"));
    EXPECT_THAT(data.train.inputs.sizes(), ElementsAre(18, 3, 6, 6));
    EXPECT_THAT(data.test.label_span(), testing::IsSupersetOf({0, 1, 2}));
    EXPECT_TRUE(same(2 - data.train.inputs.sum({2, 3}).argmax(1), data.train.labels));
    EXPECT_THAT(data.notes.back(), testing::HasSubstr("photo.webp"));
    EXPECT_EQ(zoo::typical_side(folder / source), 10);
  }
}

TEST(ImageFolder, AClassInAnotherFormatDoesNotVanish) {
  const auto image = png_bytes(tinted(0, 9));
  for (auto files : {image_files("pets/", 4), Files{{"pets/cats/1.png", image}}}) {
    const ScratchFolder folder;
    files.insert({{"pets/dogs/1.heic", "?"}, {"pets/annotations/1.xml", ""}});
    write_files(folder.path(), files);
    EXPECT_ERROR("the class 'dogs' has no PNG or JPEG", zoo::read_image_folder(folder.path(), 4));
  }
}

TEST(ImageFolder, NeverTakesSplitsForClasses) {
  const auto read = [](const std::string& train, const std::string& test) {
    const ScratchFolder folder;
    for (const auto& split : {train, test}) write_files(folder.path(), image_files(split + "/", 4));
    return zoo::read_image_folder(folder.path(), 4);
  };
  EXPECT_EQ(read("TRAIN", "TEST").test.size(), 24);
  EXPECT_EQ(read("seg_training_set", "Validation").test.size(), 24);
  EXPECT_ERROR("unclear which are the classes", read("apprendre", "essayer"));
}

TEST(ImageFolder, KeepsAGivenSplitAndNamesWhatIsWrong) {
  const ScratchFolder folder;
  const auto read = [&] { return zoo::read_image_folder(folder.path(), 6); };
  const auto image = png_bytes(tinted(0, 9));
  write_files(folder.path(), {{"train/red/1.png", image}});
  EXPECT_ERROR("at least two folders", read());
  write_files(folder.path(), image_files("train/", 10));
  write_files(folder.path(), {{"val/red/1.png", image}});
  EXPECT_THAT(read().test.label_span(), ElementsAre(2));
  write_files(folder.path(), {{"val/pink/1.png", image}});
  EXPECT_ERROR("'pink', which has no training images", read());
  write_files(folder.path(), {{"train/red/empty.jpg", ""}});
  EXPECT_ERROR("empty.jpg: it is not a PNG or JPEG image", read());
}

}  // namespace
}  // namespace boat::test
