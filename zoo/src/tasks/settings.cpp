#include <boat/zoo/tasks/settings.h>

#include <algorithm>
#include <type_traits>

namespace boat::zoo {
namespace {

/// Calls `visit(name, field)` for each setting that has an effect.
template <typename SettingsType, typename Visit>
void for_each_setting(SettingsType& settings, const Visit& visit) {
  auto& [synthetic, architecture, task, training] = settings;
  if (synthetic) {
    visit("variables", synthetic->variables);
    visit("terms", synthetic->terms);
    visit("length", synthetic->length);
    visit("rows", synthetic->rows);
    visit("label_noise", synthetic->label_noise);
  }
  visit("epochs", training.epochs);
  visit("batch_size", training.batch_size);
  if (architecture.encoder != "none") {
    visit("concepts", architecture.dnf.concepts);
    visit("learning_rate", training.optimizer.learning_rate);
    visit("weight_decay", training.optimizer.weight_decay);
    visit("cosine_schedule", training.cosine_schedule);
  }
  if (architecture.encoder != "none" && architecture.encoder != "linear") {
    visit("width", architecture.width);
    visit("shift", task.shift);
    visit("warp", task.warp);
    visit("first_class_wins", task.first_class_wins);
  }
  if (architecture.encoder != "none" && architecture.encoder != "lenet") {
    visit("gain", architecture.gain);
  }
  visit("rules", architecture.dnf.rules);
  visit("literal_probability", architecture.dnf.literal_probability);
  visit("selection_probability", architecture.dnf.selection_probability);
  visit("temperature", architecture.dnf.temperature);
  visit("temperature_learning_rate", training.optimizer.temperature_learning_rate);
  visit("latent_learning_rate", training.optimizer.latent_learning_rate);
  visit("rate", training.optimizer.bop.rate);
  visit("threshold", training.optimizer.bop.threshold);
  visit("bias_correction", training.optimizer.bop.bias_correction);
  visit("regularization", task.regularization);
  visit("regularize_until", task.regularize_until);
}

template <typename T>
Json encode(const T& field) {
  return field;
}

Json encode(const std::optional<double>& field) { return field ? Json(*field) : Json(); }

template <typename T>
void decode(const char* name, const Json& value, T& field) {
  if constexpr (std::is_same_v<T, bool>) {
    TORCH_CHECK_VALUE(value.is_boolean(), name, " must be true or false, got ", value.dump());
  } else if constexpr (std::is_integral_v<T>) {
    TORCH_CHECK_VALUE(value.is_number_integer(), name, " must be a whole number, got ",
                      value.dump());
  } else {
    TORCH_CHECK_VALUE(value.is_number(), name, " must be a number, got ", value.dump());
  }
  value.get_to(field);
}

void decode(const char* name, const Json& value, std::optional<double>& field) {
  field.reset();
  if (!value.is_null()) decode(name, value, field.emplace());
}

}  // namespace

Json Settings::to_json() const {
  Json json;
  for_each_setting(*this, [&](const char* name, const auto& field) { json[name] = encode(field); });
  return json;
}

void Settings::update(const Json& changes) {
  std::vector<std::string> names;
  for_each_setting(*this,
                   [&](const char* name, const auto& /*field*/) { names.emplace_back(name); });
  for (const auto& item : changes.items()) {
    TORCH_CHECK_VALUE(std::ranges::count(names, item.key()) > 0, "this benchmark has no setting '",
                      item.key(), "'. It has ", c10::Join(", ", names));
  }
  for_each_setting(*this, [&](const char* name, auto& field) {
    if (changes.contains(name)) decode(name, changes.at(name), field);
  });
}

}  // namespace boat::zoo
