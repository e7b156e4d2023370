#include "report.h"

#include <fmt/format.h>

#include <algorithm>

#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>

namespace boat::cli {
namespace {

using Lines = std::vector<std::string>;

Lines column(const std::string& heading, const modules::RuleSet& rules, const Lines& notes = {}) {
  Lines lines{heading};
  for (const auto& rule : rules.rules()) lines.push_back("  " + to_text(rules, rule));
  if (const auto& fallback = rules.policy().default_class) {
    lines.push_back("  otherwise " + rules.classes()[*fallback]);
  }
  for (const auto& note : notes) lines.push_back("  where " + note);
  return lines;
}

std::string side_by_side(Lines left, const Lines& right) {
  const auto width = std::ranges::max(left, {}, &std::string::size).size() + 4;
  left.resize(std::max(left.size(), right.size()));
  std::string text;
  for (std::size_t i = 0; i < left.size(); ++i) {
    text += i < right.size() ? fmt::format("{:{}}{}\n", left[i], width, right[i]) : left[i] + '\n';
  }
  return text;
}

std::string percent(const zoo::Json& share) {
  return fmt::format("{:.2f}%", 100 * share.get<double>());
}

}  // namespace

std::string text_report(const zoo::RunResult& result, const zoo::TrainedModel& model) {
  const auto& metrics = model.metrics;
  const auto heading =
      fmt::format("Learned rules for {}", model.training.at("benchmark").get<std::string>());
  auto text = side_by_side(column(heading, model.rules, result.concepts),
                           result.truth ? column("True rules", simplify(*result.truth)) : Lines{});
  const bool many_classes = model.rules.classes().size() > 2;
  if (many_classes) text += policy_text(model.rules);
  text += '\n';

  const auto add = [&](const char* name, const std::string& value) {
    text += fmt::format("{:21}{}\n", name, value);
  };
  if (metrics.contains("test_accuracy")) {
    add("test accuracy", percent(metrics.at("test_accuracy")));
  } else {
    add("validation accuracy", percent(metrics.at("validation_accuracy")));
  }
  if (many_classes) {
    add("without fallback", percent(metrics.at("accuracy_without_fallback")));
    add("exactly one fires", percent(metrics.at("exactly_one_fires")));
  }
  if (metrics.contains("formula_recovered")) {
    add("formula recovered", metrics.at("formula_recovered") == true ? "yes, exactly" : "no");
  }
  add("size",
      fmt::format("{} rules, {} conditions", model.rules.rules().size(), model.rules.conditions()));
  add("time", fmt::format("{:.1f} s", metrics.at("seconds").get<double>()));
  add("model", result.folder.string());
  return text;
}

std::string json_report(const zoo::RunResult& result, const zoo::TrainedModel& model) {
  auto report = model.metrics;
  report.update(model.training);
  report["model"] = result.folder.string();
  return zoo::to_text(report) + '\n';
}

}  // namespace boat::cli
