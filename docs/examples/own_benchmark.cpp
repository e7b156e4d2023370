// Adds an encoder and a benchmark to the zoo. With these two registrations a program of your own
// can train, resume, report on, save and load them.
//
//   own_benchmark NEW_FOLDER

#include <torch/torch.h>

#include <iostream>

#include <boat/zoo/tasks/classifier.h>
#include <boat/zoo/tasks/evaluation.h>

namespace {

namespace nn = torch::nn;
namespace zoo = boat::zoo;

//! [encoder]
zoo::Encoder tanh_encoder(const zoo::EncoderOptions& options) {
  return zoo::Encoder(nn::Sequential(nn::Linear(options.input_shape.at(0), options.width),
                                     nn::Tanh(), nn::Linear(options.width, options.concepts),
                                     nn::BatchNorm1d(options.concepts)));
}

const bool kTanh = zoo::register_encoder(
    {.name = "tanh", .inputs = zoo::InputKind::Vectors, .build = tanh_encoder});
//! [encoder]

//! [benchmark]
zoo::Examples points_in_the_plane(std::int64_t count, double radius) {
  const auto points = 4 * torch::rand({count, 2}) - 2;
  return {.inputs = points, .labels = (points.norm(2, 1) < radius).to(torch::kLong)};
}

std::unique_ptr<zoo::Experiment> plan_disc(zoo::Setup& setup) {
  double radius = 1.5;
  setup.settings.add("radius", radius);
  auto recipe = zoo::common_recipe(setup.recipe);
  recipe.architecture.encoder = "tanh";
  recipe.architecture.dnf.concepts = 8;
  recipe.training.epochs = 40;
  recipe.training.optimizer.learning_rate = 1e-2;
  return zoo::classifier_experiment(setup, recipe, [radius] {
    return zoo::Dataset{.train = points_in_the_plane(4000, radius),
                        .test = points_in_the_plane(1000, radius),
                        .classes = {"outside", "inside"}};
  });
}

const bool kDisc = zoo::register_benchmark({.name = "disc",
                                            .summary = "Learn which points lie in a disc",
                                            .metrics = zoo::classifier_metrics(),
                                            .plan = plan_disc});
//! [benchmark]

}  // namespace

int main(int argc, char** argv) try {  // NOLINT(bugprone-exception-escape)
  TORCH_CHECK_VALUE(argc > 1, "usage: own_benchmark NEW_FOLDER");
  const std::filesystem::path folder = argv[1];
  //! [use]
  zoo::run({.benchmark = "disc", .settings = {{"radius", 1.2}}, .out = folder});
  zoo::run({.benchmark = "disc", .settings = {{"epochs", 50}}, .out = folder, .resume = true});
  const auto model = zoo::load_model(folder);
  const auto metrics = zoo::evaluate(model, /*data=*/{});
  std::cout << zoo::find_benchmark("disc").describe(metrics);
  //! [use]
  const bool is_whole = model.training.at("settings").at("radius") == 1.2 &&
                        metrics.at("test_accuracy") == model.metrics.at("test_accuracy") &&
                        std::filesystem::exists(folder / zoo::kReportFile);
  return is_whole && metrics.at("test_accuracy") > 0.93 ? 0 : 1;
} catch (const c10::Error& error) {
  std::cerr << error.what_without_backtrace() << '\n';
  return 2;
}
