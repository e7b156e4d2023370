#include <boat/zoo/tasks/settings.h>

#include <c10/util/Exception.h>

#include <boat/detail/names.h>

namespace boat::zoo {

Settings::Settings(Json changes)
    : changes_(changes.is_null() ? Json::object() : std::move(changes)) {
  TORCH_CHECK_VALUE(changes_.is_object(), "settings must be an object of names and values, got ",
                    to_text(changes_));
}

template <typename T>
void Settings::add_value(const std::string& name, T& value, bool fits, const char* kind) {
  if (is_changed(name)) {
    TORCH_CHECK_VALUE(fits, name, " must be ", kind, ", got ", to_text(change(name)));
    change(name).get_to(value);
  }
  values_[name] = value;
}

void Settings::add(const std::string& name, bool& value) {
  add_value(name, value, change(name).is_boolean(), "true or false");
}

void Settings::add(const std::string& name, std::int64_t& value) {
  add_value(name, value, change(name).is_number_integer(), "a whole number");
}

void Settings::add(const std::string& name, double& value) {
  add_value(name, value, change(name).is_number(), "a number");
}

void Settings::add(const std::string& name, std::string& value) {
  add_value(name, value, change(name).is_string(), "a name");
}

void Settings::add(const std::string& name, std::optional<double>& value) {
  if (is_changed(name)) value = change(name).is_null() ? std::nullopt : std::optional(0.0);
  if (value) {
    add(name, *value);
  } else {
    values_[name] = nullptr;
  }
}

std::size_t Settings::add_choice(const std::string& name, std::size_t index,
                                 const std::vector<std::string>& names) {
  auto text = names.at(index);
  add(name, text);
  return detail::find_name(name, text, names);
}

void Settings::update(const std::string& name, const Json& value) {
  if (values_.contains(name)) values_[name] = value;
}

void Settings::check_all_added() const {
  std::vector<std::string> names;
  for (const auto& item : values_.items()) names.push_back(item.key());
  for (const auto& item : changes_.items()) {
    TORCH_CHECK_VALUE(values_.contains(item.key()), "this model has no setting '", item.key(),
                      "'. It has ", c10::Join(", ", names));
  }
}

}  // namespace boat::zoo
