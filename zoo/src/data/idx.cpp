#include <boat/zoo/data/idx.h>

#include <ATen/ATen.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <span>
#include <system_error>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMostBytes = std::numeric_limits<int>::max();

/// A file's bytes, unzipped where need be: zlib reads plain files too.
class Stream {
 public:
  explicit Stream(const fs::path& file)
      : name_(file.string()), handle_(gzopen(file.c_str(), "rb"), gzclose) {
    TORCH_CHECK_VALUE(handle_, name_, ": ", std::generic_category().message(errno));
  }

  /// Returns the number of bytes read, which falls short only where the data ends.
  std::int64_t read(std::span<std::uint8_t> buffer) {
    const int count = gzread(handle_.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
    int status = Z_OK;
    const char* message = gzerror(handle_.get(), &status);  // It starts with the file's name.
    TORCH_CHECK_VALUE(status != Z_BUF_ERROR, name_, ": the gzip data is truncated");
    TORCH_CHECK_VALUE(status == Z_OK, message, status == Z_DATA_ERROR ? "; it is damaged" : "");
    return count;
  }

  std::uint32_t read_big_endian() {
    std::array<std::uint8_t, 4> bytes{};
    TORCH_CHECK_VALUE(read(bytes) == 4, name_, ": it is truncated within the IDX header");
    std::uint32_t value = 0;
    for (const auto byte : bytes) value = value << 8 | byte;
    return value;
  }

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> handle_;
};

/// Some unzippers give `train-images.idx3-ubyte`, the name stored inside the official archive.
fs::path locate(const fs::path& folder, const std::string& stem, const std::string& kind) {
  for (const auto* separator : {"-", "."}) {
    for (const auto* ending : {"", ".gz"}) {
      auto file = folder / c10::str(stem, separator, kind, ending);
      if (fs::is_regular_file(file)) return file;
    }
  }
  C10_THROW_ERROR(ValueError, c10::str((folder / stem).string(), "-", kind,
                                       " is missing, with or without .gz"));
}

struct Split {
  Split(const fs::path& folder, const std::string& prefix)
      : image_file(locate(folder, prefix + "-images", "idx3-ubyte").string()),
        label_file(locate(folder, prefix + "-labels", "idx1-ubyte").string()),
        images(read_idx(image_file)),
        labels(read_idx(label_file)) {
    TORCH_CHECK_VALUE(images.dim() == 3 && images.numel() > 0, image_file,
                      ": expected images, [count, height, width], got shape ", images.sizes());
    TORCH_CHECK_VALUE(labels.dim() == 1, label_file, ": expected labels, [count], got shape ",
                      labels.sizes());
    TORCH_CHECK_VALUE(labels.size(0) == images.size(0), label_file, " has ", labels.size(0),
                      " labels, but ", image_file, " has ", images.size(0), " images");
  }

  std::string image_file;
  std::string label_file;
  at::Tensor images;
  at::Tensor labels;
};

}  // namespace

at::Tensor read_idx(const fs::path& file) {
  const auto name = file.string();
  Stream stream(file);
  // Two zero bytes, the element type (8 is the unsigned byte), and the number of dimensions.
  const auto magic = stream.read_big_endian();
  TORCH_CHECK_VALUE(magic >= 0x801 && magic <= 0x804, name,
                    ": it is not an IDX file of unsigned bytes");
  std::vector<std::int64_t> shape(magic & 0xFF);
  for (auto& size : shape) size = stream.read_big_endian();
  double bytes = 1;
  for (const auto size : shape) bytes *= static_cast<double>(std::max<std::int64_t>(size, 1));
  TORCH_CHECK_VALUE(bytes <= kMostBytes, name, ": its header gives the shape ",
                    at::IntArrayRef(shape), ", which is past the limit of 2 GiB");

  auto values = at::empty(shape, at::kByte);  // Pages that are never read into cost nothing.
  const auto count = stream.read({values.data_ptr<std::uint8_t>(), values.nbytes()});
  TORCH_CHECK_VALUE(count == values.numel(), name, ": it is truncated. Its header promises ",
                    values.numel(), " bytes of data, but there are ", count);
  std::array<std::uint8_t, 1> extra{};  // Reading to the end also verifies gzip's checksum.
  TORCH_CHECK_VALUE(stream.read(extra) == 0, name, ": it has more data than its header's shape, ",
                    values.sizes(), ", accounts for");
  return values;
}

Dataset read_idx_folder(const fs::path& folder) {
  TORCH_CHECK_VALUE(fs::is_directory(folder), folder.string(), ": there is no such folder");
  const Split train(folder, "train");
  const Split test(folder, "t10k");
  TORCH_CHECK_VALUE(test.images.sizes().slice(1) == train.images.sizes().slice(1), test.image_file,
                    " has images of size ", test.images.sizes().slice(1), ", but ",
                    train.image_file, " has ", train.images.sizes().slice(1));

  const auto occurs = at::bincount(train.labels, {}, 256) > 0;
  std::vector<std::string> classes;
  for (int label = 0; label < 256; ++label) {
    if (occurs[label].item<bool>()) classes.push_back(std::to_string(label));
  }
  TORCH_CHECK_VALUE(classes.size() > 1, train.label_file, ": every label is ", classes.front(),
                    ", but training needs two classes");
  const auto unseen = test.labels.masked_select(~occurs.take(test.labels.to(at::kLong)));
  TORCH_CHECK_VALUE(unseen.numel() == 0, test.label_file, " has the label ", unseen[0].item<int>(),
                    ", which ", train.label_file, " lacks");

  const auto examples = [class_of_label = occurs.cumsum(0) - 1](const Split& split) {
    return Examples{split.images.unsqueeze(1), class_of_label.take(split.labels.to(at::kLong))};
  };
  return {.train = examples(train), .test = examples(test), .classes = std::move(classes)};
}

}  // namespace boat::zoo
