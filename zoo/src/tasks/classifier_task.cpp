#include <boat/zoo/tasks/classifier_task.h>

#include <ATen/ATen.h>

#include <bit>

#include <boat/zoo/data/augment.h>
#include <boat/zoo/detail/check_range.h>
#include <boat/zoo/models/resnet.h>
#include "mixed_precision.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kBackboneBatch = 8;

Examples moved(const Examples& examples, at::Device device) {
  return {examples.inputs.to(device), examples.labels.to(device),
          examples.concepts.defined() ? examples.concepts.to(device) : at::Tensor()};
}

/// Where an example is several images, one after another in its channels, each moves by itself.
at::Tensor augmented_parts(const at::Tensor& examples, const at::Tensor& indices,
                           std::int64_t parts, const Augmentation& how) {
  if (parts == 1) return augmented_batch(examples, indices, how);
  const auto images = examples.index_select(0, indices).unflatten(1, {parts, -1}).flatten(0, 1);
  const auto moved = augmented_batch(images, at::arange(images.size(0), images.device()), how);
  return moved.unflatten(0, {-1, parts}).flatten(1, 2);
}

ResNet18Impl* find_backbone(torch::nn::Module& model) {
  for (const auto& module : model.modules(/*include_self=*/false)) {
    if (auto* backbone = module->as<ResNet18Impl>()) return backbone;
  }
  return nullptr;
}

void check_options(const DnfTaskOptions& options) {
  check_range("regularization", options.regularization, 0, 1);
  check_range("regularize_until", options.regularize_until, 0, 1);
  check_range("sharpness", options.sharpness, 0, 1);
  check_range("sharpen_by", options.sharpen_by, 0, 1);
  check_range("ranking", options.ranking, 0, 100);
  check_range("shift", options.shift, 0, 64);
  check_range("warp", options.warp, 0, 0.5);
  check_range("revive_every", options.revive_every, 0, 1'000'000);
  check_range("concept_loss", options.concept_loss, 0, 1000);
}

}  // namespace

ClassifierTask::ClassifierTask(Dataset data, Architecture architecture,
                               const DnfTaskOptions& options, at::Device device)
    : data_(std::move(data)),
      architecture_(std::move(architecture)),
      options_(options),
      rows_(moved(data_.train, device)),
      held_out_(data_.test.slice(0, data_.test.size())) {
  check_options(options);
  const auto classes = std::ssize(data_.classes);
  TORCH_CHECK_VALUE(classes >= 2, "training needs at least two classes, got ", classes);
  const std::int64_t bits = std::bit_width(data_.classes.size() - 1);
  auto& dnf = architecture_.dnf;
  architecture_.input_shape = data_.train.inputs.sizes().slice(1).vec();
  dnf.classes = classes == 2 && architecture_.head == Head::Dnf ? 1 : classes;
  if (!architecture_.has_encoder()) {
    dnf.concepts = data_.train.inputs.size(1);
  } else if (architecture_.head == Head::Blackbox) {
    dnf.concepts = classes;
  } else if (!data_.concept_names.empty()) {
    architecture_.annotated = true;
    dnf.concepts = std::ssize(data_.concept_names);
  } else {
    // The classes must find their codes by chance, which takes more room the more there are.
    if (options.add_concepts) dnf.concepts = std::max(dnf.concepts, 4 * bits - 11);
    TORCH_CHECK_VALUE(dnf.concepts >= bits || !architecture_.binarize, dnf.concepts,
                      " concepts cannot tell ", classes, " classes apart. Raise the setting ",
                      "'concepts' to ", bits + 1, " or more.");
  }
}

modules::RuleSet ClassifierTask::names() const {
  if (architecture_.head == Head::Blackbox) return {data_.classes, data_.classes, {}};
  if (!data_.concept_names.empty()) return {data_.concept_names, data_.classes, {}};
  const auto* prefix = architecture_.has_encoder() ? "c" : "x";
  return {modules::numbered_names(prefix, architecture_.dnf.concepts, 1), data_.classes, {}};
}

bool ClassifierTask::trains_on_true_concepts() const {
  return architecture_.annotated && options_.bottleneck == Bottleneck::Independent;
}

