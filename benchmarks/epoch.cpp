#include <ATen/ATen.h>

#include <boat/zoo/tasks/baseline_task.h>
#include <boat/zoo/tasks/classifier.h>
#include <boat/zoo/tasks/dnf_task.h>
#include "comparison.h"

namespace boat::bench {
namespace {

constexpr std::int64_t kImages = 12'800;  // A hundred steps, and so one revival of rules.

/// An epoch of a benchmark's default recipe on random images. The baseline has a linear head.
Work prepare_epoch(const std::string& name, const std::vector<std::int64_t>& image,
                   const Setup& setup) {
  const bool is_photo = name == "cifar10";
  auto settings =
      (is_photo ? zoo::small_photo_recipe : zoo::handwriting_recipe)(zoo::Recipe::Default);
  settings.task.mirror = is_photo;
  settings.training.epochs = 1000;
  if (!setup.is_fused()) {
    settings.architecture.head = zoo::Head::Linear;
    settings.architecture.binarize = false;
  }
  settings.training.optimizer.require_bits = setup.is_fused();
  const zoo::Examples examples{at::randint(256, {kImages, image[0], image[1], image[2]}, at::kByte),
                               at::randint(10, {kImages}, at::kLong)};
  const zoo::Dataset data{examples, examples, modules::numbered_names("", 10, 0)};
  std::shared_ptr<zoo::Task> task;
  if (setup.is_fused()) {
    task = std::make_shared<zoo::DnfTask>(data, settings.architecture, settings.task, setup.device);
  } else {
    task = std::make_shared<zoo::BaselineTask>(data, settings.architecture, settings.task,
                                               setup.device);
  }
  const auto trainer = std::make_shared<zoo::Trainer>(*task, settings.training, /*seed=*/1);
  for (int step = 0; step < 3; ++step) trainer->step();
  return [task, trainer, steps = setup.checking ? 1 : trainer->steps_per_epoch()] {
    at::Tensor loss;
    for (std::int64_t step = 0; step < steps; ++step) loss = trainer->step();
    return std::vector{loss.isfinite()};  // The heads have nothing else in common.
  };
}

}  // namespace

std::vector<Comparison> epoch_comparisons() {
  using Sizes = std::vector<std::int64_t>;
  std::vector<Comparison> comparisons;
  for (const auto& [name, image] :
       {std::pair{"mnist", Sizes{1, 28, 28}}, {"cifar10", {3, 32, 32}}}) {
    comparisons.push_back({.work = "epoch",
                           .shape = name,
                           .prepare = std::bind_front(prepare_epoch, std::string(name), image),
                           .has_variants = false});
  }
  return comparisons;
}

}  // namespace boat::bench
