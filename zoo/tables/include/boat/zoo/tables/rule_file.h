#pragma once

#include <filesystem>

#include <boat/zoo/tables/model.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// Returns a whole rule file, from which parse_model() gives back an equal model. docs/formats.md
/// has the grammar.
std::string to_text(const Model& model);

/// Returns the file's last part: the policy, and the rules with their records.
std::string rules_text(const Model& model);

/// Returns one rule, such as `if 30 < age <= 50 and job != clerk then yes`.
std::string to_text(const Model& model, const Rule& rule);

/// Returns one condition.
std::string to_text(const Model& model, const Condition& condition);

/// Reads a rule file's text. A record that an edit has made stale is dropped.
/// @param source What error messages call the text.
/// @throws c10::ValueError With the source, the line, the cause and any name that is near.
Model parse_model(std::string_view text, const std::string& source = "rules");

/// Reads a rule file.
Model load(const std::filesystem::path& file);

/// Returns whether a file holds just what saving a fitted model gives, and so none of a person's
/// work: no edit, no comment and no lock.
bool is_as_fitted(const std::filesystem::path& file);

/// Writes a rule file. If that fails, any earlier file stays as it was.
void save(const std::filesystem::path& file, const Model& model);

/// @}
}  // namespace boat::zoo::tables
