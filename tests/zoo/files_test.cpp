#include <boat/zoo/train/files.h>

#include <boat/zoo/train/safetensors.h>
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

using namespace std::string_literals;

std::string safetensors_bytes(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

TEST(Files, AFailedWriteLeavesTheOldFileWhole) {
  const ScratchFolder folder;
  zoo::write_file(folder / "a", "old");
  std::filesystem::create_directory(folder / "a.partial");
  EXPECT_ERROR("a could not be written", zoo::write_file(folder / "a", "new"));
  EXPECT_EQ(zoo::read_file(folder / "a"), "old");
  EXPECT_ERROR("b: No such file", zoo::read_file(folder / "b"));
}

TEST(Files, AFolderTakesOneLockAtATime) {
  const ScratchFolder folder;
  {
    const zoo::FolderLock first(folder.path());
    EXPECT_ERROR("is in use", zoo::FolderLock(folder.path()));
  }
  EXPECT_NO_THROW(zoo::FolderLock(folder.path()));
}

TEST(Safetensors, RoundTripsEveryTypeAndLayoutInTheSameBytes) {
  zoo::Safetensors saved{.tensors = {{"scalar", at::scalar_tensor(3, at::kLong)},
                                     {"empty", at::zeros({0, 2})},
                                     {"strided \"é\"", at::rand({3, 5}).t()}},
                         .metadata = {{"key", "value"}}};
  for (const auto type : {at::kBool, at::kByte, at::kChar, at::kShort, at::kInt, at::kHalf,
                          at::kBFloat16, at::kDouble}) {
    saved.tensors[c10::toString(type)] = at::arange(3).to(type);
  }
  const ScratchFolder folder;
  zoo::write_safetensors(folder / "a", saved);
  const auto loaded = zoo::read_safetensors(folder / "a");
  EXPECT_TRUE(same(loaded.tensors, saved.tensors));
  EXPECT_EQ(loaded.metadata, saved.metadata);
  zoo::write_safetensors(folder / "b", loaded);
  EXPECT_EQ(zoo::read_file(folder / "a"), zoo::read_file(folder / "b"));
}

TEST(Safetensors, AnyFlippedBitIsRefusedWithTheFilesName) {
  const ScratchFolder folder;
  zoo::write_safetensors(folder / "weights", {{{"w", at::ones({3})}}, {{"key", "value"}}});
  const auto good = zoo::read_file(folder / "weights");
  std::string damaged;
  for (std::size_t bit = 0; bit < 8 * good.size(); ++bit) {
    damaged = good;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    EXPECT_ANY_THROW(detail::parse_safetensors(damaged)) << "bit " << bit;
  }
  zoo::write_file(folder / "weights", damaged);
  EXPECT_ERROR("weights: it is damaged", zoo::read_safetensors(folder / "weights"));
}

TEST(Safetensors, AFileWithTheFirstKindOfChecksumStillOpens) {
  EXPECT_THAT(zoo::read_safetensors(BOAT_FIXTURES "/version4/weights.safetensors").tensors,
              testing::Not(testing::IsEmpty()));
}

TEST(Safetensors, ReadsUnalignedDataAndRefusesDamage) {
  const ScratchFolder folder;
  const auto read = [&](const std::string& bytes) {
    zoo::write_file(folder / "file", bytes);
    return zoo::read_safetensors(folder / "file");
  };
  const auto header = [](const std::string& shape, const std::string& offsets) {
    return R"({"w":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}} ";
  };
  const auto one = "\0\0\x80\x3F"s;
  const auto good = safetensors_bytes(header("[1]", "[0,4]"), one);
  EXPECT_TRUE(same(read(good).tensors.at("w"), at::ones({1})));

  for (std::size_t size = 0; size < good.size(); ++size) {
    EXPECT_ERROR("file: it is truncated", read(good.substr(0, size)));
  }
  EXPECT_ERROR("bytes after its last tensor", read(good + "x"));
  EXPECT_ERROR("not a safetensors file", read("PK\x03\x04 a zip archive"));
  EXPECT_ERROR("does not start where", read(safetensors_bytes(header("[1]", "[4,8]"), one + one)));
  EXPECT_ERROR("does not match its bytes",
               read(safetensors_bytes(header("[4611686018427387905]", "[0,4]"), one)));
  EXPECT_ERROR("negative", read(safetensors_bytes(header("[-1,-1]", "[0,4]"), one)));
}

}  // namespace
}  // namespace boat::test
