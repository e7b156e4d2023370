#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

/// What the recipes for images share.
ClassifierRecipe image_recipe(Recipe recipe) {
  auto made = common_recipe(recipe);
  made.task.mixed_precision = true;
  if (recipe == Recipe::Paper) {
    made.architecture.encoder = "lenet-bn";
    made.architecture.width = 16;

    return made;
  }
  made.architecture.dnf.rules = 16;
  made.task.add_concepts = true;
  made.training.cosine_schedule = true;
  made.training.optimizer.learning_rate = 3e-3;
  made.training.least_steps = 3000;
  return made;
}

}  // namespace

ClassifierRecipe common_recipe(Recipe recipe) {
  ClassifierRecipe made;
  made.training.optimizer.bop = {.rate = 1e-5, .threshold = 1e-6};  // As in the thesis.
  if (recipe == Recipe::Paper) {
    made.architecture.dnf.temperature = 0.2;
    made.task = {.regularize_until = 1,
                 .first_class_wins = true,
                 .sharpness = 0,
                 .ranking = 0,
                 .revive_every = 0,
                 .bottleneck = Bottleneck::Independent};
  } else {
    made.training.optimizer.latent_learning_rate = 1e-2;
  }
  return made;
}

ClassifierRecipe handwriting_recipe(Recipe recipe) {
  auto made = image_recipe(recipe);
  made.architecture.dnf.concepts = 5;
  made.training.epochs = 100;
  if (recipe == Recipe::Paper) return made;
  made.architecture.encoder = "convnet";
  made.task.shift = 2;
  made.task.warp = 0.15;
  made.training.epochs = 15;
  return made;
}

ClassifierRecipe small_photo_recipe(Recipe recipe) {
  auto made = image_recipe(recipe);
  made.architecture.dnf.concepts = 32;
  made.training.epochs = 200;
  if (recipe == Recipe::Paper) {
    made.architecture.gain = 1.5;
    made.architecture.dropout = 0.3;
    return made;
  }
  made.architecture.encoder = "vgg";
  made.task.shift = 3;
  made.task.warp = 0.1;
  made.training.epochs = 12;
  made.training.optimizer.weight_decay = 0.05;
  return made;
}

ClassifierRecipe large_photo_recipe(Recipe recipe) {
  auto made = image_recipe(recipe);
  made.architecture.encoder = "resnet18";
  made.architecture.width = 16;
  made.architecture.dnf.concepts = 32;
  made.architecture.dropout = 0.5;
  made.task.mixed_precision = false;
  made.training.epochs = 100;
  if (recipe == Recipe::Paper) {
    made.task.sum_over_batch = true;
    return made;
  }
  made.task.mirror = true;
  made.training.epochs = 30;
  return made;
}

}  // namespace boat::zoo
