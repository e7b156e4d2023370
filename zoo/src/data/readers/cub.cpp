#include <boat/zoo/data/cub.h>

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <boat/detail/files.h>
#include <boat/zoo/data/archive.h>
#include <boat/zoo/detail/lines.h>
#include "find_file.h"
#include "image_set.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

/// The attributes that Koh et al. kept. Choosing them anew would depend on their random split.
constexpr std::array kAttributes{
    2,   5,   7,   8,   11,  15,  16,  21,  22,  24,  26,  30,  31,  36,  37,  39,  41,  45,  46,
    51,  52,  54,  55,  57,  58,  60,  64,  65,  70,  71,  73,  76,  81,  85,  91,  92,  94,  100,
    102, 107, 111, 112, 117, 118, 120, 126, 127, 132, 133, 135, 146, 150, 152, 153, 154, 158, 159,
    164, 165, 169, 173, 179, 180, 182, 184, 188, 189, 194, 195, 197, 199, 203, 204, 209, 210, 212,
    213, 214, 219, 221, 222, 226, 236, 237, 239, 240, 241, 243, 244, 245, 250, 254, 255, 260, 261,
    263, 269, 275, 278, 284, 290, 293, 294, 295, 299, 300, 305, 306, 309, 310, 311, 312};
constexpr const char* kVotesFile = "image_attribute_labels.txt";
constexpr std::int64_t kNotVisible = 1;

/// Removes the first field from a line, and returns it.
std::int64_t take_number(std::string_view& line) {
  const auto field = line.substr(0, line.find_first_of(" \t"));
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  TORCH_CHECK_VALUE(error == std::errc() && end == field.data() + field.size(),
                    "expected a whole number, got '", field.substr(0, 40), "'");
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t", field.size())));
  return number;
}

/// The text files, whose lines each give a value for an id.
class Annotations {
 public:
  explicit Annotations(const fs::path& data) : source_(find_source(data, "images.txt")) {
    TORCH_CHECK_VALUE(!source_.empty(), data.string(),
                      " holds neither CUB_200_2011.tgz nor images.txt");
  }

  [[nodiscard]] const fs::path& source() const { return source_; }

  static bool wants(const fs::path& name) {
    constexpr std::array kFiles{"images.txt", "classes.txt", "image_class_labels.txt",
                                "train_test_split.txt", "attributes.txt"};
    return std::ranges::count(kFiles, name.filename().string()) > 0;
  }

  void add(const fs::path& name, std::string_view text) {
    auto& values = files_[name.filename()] = {};
    for_each_line(text, [&](std::string_view line) {
      const auto id = take_number(line);
      TORCH_CHECK_VALUE(!line.empty(), "id ", id, " has no value");
      TORCH_CHECK_VALUE(values.emplace(id, line).second, "id ", id, " occurs twice");
    });
  }

  [[nodiscard]] bool has(const std::string& name) const { return files_.contains(name); }

  [[nodiscard]] const std::map<std::int64_t, std::string>& file(const std::string& name) const {
    TORCH_CHECK_VALUE(has(name), source_.string(), ": ", name, " is missing");
    return files_.at(name);
  }

  [[nodiscard]] const std::string& value(const std::string& name, std::int64_t id) const {
    const auto found = file(name).find(id);
    TORCH_CHECK_VALUE(found != file(name).end(), source_.string(), ": ", name, " lacks id ", id,
                      ", so it may be truncated");
    return found->second;
  }

  [[nodiscard]] std::vector<std::string> classes() const {
    std::vector<std::string> names;
    for (std::int64_t id = 1; id <= std::ssize(file("classes.txt")); ++id) {
      names.push_back(value("classes.txt", id));
    }
    return names;
  }

  /// Returns the label of each training image, or each test image, by id.
  [[nodiscard]] std::map<std::int64_t, std::int64_t> labels(bool training) const {
    std::map<std::int64_t, std::int64_t> found;
    for (const auto* name : {"images.txt", "image_class_labels.txt"}) {
      for (const auto& [id, unused] : file(name)) {
        const auto split = number("train_test_split.txt", id, 0, 1);
        const auto label = number("image_class_labels.txt", id, 1, std::ssize(file("classes.txt")));
        if ((split == 1) == training) found[id] = label - 1;
      }
    }
    TORCH_CHECK_VALUE(!found.empty(), source_.string(), ": train_test_split.txt gives no ",
                      training ? "training" : "test", " images");
    return found;
  }

