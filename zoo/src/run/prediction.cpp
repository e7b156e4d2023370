#include <boat/zoo/tasks/prediction.h>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>

#include <boat/modules/rule_text.h>
#include <boat/zoo/data/concept_table.h>
#include <boat/zoo/data/features.h>
#include <boat/zoo/data/image.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

struct NamedInputs {
  std::vector<std::string> names;
  std::vector<at::Tensor> values;
};

NamedInputs read_named_images(const Architecture& architecture,
                              const std::vector<fs::path>& files) {
  const auto parts = static_cast<std::size_t>(architecture.parts);
  TORCH_CHECK_VALUE(files.size() % parts == 0, "this model takes its images ", parts,
                    " at a time, got ", files.size());
  auto shape = architecture.input_shape;
  shape.front() /= architecture.parts;
  NamedInputs inputs;
  for (std::size_t first = 0; first < files.size(); first += parts) {
    std::vector<at::Tensor> images;
    std::vector<std::string> names;
    for (const auto& file : std::span(files).subspan(first, parts)) {
      images.push_back(fit_image(read_image(file), shape, architecture.crops));
      names.push_back(file.string());
    }
    inputs.names.push_back(c10::Join(" + ", names));
    inputs.values.push_back(at::cat(images));
  }
  return inputs;
}

/// For a model without an encoder: each row of each table, with its columns matched by name.
NamedInputs read_rows(const std::vector<std::string>& atoms, const std::vector<fs::path>& files) {
  NamedInputs inputs;
  for (const auto& file : files) {
    TORCH_CHECK_VALUE(file.extension() == ".csv" || file.extension() == ".CSV", file.string(),
                      ": this model has no encoder, so it takes CSV files of concepts");
    const auto table = read_concept_table(file);
    std::vector<std::int64_t> columns;
    for (const auto& atom : atoms) {
      const auto found = std::ranges::find(table.concepts, atom);
      TORCH_CHECK_VALUE(found != table.concepts.end(), file.string(), " has no column '", atom,
                        "'");
      columns.push_back(found - table.concepts.begin());
    }
    std::ranges::copy(table.classes, std::back_inserter(inputs.names));
    std::ranges::copy(table.values.index_select(1, at::tensor(columns)).unbind(),
                      std::back_inserter(inputs.values));
  }
  return inputs;
}

/// For a model that takes vectors: each row of each file's features.
NamedInputs read_feature_rows(const Architecture& architecture,
                              const std::vector<fs::path>& files) {
  NamedInputs inputs;
  for (const auto& file : files) {
    const auto features = read_features(file);
    TORCH_CHECK_VALUE(features.sizes().slice(1) == architecture.input_shape, file.string(), " has ",
                      features.size(1), " features in a row, but the model takes ",
                      at::IntArrayRef(architecture.input_shape));
    for (std::int64_t row = 0; row < features.size(0); ++row) {
      inputs.names.push_back(fmt::format("{}[{}]", file.string(), row));
      inputs.values.push_back(features[row]);
    }
  }
  return inputs;
}

NamedInputs read_inputs(const TrainedModel& model, const std::vector<fs::path>& files) {
  const auto& architecture = model.architecture;
  if (!architecture.has_encoder()) return read_rows(model.rules.atoms(), files);
  if (architecture.takes_images()) return read_named_images(architecture, files);
  for (const auto& file : files) {
    TORCH_CHECK_VALUE(file.extension() == ".safetensors", file.string(),
                      ": this model takes vectors of numbers, as the tensor 'features' of a "
                      ".safetensors file");
  }
  return read_feature_rows(architecture, files);
}

Json prediction_of(const TrainedModel& model, const std::string& name, const Readout& readout) {
  const auto& rules = model.rules;
  Json result{{"input", name}, {"class", rules.classes()[model.classify(readout).front()]}};
  if (model.has_rules()) {
    const auto why = rules.explain(modules::BitMatrix(readout.concepts), 0);
    result["fired"] = why.fired();
    result["rule"] = why.rule ? Json(to_text(rules, rules.rules()[*why.rule])) : Json();
    auto& failed = result["failed"] = Json::array();
    for (const auto& literal : why.failed) failed.push_back(rules.atoms()[literal.atom]);
  }
  if (!model.architecture.has_concepts()) return result;
  const auto values = readout.concepts.accessor<float, 2>()[0];
  auto& concepts = result["concepts"];
  for (std::int64_t k = 0; k < values.size(0); ++k) {
    concepts[rules.atoms()[k]] =
        model.architecture.binarize ? Json(static_cast<int>(values[k])) : Json(values[k]);
  }
  return result;
}

std::string prediction_text(const Json& each) {
  auto text = fmt::format("{}: {}\n", each.at("input").get<std::string>(),
                          each.at("class").get<std::string>());
  if (each.value("fired", false)) {
    text += fmt::format("  rule      {}\n", each.at("rule").get<std::string>());
  } else if (each.value("rule", zoo::Json()).is_string()) {
    text += fmt::format("  no rule fires\n  nearest   {}\n  fails on  {}\n",
                        each.at("rule").get<std::string>(),
                        c10::Join(", ", each.at("failed").get<std::vector<std::string>>()));
  } else if (each.contains("rule")) {
    text += "  no rule fires, and this class is the default\n";
  }
  if (!each.contains("concepts")) return text;
  text += "  concepts ";
  for (const auto& item : each.at("concepts").items()) {
    text += fmt::format(" {}={:.3g}", item.key(), item.value().get<double>());
  }
  text += '\n';
  return text;
}

/// Returns the benchmark's own way to predict. A model need not come from a registered benchmark.
decltype(Benchmark::predict) own_way_to_predict(const TrainedModel& model) {
  const auto name = model.training.is_object() ? model.training.value("benchmark", "") : "";
  const auto all = benchmarks();
  const auto found = std::ranges::find(all, name, &Benchmark::name);
  return found != all.end() ? found->predict : nullptr;
}

}  // namespace

std::vector<Prediction> predict_files(const TrainedModel& model, const std::vector<fs::path>& files,
                                      const std::vector<modules::Literal>& corrections) {
  const auto& architecture = model.architecture;
  TORCH_CHECK_VALUE(corrections.empty() || (architecture.has_concepts() &&
                                            (architecture.annotated || architecture.binarize)),
                    "this model's concepts are not zeros and ones, so they cannot be corrected");
  std::vector<Prediction> predictions;
  if (const auto predict = own_way_to_predict(model)) {
    TORCH_CHECK_VALUE(corrections.empty(), "this benchmark's predictions cannot be corrected");
    for (const auto& file : files)
      std::ranges::move(predict(model, file), std::back_inserter(predictions));
    return predictions;
  }
  TORCH_CHECK_VALUE(!architecture.has_encoder() || architecture.takes_images() || !model.headless,
                    "this model takes vectors of numbers, not images");
  const auto inputs = read_inputs(model, files);
  if (inputs.names.empty()) return predictions;
  const auto all = model.read(at::stack(inputs.values));
  for (const auto [atom, negated] : corrections)
    all.concepts.select(1, atom).fill_(negated ? 0 : 1);
  for (std::int64_t row = 0; row < std::ssize(inputs.names); ++row) {
    const auto json = prediction_of(model, inputs.names[row], all.slice(row, row + 1));
    predictions.push_back({json, prediction_text(json)});
  }
  return predictions;
}

}  // namespace boat::zoo
