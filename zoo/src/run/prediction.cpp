#include <boat/zoo/tasks/prediction.h>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>

#include <boat/modules/rule_text.h>
#include <boat/zoo/data/concept_table.h>
#include <boat/zoo/data/image.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

bool has_concepts(const Architecture& architecture) {
  return architecture.head != Head::Blackbox && architecture.head != Head::None;
}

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
  if (!has_concepts(model.architecture)) return result;
  for (std::int64_t k = 0; k < readout.concepts.size(1); ++k) {
    const auto value = readout.concepts[0][k];
    result["concepts"][rules.atoms()[k]] =
        model.architecture.binarize ? Json(value.item<int>()) : Json(value.item<float>());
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
  TORCH_CHECK_VALUE(corrections.empty() || (has_concepts(architecture) &&
                                            (architecture.annotated || architecture.binarize)),
                    "this model's concepts are not zeros and ones, so they cannot be corrected");
  std::vector<Prediction> predictions;
  if (const auto predict = own_way_to_predict(model)) {
    TORCH_CHECK_VALUE(corrections.empty(), "this benchmark's predictions cannot be corrected");
    for (const auto& file : files)
      std::ranges::move(predict(model, file), std::back_inserter(predictions));
    return predictions;
  }
  TORCH_CHECK_VALUE(architecture.takes_images() || !architecture.has_encoder(),
                    "this model takes vectors of numbers, not images");
  const auto inputs = architecture.has_encoder() ? read_named_images(architecture, files)
                                                 : read_rows(model.rules.atoms(), files);
  for (std::size_t i = 0; i < inputs.names.size(); ++i) {
    const auto readout = model.read(inputs.values[i].unsqueeze(0));
    for (const auto [atom, negated] : corrections) readout.concepts[0][atom].fill_(negated ? 0 : 1);
    const auto json = prediction_of(model, inputs.names[i], readout);
    predictions.push_back({json, prediction_text(json)});
  }
  return predictions;
}

}  // namespace boat::zoo
