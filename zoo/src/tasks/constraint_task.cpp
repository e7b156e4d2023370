#include <boat/zoo/constraints/task.h>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <boat/detail/names.h>
#include <boat/zoo/analysis/report.h>
#include "training_settings.h"

namespace boat::zoo {
namespace {

/// Stored runs call CL-STE's LeNet by the name that the thesis's has among the encoders.
const EncoderKind& find_network(const std::string& name) {
  return find_encoder(name == "lenet" ? "classic-lenet" : name);
}

modules::CnfLossOptions with_choices(modules::CnfLossOptions options, std::int64_t choices) {
  options.choices = choices;
  return options;
}

TrainedModel new_model(const Setup& setup, const Architecture& architecture,
                       const std::vector<std::string>& classes) {
  at::manual_seed(setup.seed);
  return build_model(architecture, output_names(classes));
}

class ConstraintExperiment final : public Experiment {
 public:
  ConstraintExperiment(Setup& setup, ConstraintRecipe recipe, MakeConstraintTask make_task)
      : setup_(&setup), recipe_(std::move(recipe)), make_task_(std::move(make_task)) {
    TORCH_CHECK_VALUE(setup.method == Method::Boat, "method says how bits are trained, and ",
                      setup.benchmark, " has none");
    auto& settings = setup.settings;
    std::vector<std::string> networks;
    for (const auto& kind : encoders()) {
      if (kind.inputs == find_network(recipe_.network).inputs &&
          !Architecture{kind.name}.has_backbone())
        networks.push_back(kind.name);
    }
    settings.add("network", recipe_.network);
    detail::find_name("network", recipe_.network, networks);
    if (find_network(recipe_.network).reads("width")) settings.add("width", recipe_.width);
    if (find_network(recipe_.network).reads("depth")) settings.add("depth", recipe_.depth);
    settings.add("bound", recipe_.loss.bound);
    settings.add("early_bound", recipe_.loss.early_bound);
    settings.add("form", recipe_.loss.form, {"per-sample", "published"});
    add_training_settings(settings, recipe_.training);
    recipe_.training.optimizer.require_bits = false;
  }

  [[nodiscard]] const TrainingOptions& training() const override { return recipe_.training; }

  Task& prepare() override {
    task_ = make_task_(recipe_);
    setup_->settings.update("bound", task_->loss_options().bound.value());
    return *task_;
  }

  [[nodiscard]] std::string fingerprint() const override { return task_->fingerprint(); }

  Probe probe() override { return task_->probe(); }

  RunResult finish(const Json& record) override {
    auto model = task_->trained();
    model.training = record;
    model.metrics = score();
    model.module().to(at::kCPU);
    return {.folder = {}, .model = std::move(model)};
  }

  [[nodiscard]] std::string report(const RunResult& result) const override {
    const auto& model = result.model.value();
    return html_report(model.training, model.metrics, result.history,
                       task_->report_section(model.metrics));
  }

  Json evaluate(TrainedModel model) override {
    prepare();
    const auto& shape = task_->trained().architecture.input_shape;
    TORCH_CHECK_VALUE(shape == model.architecture.input_shape, "the model takes inputs of shape ",
                      at::IntArrayRef(model.architecture.input_shape), ", but the data has ",
                      at::IntArrayRef(shape));
    load_state_dict(task_->model(), state_dict(model.module()));
    auto metrics = score();
    metrics["training_examples"] = model.metrics.value("training_examples", Json());
    return metrics;
  }

 private:
  /// Under validation the main metric has another name, so that it cannot pass for a test score.
  [[nodiscard]] Json score() const {
    Json metrics;
    const auto scores = task_->score();
    for (const auto& item : scores.items()) {
      const bool renames = setup_->validate && item.key() == "label_accuracy";
      metrics[renames ? "validation_accuracy" : item.key()] = item.value();
    }
    metrics.emplace("problems", Json::array());
    return metrics;
  }

  Setup* setup_;
  ConstraintRecipe recipe_;
  MakeConstraintTask make_task_;
  std::unique_ptr<ConstraintTask> task_;
};

}  // namespace

ConstraintTask::ConstraintTask(const Setup& setup, const ConstraintRecipe& recipe, modules::Cnf cnf,
                               const Shape& shape)
    : setup_(&setup),
      loss_(std::move(cnf), with_choices(recipe.loss, shape.choices)),
      model_(new_model(setup,
                       {.encoder = find_network(recipe.network).name,
                        .input_shape = shape.inputs,
                        .width = recipe.width,
                        .dnf = {.concepts = shape.outputs, .classes = std::ssize(shape.classes)},
                        .head = Head::None,
                        .annotated = true,  // The formula says what each output means.
                        .depth = recipe.depth},
                       shape.classes)),
      untrained_(model_) {
  model_.module().to(setup.device);
  untrained_.headless = Encoder(std::dynamic_pointer_cast<EncoderImpl>(model_.headless->clone()));
  at::manual_seed(~setup.seed);
}

at::Tensor ConstraintTask::violations(const at::Tensor& logits,
                                      const modules::Evidence& evidence) const {
  return loss_->count_violations(loss_->probabilities(logits), evidence).to(at::kFloat);
}

std::unique_ptr<Experiment> constraint_experiment(Setup& setup, const ConstraintRecipe& recipe,
                                                  MakeConstraintTask make_task) {
  return std::make_unique<ConstraintExperiment>(setup, recipe, std::move(make_task));
}

Metric violations_metric() {
  return {"violations", "clauses broken", [](const Json& metrics) {
            return fmt::format("{:.3f} an example", metrics.at("violations").get<double>());
          }};
}

double mean_of(const at::Tensor& values) { return values.to(at::kDouble).mean().item<double>(); }

}  // namespace boat::zoo
