#include <boat/zoo/data/features.h>

#include <ATen/ATen.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include <boat/detail/errors.h>
#include <boat/detail/files.h>
#include <boat/detail/safetensors.h>

namespace boat::zoo {
namespace {

using boat::detail::Safetensors;

constexpr std::int64_t kMostFeatures = 65'536;
constexpr std::int64_t kMostFeatureClasses = 10'000;

std::string names_in(const Safetensors& contents) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : contents.tensors) {
    names.push_back(names.size() < 8 ? "'" + name + "'" : "and more");
    if (names.size() > 8) break;
  }
  return names.empty() ? "none" : c10::Join(", ", names);
}

const at::Tensor& tensor_called(const Safetensors& contents, const std::string& name) {
  TORCH_CHECK_VALUE(contents.tensors.contains(name), "it has no tensor '", name, "'. It has ",
                    names_in(contents));
  return contents.tensors.at(name);
}

at::Tensor features_called(const Safetensors& contents, const std::string& name) {
  const auto& stored = tensor_called(contents, name);
  TORCH_CHECK_VALUE(stored.dim() == 2 && stored.numel() > 0 && stored.size(1) <= kMostFeatures &&
                        !stored.is_complex(),
                    "'", name, "' must be real numbers, [rows, size], with a size of up to ",
                    kMostFeatures, ", got ", stored.scalar_type(), " of shape ", stored.sizes());
  auto features = stored.to(at::kFloat);
  // Beyond this size, a feature's variance would overflow.
  const auto is_bad = ~(features.abs().amax(1) < 1e15);
  TORCH_CHECK_VALUE(!is_bad.any().item<bool>(), "row ", is_bad.nonzero()[0].item<std::int64_t>(),
                    " of '", name, "' holds NaN, an infinity or a value beyond 1e15");
  return features;
}

Examples examples_called(const Safetensors& contents, const std::string& prefix) {
  const auto features = features_called(contents, prefix + "features");
  const auto name = prefix + "labels";
  auto labels = tensor_called(contents, name);
  if (labels.dim() == 2) labels = labels.squeeze(1);  // A column, as a table gives it.
  TORCH_CHECK_VALUE(labels.dim() == 1 && labels.size(0) == features.size(0), "'", name,
                    "' must hold one label for each of the ", features.size(0),
                    " rows, got the shape ", labels.sizes());
  const auto whole = labels.to(at::kLong);
  TORCH_CHECK_VALUE(whole.to(labels.scalar_type()).equal(labels), "'", name,
                    "' must be whole numbers");
  return {.inputs = features, .labels = whole, .rows = at::arange(whole.size(0))};
}

std::vector<std::string> parse_class_names(const std::string& text) {
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  TORCH_CHECK_VALUE(
      json.is_array() && std::ranges::all_of(json, &nlohmann::json::is_string),
      R"(the metadata's 'classes' must be a JSON list of names, as in ["cat", "dog"])");
  std::set<std::string> seen;
  for (const auto& name : json) {
    TORCH_CHECK_VALUE(!name.get<std::string>().empty(),
                      "the metadata's 'classes' has an empty name");
    TORCH_CHECK_VALUE(seen.insert(name).second, "the metadata's 'classes' has ", name.dump(),
                      " twice");
  }
  return json;
}

/// Turns the labels into indices of the classes that training has, and returns those classes'
/// names.
std::vector<std::string> index_classes(const Safetensors& contents, Examples& train,
                                       Examples& test) {
  const auto values = std::get<0>(at::_unique(train.labels, /*sorted=*/true));
  TORCH_CHECK_VALUE(values.numel() <= kMostFeatureClasses, "'labels' has ", values.numel(),
                    " different values, and at most ", kMostFeatureClasses, " classes are allowed");
  const bool is_named = contents.metadata.contains("classes");
  const auto given = parse_class_names(is_named ? contents.metadata.at("classes") : "[]");
  std::vector<std::string> classes;
  for (const auto value : std::span(values.const_data_ptr<std::int64_t>(), values.numel())) {
    TORCH_CHECK_VALUE(!is_named || (value >= 0 && value < std::ssize(given)), "'labels' has ",
                      value, ", but the metadata names ", given.size(), " classes, counted from 0");
    classes.push_back(is_named ? given[value] : std::to_string(value));
  }
  train.labels = at::searchsorted(values, train.labels);
  if (!test.labels.defined()) return classes;
  const auto unseen = test.labels.masked_select(~at::isin(test.labels, values));
  TORCH_CHECK_VALUE(unseen.numel() == 0, "'test_labels' has ", unseen[0].item<std::int64_t>(),
                    ", which 'labels' lacks");
  test.labels = at::searchsorted(values, test.labels);
  return classes;
}

Dataset dataset_of(const Safetensors& contents) {
  auto train = examples_called(contents, "");
  const bool has_test =
      contents.tensors.contains("test_features") || contents.tensors.contains("test_labels");
  auto test = has_test ? examples_called(contents, "test_") : Examples();
  TORCH_CHECK_VALUE(!has_test || test.inputs.size(1) == train.inputs.size(1), "'features' has ",
                    train.inputs.size(1), " columns, but 'test_features' has ",
                    test.inputs.size(1));
  const auto classes = index_classes(contents, train, test);
  // Rows are often sorted by class, and validation takes the last of them.
  auto data = has_test ? Dataset{train.select(interleave(train.labels)), test, classes}
                       : hold_out(train, classes);
  data.has_stored_floats = true;
  if (contents.tensors.size() > (has_test ? 4 : 2)) {
    data.notes.push_back(
        "Only features, labels, test_features and test_labels are read. The file has " +
        names_in(contents) + ".");
  }
  return data;
}

template <typename Read>
auto read_feature_file(const std::filesystem::path& file, const Read& read) {
  TORCH_CHECK_VALUE(!is_directory(file), file.string(),
                    " is a folder. Name the safetensors file of features.");
  auto bytes = boat::detail::read_file(file);
  return boat::detail::with_file_context(
      file, [&] { return read(boat::detail::parse_safetensors(std::move(bytes))); });
}

}  // namespace

Dataset read_labelled_features(const std::filesystem::path& file) {
  return read_feature_file(file, dataset_of);
}

at::Tensor read_features(const std::filesystem::path& file) {
  return read_feature_file(
      file, [](const Safetensors& contents) { return features_called(contents, "features"); });
}

}  // namespace boat::zoo
