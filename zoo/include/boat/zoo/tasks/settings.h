#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boat/options.h>
#include <boat/zoo/train/json.h>

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// The named values of a run that a user may change, with `--set` or Request::settings.
///
/// A benchmark first gives a variable its recipe's value, and then calls add() on it. All that are
/// added are stored with the model, and given again to resume or score it, so a name must stay.
class Settings {
 public:
  /// @param changes The user's values, as a flat object.
  explicit Settings(Json changes = Json::object());

  /// Makes `value` a setting, and replaces it if the user has given another.
  /// @throws c10::ValueError If the user's is of another type.
  void add(const std::string& name, bool& value);
  void add(const std::string& name, std::int64_t& value);           ///< Adds a whole number.
  void add(const std::string& name, double& value);                 ///< Adds a number.
  void add(const std::string& name, std::optional<double>& value);  ///< Adds a number, or null.
  void add(const std::string& name, std::string& value);            ///< Adds a text.

  /// Adds an option of the optimizer. It counts as given only if the user has changed it.
  template <typename T>
  void add(const std::string& name, Option<T>& option) {
    T value = option;
    add(name, value);
    if (is_changed(name)) option = value;
  }

  /// Adds an enumerator, which the user gives by one of `names`, listed in the enumerators' order.
  template <typename Enum>
  void add(const std::string& name, Enum& value, const std::vector<std::string>& names) {
    value = static_cast<Enum>(add_choice(name, static_cast<std::size_t>(value), names));
  }

  /// Returns whether the user has given a value.
  [[nodiscard]] bool is_changed(const std::string& name) const { return changes_.contains(name); }

  /// Returns the user's value, or null, for a choice that decides the recipe itself.
  [[nodiscard]] Json change(const std::string& name) const { return changes_.value(name, Json()); }

  /// Stores the value that an added setting has come to have, as when the data raises it.
  void update(const std::string& name, const Json& value);

  /// Returns all that were added, as a flat object.
  [[nodiscard]] const Json& values() const { return values_; }

  /// @throws c10::ValueError If the user has changed a setting that was not added.
  void check_all_added() const;

 private:
  std::size_t add_choice(const std::string& name, std::size_t index,
                         const std::vector<std::string>& names);
  template <typename T>
  void add_value(const std::string& name, T& value, bool fits, const char* kind);

  Json changes_;
  Json values_ = Json::object();
};

/// @}
}  // namespace boat::zoo
