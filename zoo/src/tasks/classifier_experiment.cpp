#include <ATen/ATen.h>

#include <algorithm>

#include <boat/modules/dimacs.h>
#include <boat/modules/enforce.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/analysis/corrections.h>
#include <boat/zoo/analysis/report.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/tasks/baseline_task.h>
#include <boat/zoo/tasks/dnf_task.h>
#include <boat/zoo/tasks/evaluation.h>

#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/safetensors.h>
#include "classifier_settings.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kTrainingRowsToScore = 10'000;
constexpr std::int64_t kTrainingRowsToProbe = 500;
constexpr std::int64_t kHeldOutRowsToProbe = 1000;

/// Puts the true concepts in the order of the atoms, or drops them if the names differ.
void match_concepts(const std::vector<std::string>& atoms, Dataset& data) {
  if (data.concept_names.empty()) return;
  std::vector<std::int64_t> columns;
  for (const auto& atom : atoms) {
    const auto found = std::ranges::find(data.concept_names, atom);
    if (found != data.concept_names.end()) columns.push_back(found - data.concept_names.begin());
  }
  auto& test = data.test;
  if (test.concepts.defined()) {
    const bool matched = columns.size() == atoms.size();
    test.concepts = matched ? test.concepts.index_select(1, at::tensor(columns)) : at::Tensor();
  } else if (columns.size() == atoms.size()) {  // The inputs are the concepts.
    test.inputs = test.inputs.index_select(1, at::tensor(columns));
  }
}

/// Returns a hash of the training examples. Without the concepts, annotations do not change it.
std::string fingerprint_of(const Dataset& data, bool with_concepts) {
  const auto& [inputs, labels, concepts, rows] = data.train;
  return fingerprint({data.has_stored_floats ? inputs.view(at::kInt) : inputs, labels,
                      with_concepts ? concepts : at::Tensor()});
}

class ClassifierExperiment final : public Experiment {
 public:
  ClassifierExperiment(Setup& setup, const ClassifierRecipe& recipe,
                       std::function<Dataset()> read_data, Measure measure_more)
      : setup_(&setup),
        settings_(recipe, setup),
        read_data_(std::move(read_data)),
        measure_more_(std::move(measure_more)) {}

  [[nodiscard]] const TrainingOptions& training() const override { return settings_.training; }

  Task& prepare() override {
    if (!settings_.require.empty()) requirement_ = modules::read_requirement(settings_.require);
    // Weights come first: they are quicker to refuse, and loading a model draws random numbers.
    std::optional<TrainedModel> donor;
    std::filesystem::path backbone;
    StateDict pretrained;
    if (!settings_.encoder_from.empty()) {
      donor = load_model(settings_.encoder_from);
      TORCH_CHECK_VALUE(!donor->headless, settings_.encoder_from,
                        " holds a constraint task's model, which has no encoder of concepts");
      TORCH_CHECK_VALUE(!setup_->validate || donor->training["validate"] == true,
                        settings_.encoder_from,
                        " was trained without --validate, so it has seen the validation data");
    } else if (settings_.architecture.has_backbone()) {
      backbone = settings_.backbone.empty() ? setup_->fetch(official::resnet18())
                                            : std::filesystem::path(settings_.backbone);
      if (is_directory(backbone)) backbone /= "model.safetensors";
      pretrained = read_safetensors(backbone).tensors;
    }

    make_task(split(read_data()));
    if (requirement_) {  // Without rules or rows, this only refuses what cannot be met.
      const auto names = task_->snapshot(/*rows=*/0).rules;
      with_file_context(settings_.require, [&] {
        enforce({names.atoms(), names.classes(), {}}, *requirement_, {0, std::ssize(names.atoms())},
                {});
      });
    }
    if (donor) with_file_context(settings_.encoder_from, [&] { task_->reuse_encoder(*donor); });
    if (!backbone.empty()) with_file_context(backbone, [&] { task_->load_backbone(pretrained); });
    std::ignore =
        Trainer(*task_, training(), setup_->seed);  // It refuses bad options, before the wait.
    task_->keep_features([&](std::int64_t done, std::int64_t total) {
      if (setup_->hooks.preparing) setup_->hooks.preparing("running the backbone", done, total);
    });
    setup_->settings.update("concepts", task_->architecture().dnf.concepts);
    return *task_;
  }

  [[nodiscard]] std::string fingerprint() const override {
    return fingerprint_of(task_->data(), /*with_concepts=*/true);
  }

  Probe probe() override {
    const auto seen = task_->training_sample(kTrainingRowsToProbe);
    const auto held_out = task_->held_out().sample(kHeldOutRowsToProbe);
    const auto measure = [this, seen, held_out] {
      const auto model = task_->snapshot(/*rows=*/0);
      const auto accuracy_on = [&](const Examples& examples) {
        return accuracy(model.classify(model.read(examples.inputs)), examples.label_span());
      };
      return Json{{"training_accuracy", accuracy_on(seen)},
                  {"held_out_accuracy", accuracy_on(held_out)}};
    };
    const bool is_costly = seen.inputs.dim() == 4;
    const auto rows = static_cast<double>(is_costly ? seen.size() + held_out.size() : 0);
    return {measure, rows / static_cast<double>(task_->size())};
  }

