#pragma once

#include <string>

#include <boat/zoo/tasks/run.h>

namespace boat::cli {

/// Returns a finished run's rules, for people.
std::string rules_text(const zoo::RunResult& result, const zoo::TrainedModel& model);

/// Returns its scores and where its files are, for people.
std::string text_report(const std::filesystem::path& folder, const zoo::TrainedModel& model);

/// Returns them and the settings as one JSON object on one line.
std::string json_report(const std::filesystem::path& folder, zoo::Json metrics,
                        const zoo::Json& training);

/// Returns metrics, with the folder under `model`, as lines for people.
std::string metrics_text(const zoo::TrainedModel& model, const zoo::Json& metrics);

}  // namespace boat::cli
