#include <boat/zoo/data/archive.h>
#include <boat/zoo/data/cifar.h>
#include <boat/zoo/data/cub.h>
#include <boat/zoo/data/svhn.h>
#include <boat/zoo/train/files.h>
#include "sample_files.h"
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class Readers : public testing::Test {
 protected:
  static Files contents(const fs::path& source) {
    Files found;
    zoo::for_each_file(
        source, [](const fs::path& /*name*/) { return true; },
        [&](const fs::path& name, std::string_view bytes) { found[name] = bytes; });
    return found;
  }

  /// Writes the files into a new archive, and returns its folder.
  [[nodiscard]] std::string packed(const Files& files) const {
    write_archive(folder / "packed/data.tar.gz", files);
    return folder / "packed";
  }

  [[nodiscard]] zoo::ConceptTable table_of(const std::string& text) const {
    zoo::write_file(folder / "table.csv", text);
    return zoo::read_concept_table(folder / "table.csv");
  }

  ScratchFolder folder;
};

void replace(std::string& text, const std::string& from, const std::string& to) {
  text.replace(text.find(from), from.size(), to);
}

TEST_F(Readers, AnArchiveReadsLikeAFolderWithoutHiddenFiles) {
  const Files visible{{"a/b.txt", "one"}, {"é ü.txt", ""}, {"big", std::string(200'000, 'x')}};
  auto all = visible;
  all.insert({{"a/.DS_Store", "x"}, {"__MACOSX/a/b.txt", "x"}, {".git/config", "x"}});
  write_files(folder / "plain", all);
  EXPECT_EQ(contents(folder / "plain"), visible);
  for (const auto* name : {"x.tar", "x.tgz", "x.tar.xz", "x.zip"}) {
    write_archive(folder / name, all);
    EXPECT_EQ(contents(folder / name), visible) << name;
  }
}

TEST_F(Readers, AnArchiveWritesNothingAndFollowsNoLink) {
  write_archive(folder / "in/x.tar", {{"../escaped", "x"}, {folder / "absolute", "x"}});
  EXPECT_EQ(contents(folder / "in/x.tar").size(), 2);
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder.path()), {}), 2);
  write_archive(folder / "link.tar", {{"name", "-> " + folder / "in/x.tar"}});
  EXPECT_ERROR("link.tar/name: it is a link", contents(folder / "link.tar"));
}

TEST_F(Readers, ADamagedArchiveIsRefusedByName) {
  const auto file = packed(cifar_files()) + "/data.tar.gz";
  fs::resize_file(file, fs::file_size(file) / 2);
  EXPECT_ERROR("data.tar.gz: it is truncated", contents(file));
  zoo::write_file(file, "<html>Not found</html>");
  EXPECT_ERROR("data.tar.gz: it is truncated, damaged or not an archive", contents(file));
  write_files(folder / "huge", {{"file", ""}});
  fs::resize_file(folder / "huge/file", 300 << 20);
  EXPECT_ERROR("file: it is past the limit", contents(folder / "huge"));
}

TEST_F(Readers, CifarReadsTheSamePackedOrUnpacked) {
  const auto files = cifar_files();
  const auto data = zoo::read_cifar10(packed(files));
  EXPECT_THAT(data.train.inputs.sizes(), ElementsAre(60, 3, 32, 32));
  EXPECT_EQ(data.classes.back(), "j");
  EXPECT_TRUE(same(data.test.inputs.sum({2, 3}).argmax(1), data.test.labels));
  write_files(folder / "plain", files);
  for (const auto* place : {"plain", "plain/cifar-10-batches-bin", "packed/data.tar.gz"}) {
    EXPECT_TRUE(same(zoo::read_cifar10(folder / place).train.inputs, data.train.inputs)) << place;
  }
}

TEST_F(Readers, CifarNamesTheFileThatIsWrong) {
  auto files = cifar_files();
  const std::string name = "cifar-10-batches-bin/data_batch_3.bin";
  files[name].pop_back();
  EXPECT_ERROR("data_batch_3.bin: it is truncated", zoo::read_cifar10(packed(files)));
  files[name].resize(3073);
  EXPECT_ERROR("data_batch_3.bin has 1 records", zoo::read_cifar10(packed(files)));
  files[name][0] = 77;
  EXPECT_ERROR("data_batch_3.bin: it has the label 77", zoo::read_cifar10(packed(files)));
  files.erase(name);
  EXPECT_ERROR("data_batch_3.bin is missing", zoo::read_cifar10(packed(files)));
}

TEST_F(Readers, SvhnIsByColumnAndLabel10IsTheDigit0) {
  const auto images = at::randint(256, {4, 5, 3, 10}, at::kByte);
  const auto labels = at::arange(1, 11, at::kByte).unsqueeze(1);
  write_mat(folder / "train_32x32.mat", {{"X", images}, {"y", labels}});
  EXPECT_ERROR("none can be held out", zoo::read_svhn(folder.path()));
  write_mat(folder / "test_32x32.mat", {{"X", images}, {"y", labels.to(at::kDouble)}});
  const auto data = zoo::read_svhn(folder.path());
  EXPECT_TRUE(same(data.train.inputs[7][2], images.select(3, 7).select(2, 2)));
  EXPECT_THAT(data.test.label_span(), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 0));
}

