#include <ATen/ATen.h>

#include <algorithm>

#include <boat/zoo/data/concept_table.h>
#include <boat/zoo/data/image.h>
#include <boat/zoo/data/image_folder.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

/// A backbone that was trained on large photos does badly on images of up to this side.
constexpr std::int64_t kSmallSide = 64;
constexpr std::int64_t kUsualSmallSide = 32;
constexpr std::int64_t kBackboneSide = 224;

Dataset read_own_images(const Setup& setup, const std::string& table_file, std::int64_t size,
                        bool is_grey) {
  // A model is scored without its table if that is gone, or lacks one of the data's classes.
  std::optional<ConceptTable> table;  // First, since it is quick to refuse.
  if (!table_file.empty() && (!setup.is_scoring || std::filesystem::exists(table_file)))
    table = read_concept_table(table_file);
  auto data = read_image_folder(setup.data, size);
  if (is_grey) {
    for (auto* images : {&data.train.inputs, &data.test.inputs}) {
      auto each = images->unbind();
      for (auto& image : each) image = fit_image(image, {1, size, size});
      *images = at::stack(each);
    }
  }
  const auto is_known = [&](const auto& name) {
    return std::ranges::count(table->classes, name) > 0;
  };
  if (table && (!setup.is_scoring || std::ranges::all_of(data.classes, is_known)))
    table->annotate(data);
  return data;
}

std::unique_ptr<Experiment> plan_images(Setup& setup) {
  auto& settings = setup.settings;
  bool is_pretrained = !settings.is_changed("encoder") || settings.change("encoder") == "resnet18";
  std::int64_t size = is_pretrained ? kBackboneSide : kUsualSmallSide;
  bool is_grey = false;
  if (const auto donor = donor_of(settings); donor && donor->takes_images()) {
    is_pretrained = donor->has_backbone();
    is_grey = donor->input_shape.front() == 1;
    size = donor->input_shape.back();
  } else if (!settings.is_changed("encoder") && !settings.is_changed("backbone")) {
    const auto side = typical_side(setup.data);
    is_pretrained = side > kSmallSide;
    if (!is_pretrained) size = std::min(side, kUsualSmallSide);
  }
  std::string table_file;
  settings.add("concept_table", table_file);
  settings.add("size", size);
  settings.add("grey", is_grey);
  auto recipe = is_pretrained ? large_photo_recipe(setup.recipe) : small_photo_recipe(setup.recipe);
  recipe.architecture.annotated = !table_file.empty();
  recipe.task.mirror = false;  // Left and right may be what tells a user's classes apart.
  return classifier_experiment(
      setup, recipe, [=, &setup] { return read_own_images(setup, table_file, size, is_grey); });
}

const bool kImages = register_benchmark(
    {.name = "images",
     .summary = "Your own PNG or JPEG files, in one folder for each class",
     .reads_files = true,
     .flags = image_classifier_flags(
         {{"concept_table", Flag::Kind::Path, "A table of the concepts that hold for each class"}}),
     .metrics = classifier_metrics(),
     .plan = plan_images});

}  // namespace
}  // namespace boat::zoo
