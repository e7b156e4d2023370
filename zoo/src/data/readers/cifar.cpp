#include <boat/zoo/data/cifar.h>

#include <ATen/ATen.h>

#include <map>

#include <boat/zoo/data/archive.h>
#include <boat/zoo/detail/lines.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kRecordBytes = 1 + 3 * 32 * 32;  // A label, then red, green and blue planes.
constexpr std::int64_t kClasses = 10;
constexpr const char* kTestFile = "test_batch.bin";
constexpr const char* kNamesFile = "batches.meta.txt";

at::Tensor parse_batch(std::string_view bytes) {
  TORCH_CHECK_VALUE(!bytes.empty() && bytes.size() % kRecordBytes == 0, "it is truncated: its ",
                    bytes.size(), " bytes are not whole records of ", kRecordBytes);
  auto records = at::empty({std::ssize(bytes) / kRecordBytes, kRecordBytes}, at::kByte);
  bytes.copy(static_cast<char*>(records.data_ptr()), bytes.size());
  const auto highest = records.select(1, 0).max().item<int>();
  TORCH_CHECK_VALUE(highest < kClasses, "it has the label ", highest, ", but labels run to 9");
  return records;
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names;
  for_each_line(text, [&](std::string_view line) { names.emplace_back(line); });
  TORCH_CHECK_VALUE(names.size() == kClasses, "it names ", names.size(), " classes, not 10");
  return names;
}

Examples examples_of(const at::Tensor& records) {
  return {records.slice(1, 1).contiguous().view({-1, 3, 32, 32}),
          records.select(1, 0).to(at::kLong)};
}

}  // namespace

Dataset read_cifar10(const fs::path& data) {
  const auto source = find_source(data, kTestFile);
  TORCH_CHECK_VALUE(!source.empty(), data.string(), " holds neither cifar-10-binary.tar.gz nor ",
                    kTestFile);
  std::map<std::string, at::Tensor> batches;
  auto classes = modules::numbered_names("", kClasses, 0);
  const auto wanted = [](const fs::path& name) {
    const auto file = name.filename().string();
    return file == kNamesFile || file == kTestFile ||
           (file.starts_with("data_batch_") && file.ends_with(".bin"));
  };
  for_each_file(source, wanted, [&](const fs::path& name, std::string_view bytes) {
    if (name.filename() == kNamesFile) {
      classes = parse_names(bytes);
    } else {
      batches[name.filename()] = parse_batch(bytes);
    }
  });

  const auto batch = [&](const std::string& name) {
    TORCH_CHECK_VALUE(batches.contains(name), source.string(), ": ", name,
                      " is missing. Only CIFAR-10's binary version is read.");
    return batches.at(name);
  };
  std::vector<at::Tensor> parts;
  for (int number = 1; number <= 5; ++number) {
    const auto name = c10::str("data_batch_", number, ".bin");
    parts.push_back(batch(name));
    TORCH_CHECK_VALUE(parts.back().size(0) == parts.front().size(0), source.string(), ": ", name,
                      " has ", parts.back().size(0), " records, but data_batch_1.bin has ",
                      parts.front().size(0), ", so one is truncated");
  }
  return {.train = examples_of(at::cat(parts)),
          .test = examples_of(batch(kTestFile)),
          .classes = std::move(classes)};
}

}  // namespace boat::zoo