void ClassifierTask::load_backbone(const StateDict& weights) {
  auto* backbone = find_backbone(model());
  TORCH_CHECK_VALUE(backbone != nullptr, "the encoder ", architecture_.encoder, " has no backbone");
  backbone->load_pretrained(weights);
}

void ClassifierTask::reuse_encoder(const TrainedModel& other) {
  const auto describe = [](const Architecture& model) {
    return c10::str(model.encoder, " of width ", model.width, ", from ",
                    at::IntArrayRef(model.input_shape), " to ", model.dnf.concepts,
                    model.annotated ? " annotated" : "", " concepts");
  };
  TORCH_CHECK_VALUE(describe(other.architecture) == describe(architecture_), "its encoder is ",
                    describe(other.architecture), ", but this run's is ", describe(architecture_));
  TORCH_CHECK_VALUE(!architecture_.annotated || other.rules.atoms() == data_.concept_names,
                    "its concepts are not those of the concept table, in the same order");
  load_state_dict(*encoder().ptr(), state_dict(*other.encoder().ptr()));
  for (const auto& parameter : encoder().ptr()->parameters()) parameter.requires_grad_(false);
  frozen_ = true;
}

void ClassifierTask::keep_features(const CountProgress& progress) {
  auto* backbone = find_backbone(model());
  if (backbone == nullptr || rows_.inputs.dim() == 2) return;
  const at::NoGradGuard no_grad;
  const auto total = (options_.mirror ? 2 : 1) * rows_.size() + held_out_.size();
  std::int64_t done = 0;
  const auto features_of = [&](const at::Tensor& images, bool mirrored) {
    std::vector<at::Tensor> parts;
    for (const auto& stored : images.split(kBackboneBatch)) {
      const auto batch = stored.to(rows_.labels.device());
      parts.push_back(backbone->forward(scaled(mirrored ? batch.flip(3) : batch)));
      done += batch.size(0);
      if (progress) progress(done, total);
    }
    return at::cat(parts);
  };
  held_out_.inputs = features_of(held_out_.inputs, /*mirrored=*/false).cpu();
  const auto images = std::exchange(rows_.inputs, features_of(rows_.inputs, /*mirrored=*/false));
  if (!options_.mirror) return;
  const auto both = at::cat({rows_.inputs, features_of(images, /*mirrored=*/true)});
  rows_ = rows_.select(at::arange(rows_.size()).repeat(2));
  rows_.inputs = both;
}

Examples ClassifierTask::training_sample(std::int64_t count) const {
  return moved(rows_.sample(count), at::kCPU).slice(0, count);
}

ClassifierTask::Batch ClassifierTask::encode(
    const at::Tensor& indices, const std::function<at::Tensor(const at::Tensor&)>& activate) {
  const auto places = indices.to(rows_.labels.device());
  const auto labels = rows_.labels.index_select(0, places);
  const Augmentation moves{options_.shift, options_.warp, options_.mirror};
  const auto inputs = rows_.inputs.dim() == 4 && moves.moves() && !encoder().is_empty()
                          ? augmented_parts(rows_.inputs, places, architecture_.parts, moves)
                          : scaled(rows_.inputs.index_select(0, places));
  if (encoder().is_empty()) return {inputs, labels, inputs, {}};

  if (frozen_) {  // Running statistics must stay too. Dropout stays on, to give the head mistakes.
    for (const auto& module : encoder().ptr()->modules()) {
      if (!module->buffers(/*recurse=*/false).empty()) module->eval();
    }
  }
  const auto logits = [&] {
    const auto precision = mixed_precision(options_.mixed_precision);
    return encoder().forward(inputs).to(at::kFloat);
  }();
  if (!architecture_.annotated) return {inputs, labels, activate(logits), {}};

  const auto truth = rows_.concepts.index_select(0, places).to(at::kFloat);
  const auto seen = options_.bottleneck == Bottleneck::Joint ? logits : logits.detach();
  return {inputs, labels, trains_on_true_concepts() ? truth : activate(seen),
          options_.concept_loss * at::binary_cross_entropy_with_logits(logits, truth)};
}

}  // namespace boat::zoo
