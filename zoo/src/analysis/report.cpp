#include <boat/zoo/analysis/report.h>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>

#include <boat/zoo/analysis/chart.h>
#include <boat/zoo/analysis/figures.h>
#include "confusion.h"
#include "html.h"
#include "rule_table.h"

namespace boat::zoo {
namespace {

using html::element;
using html::row;

constexpr std::int64_t kImagesInAStrip = 8;

constexpr std::int64_t kMostPoints = 1000;

constexpr const char* kHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.4 sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse }
th, td { padding: 3px 12px 3px 0; border-bottom: 1px solid #e4e4e4; text-align: left }
td { overflow-wrap: anywhere; min-width: 5em }
svg, img { max-width: 100%; vertical-align: top }
figure { display: inline-block; margin: 2px 4px 2px 0; vertical-align: top; font-size: 11px }
figcaption { width: 0; min-width: 100% }
summary { cursor: pointer; padding: 2px 0 }
.rules { width: 100%; table-layout: fixed }
.rules td { vertical-align: top }
.problems { background: #fff3e0; padding: 0.5em 1em; border-left: 4px solid #d55e00 }
</style>
)";

std::string section(const char* heading, const char* caption, const std::string& body) {
  if (body.empty()) return "";
  return element("h2", heading) + (*caption != '\0' ? element("p", caption) : "") + '\n' + body;
}

/// Lists an object's numbers, strings and truth values.
std::string table_of(const Json& object) {
  std::string html;
  for (const auto& item : object.items()) {
    const auto& value = item.value();
    if (value.is_structured() || value.is_null()) continue;
    auto text = value.is_string() ? value.get<std::string>() : value.dump();
    if (value.is_number_float()) text = fmt::format("{:.4g}", value.get<double>());
    html += row("td", {item.key(), text});
  }
  return "<table>" + html + "</table>\n";
}

std::string sentences(const Json& metrics, const char* key) {
  std::string html;
  for (const auto& sentence : metrics.value(key, Json::array())) {
    html +=
        fmt::format("<p class=\"{}\">{}</p>\n", key, escape_markup(sentence.get<std::string>()));
  }
  return html;
}

std::string curves(const Json& history, bool has_bits) {
  const auto series = [&](const char* key, const char* name = "") {
    Series result{name};
    for (const auto& point : history) {
      if (!point.at(key).is_number()) continue;
      result.x.push_back(point.at("step"));
      result.y.push_back(point.at(key));
    }
    return result;
  };
  auto html = to_svg(LineChart{"Loss", "step", {series("loss")}});
  html += to_svg(LineChart{
      "Accuracy",
      "step",
      {series("training_accuracy", "training"), series("held_out_accuracy", "held out")}});
  if (!history.empty() && history.front().contains("violations")) {
    html +=
        to_svg(LineChart{"Clauses that a held-out example breaks", "step", {series("violations")}});
  }
  if (!has_bits) return html;
  return html + to_svg(LineChart{"Flips in a step", "step", {series("flips")}}) +
         to_svg(LineChart{"Mean temperature", "step", {series("temperature")}});
}

std::string opening(const std::string& title, const Json& metrics, const std::string& charts) {
  return kHead + element("title", title) + element("h1", title) + sentences(metrics, "problems") +
         sentences(metrics, "notes") + table_of(metrics) +
         section("Training", "Accuracy is measured on a sample, and chooses nothing.", charts);
}

std::string closing(const Json& training) {
  return section("Settings", "",
                 table_of(training) + table_of(training.value("settings", Json()))) +
         "</html>\n";
}

std::string gallery(const TrainedModel& model, const at::Tensor& images, const Readout& readout) {
  const auto& architecture = model.architecture;
  if (!architecture.takes_images() || architecture.head == Head::Blackbox) return "";
  const auto parts = images.chunk(architecture.parts, 1);
  const auto concepts = readout.logits.size(1);
  auto html = row("th", {"Concept", "Highest logits", "Lowest logits"});
  for (std::int64_t k = 0; k < concepts; ++k) {
    html += "<tr>" + element("td", model.rules.atoms()[k]);
    for (const bool largest : {true, false}) {
      const auto count = std::min(kImagesInAStrip, images.size(0));
      const auto rows = std::get<1>(readout.logits.select(1, k).topk(count, 0, largest));
      html += "<td>" +
              html::picture(parts[k * architecture.parts / concepts].index_select(0, rows)) +
              "</td>";
    }
    html += "</tr>\n";
  }
  return "<table>" + html + "</table>\n";
}

std::string plane(const TrainedModel& model, const Examples& held_out) {
  const auto lines = decision_lines(model);
  if (lines.empty()) return "";
  LineChart chart{"Concepts in the plane", "x"};
  for (const auto& name : model.rules.classes()) {
    chart.series.push_back({.name = "class " + name, .dots = true});
  }
  const auto shown = held_out.sample(kMostPoints);
  const auto points = shown.inputs.accessor<float, 2>();
  for (std::int64_t i = 0; i < shown.size(); ++i) {
    auto& series = chart.series[shown.label_span()[i]];
    series.x.push_back(points[i][0]);
    series.y.push_back(points[i][1]);
  }
  const auto reach = 4 * shown.inputs.abs().max().item<double>();
  for (std::size_t k = 0; k < lines.size(); ++k) {
    // From the line's point nearest the origin, far along it both ways.
    const double norm = std::hypot(lines[k].for_x, lines[k].for_y);
    const double x = lines[k].for_x / norm;
    const double y = lines[k].for_y / norm;
    const double distance = -lines[k].offset / norm;
    chart.series.push_back({model.rules.atoms()[k],
                            {distance * x - reach * y, distance * x + reach * y},
                            {distance * y + reach * x, distance * y - reach * x}});
  }
  return to_svg(chart);
}

}  // namespace

std::vector<DecisionLine> decision_lines(const TrainedModel& model) {
  const auto& architecture = model.architecture;
  if (architecture.encoder != "linear" || architecture.input_shape.front() != 2) return {};
  // An affine map is known from its values at (1, 0), (0, 1) and (0, 0).
  const auto logits = model.read(at::eye(3, 2)).logits;
  const auto at_point = logits.accessor<float, 2>();
  std::vector<DecisionLine> lines;
  for (std::int64_t k = 0; k < logits.size(1); ++k) {
    const double offset = at_point[2][k];
    lines.push_back({at_point[0][k] - offset, at_point[1][k] - offset, offset});
  }
  return lines;
}

std::string html_report(const TrainedModel& model, const Examples& held_out, const Readout& readout,
                        const Json& history) {
  const auto title =
      fmt::format("{} with the {} head", model.training.value("benchmark", "A model"),
                  head_name(model.architecture.head));
  const MetricsByModel metrics{{"", model.metrics}};
  auto html = opening(title, model.metrics, curves(history, model.has_rules()));
  html += section("Decision lines", "", plane(model, held_out));
  const auto predicted = model.classify(readout);
  html +=
      section("Confusion matrix",
              "Rows are the true classes of the held-out examples, and columns the predicted ones.",
              confusion_html(model.rules.classes(), held_out.label_span(), predicted));
  if (model.has_rules()) {
    html += section("Rules",
                    "Counted on the held-out examples. A rule decides those whose prediction it "
                    "explains: as the first of the winning class to fire or, if none does, as the "
                    "nearest. Under a mistake stands its true class.",
                    rules_html(model, held_out, readout.concepts));
  }
  html += section("Corrections",
                  "A checked concept takes its true value. 'By rule' checks the conditions of the "
                  "deciding rule first.",
                  corrections_figure(metrics));
  html +=
      section("Faithfulness",
              "The correlation of relevances with the effect of zeroing each concept. For rules, "
              "difference analysis measures that very effect, so its score is a tautology.",
              faithfulness_figure(metrics));
  html += section("Concepts", "The held-out images that most and least activate each.",
                  gallery(model, held_out.inputs, readout));
  return html + closing(model.training);
}

std::string html_report(const Json& training, const Json& metrics, const Json& history,
                        const std::string& sections) {
  return opening(training.value("benchmark", "A model"), metrics,
                 curves(history, /*has_bits=*/false)) +
         sections + closing(training);
}

std::string percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

}  // namespace boat::zoo