TEST_F(Readers, SvhnRefusesADamagedFileByName) {
  const auto file = folder / "train_32x32.mat";
  write_svhn(file);
  auto bytes = zoo::read_file(file);
  for (const auto size : {std::size_t{50}, std::size_t{132}, bytes.size() / 2, bytes.size() - 1}) {
    zoo::write_file(file, bytes.substr(0, size));
    EXPECT_THAT(error_of([&] { return zoo::read_svhn(folder.path()); }),
                testing::ContainsRegex("train_32x32.mat: .*truncated"));
  }
  zoo::write_file(file, bytes.replace(5000, 100, 100, 'x'));
  EXPECT_ERROR("damaged", zoo::read_svhn(folder.path()));
  const auto images = at::zeros({2, 2, 3, 2}, at::kByte);
  write_mat(file, {{"X", images}});
  EXPECT_ERROR("no variable 'y'", zoo::read_svhn(folder.path()));
  write_mat(file, {{"X", images}, {"y", at::full({2, 1}, 11, at::kByte)}});
  EXPECT_ERROR("y has the label 11", zoo::read_svhn(folder.path()));
}

TEST_F(Readers, CubKeepsItsSplitPackedOrUnpacked) {
  const auto files = cub_files();
  write_files(folder / "plain", files);
  for (const auto& place : {packed(files), folder / "plain"}) {
    auto data = zoo::read_cub_images(place, 16);
    zoo::read_cub_concepts(place).annotate(data);
    EXPECT_THAT(data.train.inputs.sizes(), ElementsAre(18, 3, 16, 16));
    EXPECT_THAT(data.classes, ElementsAre("001.Red", "002.Green", "003.Blue"));
    EXPECT_TRUE(same(data.test.inputs.sum({2, 3}).argmax(1), data.test.labels));
    EXPECT_THAT(data.test.concepts.sizes(), ElementsAre(6, 112));
    EXPECT_EQ(data.concept_names.front(), "has::2");
    EXPECT_TRUE(same(data.test.concepts.select(1, 0), data.test.labels == 2));
  }
}

TEST_F(Readers, CubConceptsFollowTheVisibleMajorityOfTrainingImages) {
  auto files = cub_files();
  auto& votes = files["CUB_200_2011/attributes/image_attribute_labels.txt"];
  const auto vote = [&](int image, int attribute, const std::string& fields) {
    replace(votes, c10::str("\n", image, " ", attribute, " 0 3 1.500"),
            c10::str("\n", image, " ", attribute, " ", fields));
  };
  for (const int image : {1, 2, 3}) vote(image, 2, "1 3 1.5");     // A tie.
  for (const int image : {1, 2, 4, 8}) vote(image, 5, "1 3 1.5");  // 4 and 8 are for testing.
  for (const int image : {1, 2, 3, 5, 6, 7}) vote(image, 7, "0 1 0  1.5");  // Never visible.
  const auto values = zoo::read_cub_concepts(packed(files)).values[0].slice(0, 0, 4);
  EXPECT_TRUE(same(values, at::tensor({1, 0, 1, 0}).to(at::kBool)));
  votes.resize(votes.find("\n20 1 "));
  EXPECT_ERROR("image_attribute_labels.txt: it is truncated",
               zoo::read_cub_concepts(packed(files)));
}

TEST_F(Readers, CubNamesTheFileThatIsWrong) {
  auto files = cub_files();
  auto& labels = files["CUB_200_2011/image_class_labels.txt"];
  replace(labels, "3 1\n", "3 9\n");
  EXPECT_ERROR("image_class_labels.txt gives 9 for id 3", zoo::read_cub_images(packed(files), 8));
  replace(labels, "3 9\n", "three 1\n");
  EXPECT_ERROR("image_class_labels.txt: line 3: expected a whole number",
               zoo::read_cub_images(packed(files), 8));
  replace(labels, "three", "3");
  std::erase_if(files, [](const auto& file) { return file.first.ends_with("n5.jpg"); });
  EXPECT_ERROR("n5.jpg is missing", zoo::read_cub_images(packed(files), 8));
}

TEST_F(Readers, AConceptTableReadsTheSameHoweverItWasSaved) {
  for (const auto* text :
       {"a,\"b, c\",class\n1,0,007\n0,1,NA\n", "a,\"b, c\",class,\n1e0,0,007,\n0,1,NA,\n,,,\n",
        "Birds\n\na;b, c;class\nyes;No;007\nFALSE;1,0;NA\n",
        "\xEF\xBB\xBF\"class\",a,\"b, c\"\r\n007, 1,0\r\n\r\nNA,0.0,1.0"}) {
    const auto table = table_of(text);
    EXPECT_THAT(table.classes, ElementsAre("007", "NA"));
    EXPECT_THAT(table.concepts, ElementsAre("a", "b, c"));
    EXPECT_TRUE(same(table.values, at::eye(2, at::kBool)));
  }
  EXPECT_ERROR("table.csv: row 2, column 'a': expected 0 or 1", table_of("a,class\n1,x\n2,y\n"));
  EXPECT_ERROR("the class 'x' is named twice", table_of("a,class\n1,x\n0,x\n"));
  EXPECT_ERROR("a column of classes beside", table_of("a\n1\n"));
  EXPECT_ERROR("not UTF-8", table_of("a,class\n1,caf\xE9\n"));
}

}  // namespace
}  // namespace boat::test