 private:
  [[nodiscard]] std::int64_t number(const std::string& name, std::int64_t id, std::int64_t lowest,
                                    std::int64_t highest) const {
    std::string_view text = value(name, id);
    const auto found = detail::with_file_context(source_ / name, [&] { return take_number(text); });
    TORCH_CHECK_VALUE(found >= lowest && found <= highest, source_.string(), ": ", name, " gives ",
                      found, " for id ", id, ", but its values run from ", lowest, " to ", highest);
    return found;
  }

  fs::path source_;
  std::map<std::string, std::map<std::int64_t, std::string>> files_;
};

/// Returns the majority for each class and kept attribute. A tie, even without votes, is a yes.
at::Tensor count_votes(std::string_view text, const std::map<std::int64_t, std::int64_t>& voters,
                       std::int64_t classes) {
  const auto margins = at::zeros({classes, std::ssize(kAttributes)}, at::kLong);
  auto margin = margins.accessor<std::int64_t, 2>();
  std::size_t votes = 0;
  for_each_line(text, [&](std::string_view line) {  // Some have an extra field after these four.
    const auto voter = voters.find(take_number(line));
    const auto* attribute = std::ranges::find(kAttributes, take_number(line));
    const bool present = take_number(line) != 0;
    const bool visible = take_number(line) != kNotVisible;
    if (voter == voters.end() || attribute == kAttributes.end()) return;
    ++votes;
    if (present || visible) {
      margin[voter->second][attribute - kAttributes.begin()] += present ? 1 : -1;
    }
  });
  TORCH_CHECK_VALUE(votes == voters.size() * kAttributes.size(),
                    "it is truncated or damaged: ", voters.size(), " training images need ",
                    voters.size() * kAttributes.size(), " labels for the concepts, but it has ",
                    votes);
  return margins >= 0;
}

}  // namespace

Dataset read_cub_images(const fs::path& data, std::int64_t side) {
  Annotations annotations(data);
  ImageSet images(side, /*crop=*/true);
  const auto is_photo = [](const fs::path& name) {
    return is_image_name(name) && name.parent_path().parent_path().filename() == "images";
  };
  for_each_file(
      annotations.source(),
      [&](const fs::path& name) { return Annotations::wants(name) || is_photo(name); },
      [&](const fs::path& name, std::string_view bytes) {
        if (is_photo(name)) {
          images.add(name.parent_path().filename() / name.filename(), bytes);
        } else {
          annotations.add(name, bytes);
        }
      });

  const auto split = [&](bool training) {
    std::vector<fs::path> names;
    std::vector<std::int64_t> labels;
    for (const auto& [id, label] : annotations.labels(training)) {
      names.emplace_back(annotations.value("images.txt", id));
      labels.push_back(label);
      TORCH_CHECK_VALUE(images.contains(names.back()), annotations.source().string(), ": images/",
                        names.back().string(), " is missing. To learn rules without images, use ",
                        "--true-concepts.");
    }
    return images.take(names, labels);
  };
  return {.train = split(true), .test = split(false), .classes = annotations.classes()};
}

ConceptTable read_cub_concepts(const fs::path& data) {
  const auto folder = fs::is_directory(data) ? data : fs::absolute(data).parent_path();
  if (const auto file = find_file(folder, "class_concepts", ".csv"); !file.empty()) {
    return read_concept_table(file);
  }
  Annotations annotations(data);
  std::optional<std::string> votes;
  for_each_file(
      annotations.source(),
      [](const fs::path& name) {
        return Annotations::wants(name) || name.filename() == kVotesFile;
      },
      [&](const fs::path& name, std::string_view text) {
        if (name.filename() == kVotesFile) {
          votes = text;
        } else {
          annotations.add(name, text);
        }
      });
  TORCH_CHECK_VALUE(votes, annotations.source().string(), ": attributes/", kVotesFile,
                    " is missing. Name a CSV file of each class's concepts with --concept-table.");
  // The official archive has the attributes' names beside its folder, not in it.
  if (const auto beside = annotations.source() / ".." / "attributes.txt";
      !annotations.has("attributes.txt") && fs::exists(beside)) {
    const auto text = detail::read_file(beside);
    detail::with_file_context(beside, [&] { annotations.add(beside, text); });
  }

  ConceptTable table{.classes = annotations.classes(), .concepts = {}, .values = {}};
  for (const auto id : kAttributes)
    table.concepts.push_back(annotations.value("attributes.txt", id));
  const auto voters = annotations.labels(/*training=*/true);
  table.values = detail::with_file_context(annotations.source() / kVotesFile, [&] {
    return count_votes(*votes, voters, std::ssize(table.classes));
  });
  return table;
}

}  // namespace boat::zoo
