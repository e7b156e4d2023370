#include "report.h"

#include <fmt/format.h>

#include <algorithm>

#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/tasks/benchmark.h>

namespace boat::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t kMostRulesToPrint = 200;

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

}  // namespace

std::string metrics_text(const zoo::TrainedModel& model, const zoo::Json& metrics) {
  auto text = zoo::find_benchmark(model.training.at("benchmark")).describe(metrics);
  if (metrics.contains("seconds"))
    text += fmt::format("{:21}{:.1f} s\n", "time", metrics.at("seconds").get<double>());
  return text + fmt::format("{:21}{}\n", "model", metrics.at("model").get<std::string>());
}

std::string rules_text(const zoo::RunResult& result, const zoo::TrainedModel& model) {
  std::string text;
  if (model.rules.rules().size() > kMostRulesToPrint) {
    text = fmt::format("The rules are in {}\n\n", (result.folder / zoo::kRulesFile).string());
  } else if (model.has_rules()) {
    const auto heading =
        fmt::format("Learned rules for {}", model.training.at("benchmark").get<std::string>());
    text = side_by_side(column(heading, model.rules, result.concepts),
                        result.truth ? column("True rules", simplify(*result.truth)) : Lines{});
    if (model.rules.classes().size() > 2) text += policy_text(model.rules);
    text += '\n';
  }
  return text;
}

std::string text_report(const std::filesystem::path& folder, const zoo::TrainedModel& model) {
  auto metrics = model.metrics;
  metrics.erase("faithfulness");  // It is for the report, and for `boat zoo eval`.
  metrics["model"] = folder.string();
  return metrics_text(model, metrics) +
         fmt::format("{:21}{}\n", "report", (folder / zoo::kReportFile).string());
}

std::string json_report(const std::filesystem::path& folder, zoo::Json metrics,
                        const zoo::Json& training) {
  metrics.update(training);
  metrics["model"] = folder.string();
  return zoo::to_text(metrics) + '\n';
}

}  // namespace boat::cli