  /// Scores the rules as a reader of the rule file gets them.
  RunResult finish(const Json& record) override {
    const auto& data = task_->data();
    auto model = task_->snapshot(kTrainingRowsToScore);
    held_out_ = model.read(task_->held_out().inputs);
    const auto seen = task_->training_sample(kTrainingRowsToScore);
    const auto readout = model.read(seen.inputs);
    Json cost = Json::object();
    if (requirement_) {
      cost = {{"proved", true},
              {"accuracy_without_requirement",
               accuracy(model.classify(held_out_), task_->held_out().label_span())}};
      model.rules = enforce(model.rules, *requirement_, modules::BitMatrix(readout.concepts),
                            seen.label_span());
    }
    model.rules = modules::parse_rules(modules::to_text(model.rules));
    model.training = record;
    model.training["fingerprint"] = fingerprint_of(data, /*with_concepts=*/false);
    model.metrics = measure_all(model, data, held_out_);
    model.metrics.update(cost);
    model.metrics.update(
        {{"training_accuracy", accuracy(model.classify(readout), seen.label_span())},
         {"training_examples", data.train.size()},
         {"problems", diagnose(model, seen, readout)},
         {"notes", data.notes}});
    auto* with_rules = dynamic_cast<DnfTask*>(task_.get());
    return {.folder = {},
            .model = std::move(model),
            .truth = data.truth,
            .concepts = with_rules != nullptr ? with_rules->describe_concepts()
                                              : std::vector<std::string>()};
  }

  [[nodiscard]] std::string report(const RunResult& result) const override {
    return html_report(result.model.value(), task_->data().test, held_out_, result.history);
  }

  Json evaluate(TrainedModel model) override {
    const auto whole = read_data();
    auto data = split(whole);
    const auto found = fingerprint_of(data, /*with_concepts=*/false);
    if (found != model.training.value("fingerprint", found)) {
      model.training["validate"] = false;
      data = whole;
      if (!whole.has_own_test_set) {
        const auto& [train, test] = std::tie(whole.train, whole.test);
        data.test = {
            at::cat({train.inputs, test.inputs}), at::cat({train.labels, test.labels}),
            test.concepts.defined() ? at::cat({train.concepts, test.concepts}) : at::Tensor()};
      }
      setup_->notify(c10::str("This is not the data that the model was trained on, so ",
                              whole.has_own_test_set ? "its test set" : "all of it",
                              " is scored."));
    }
    match_concepts(model.rules.atoms(), data);
    const auto shape = data.test.inputs.sizes().slice(1);
    TORCH_CHECK_VALUE(shape == model.architecture.input_shape, "the model takes inputs of shape ",
                      at::IntArrayRef(model.architecture.input_shape), ", but the data has ",
                      shape);
    return measure_all(model, data, model.read(data.test.inputs));
  }

 private:
  [[nodiscard]] Dataset read_data() const {
    at::manual_seed(setup_->seed);
    return read_data_();
  }

  /// When validating, puts the last sixth of the training data in the test data's place.
  [[nodiscard]] Dataset split(Dataset data) const {
    if (!setup_->validate) return data;
    const auto rows = data.train.size();
    data.test = data.train.slice(rows * 5 / 6, rows);
    data.train = data.train.slice(0, rows * 5 / 6);
    return data;
  }

  void make_task(const Dataset& data) {
    for (const auto& note : data.notes) setup_->notify(note);
    auto architecture = settings_.architecture;
    architecture.annotated = false;  // The task finds that out from the data.
    if (architecture.head == Head::Dnf) {
      task_ = std::make_unique<DnfTask>(data, architecture, settings_.task, setup_->device);
    } else {
      task_ = std::make_unique<BaselineTask>(data, architecture, settings_.task, setup_->device);
    }
  }

  [[nodiscard]] Json measure_all(const TrainedModel& model, const Dataset& data,
                                 const Readout& readout) const {
    auto metrics = measure(model, data, readout);
    if (measure_more_) metrics.update(measure_more_(model, data.test, readout));
    return metrics;
  }

  Setup* setup_;
  ClassifierSettings settings_;
  std::function<Dataset()> read_data_;
  Measure measure_more_;
  std::unique_ptr<ClassifierTask> task_;
  std::optional<modules::Cnf> requirement_;
  Readout held_out_;  ///< The finished model's, for the report.
};

}  // namespace

std::unique_ptr<Experiment> classifier_experiment(Setup& setup, const ClassifierRecipe& recipe,
                                                  std::function<Dataset()> read_data,
                                                  Measure measure_more) {
  return std::make_unique<ClassifierExperiment>(setup, recipe, std::move(read_data),
                                                std::move(measure_more));
}

}  // namespace boat::zoo
