#include "rule_table.h"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <boat/modules/rule_text.h>
#include <boat/zoo/analysis/report.h>
#include "html.h"

namespace boat::zoo {
namespace {

constexpr std::size_t kExamplesInACell = 4;
/// About 8 MB of pictures. With more rules than that allows for, each cell shows fewer.
constexpr std::size_t kExamplesInATable = 4000;
/// With more classes than this, each class's rules are folded away until they are clicked.
constexpr std::size_t kMostClassesUnfolded = 20;
constexpr std::int64_t kMostValuesToPrint = 4;

std::string rule_table(const std::string& rows) {
  if (rows.empty()) return "";
  return R"(<table class="rules"><col width="28%"><col width="8%"><col width="8%"><col width="8%">)" +
         html::row("th", {"Rule", "Fires on", "Covers of its class", "Precision", "Decides rightly",
                          "Decides wrongly"}) +
         rows + "</table>\n";
}

std::string folded(const std::string& summary, const std::string& body) {
  return "<details>" + html::element("summary", summary) + body + "</details>\n";
}

/// The held-out rows whose prediction one rule, or the default class, explains.
struct Decided {
  std::vector<std::int64_t> rightly;
  std::vector<std::int64_t> wrongly;
};

class RuleTable {
 public:
  RuleTable(const TrainedModel& model, Examples held_out, const at::Tensor& concepts)
      : model_(&model),
        held_out_(std::move(held_out)),
        bits_(concepts),
        decided_(model.rules.rules().size() + 1) {
    const auto labels = held_out_.label_span();
    for (std::int64_t row = 0; row < bits_.rows(); ++row) {
      const auto why = model.rules.explain(bits_, row);
      auto& rows = decided_[why.rule.value_or(decided_.size() - 1)];
      (why.label == labels[row] ? rows.rightly : rows.wrongly).push_back(row);
    }
    std::size_t cells = 1;
    for (const auto& [rightly, wrongly] : decided_) {
      cells += (rightly.empty() ? 0 : 1) + (wrongly.empty() ? 0 : 1);
    }
    shown_ = std::clamp<std::size_t>(kExamplesInATable / cells, 1, kExamplesInACell);
  }

  [[nodiscard]] std::string row_of_rule(std::size_t index) const {
    const auto& rules = model_->rules;
    const auto& rule = rules.rules()[index];
    modules::BitMatrix column(bits_.rows(), 1);
    std::ranges::copy(rules.covers(rule, bits_), column.column(0).begin());
    const auto fires = column.unpack().squeeze(1);
    const auto in_class = held_out_.labels == rule.label;
    const auto hits = (fires & in_class).sum().item<double>();
    const auto share_of = [&](const at::Tensor& rows) {
      return rows.any().item<bool>() ? percent(hits / rows.sum().item<double>()) : "";
    };
    return row_of({to_text(rules, rule), std::to_string(fires.sum().item<std::int64_t>()),
                   share_of(in_class), share_of(fires)},
                  decided_[index]);
  }

  /// Returns nothing if the policy has no default class.
  [[nodiscard]] std::string row_of_default() const {
    const auto& label = model_->rules.policy().default_class;
    return label ? row_of({"otherwise " + model_->rules.classes()[*label], "", "", ""},
                          decided_.back())
                 : "";
  }

  /// Says how some rules do together.
  [[nodiscard]] std::string summary_of(const std::vector<std::size_t>& indices) const {
    if (indices.empty()) return ": no rules";
    std::size_t rightly = 0;
    std::size_t wrongly = 0;
    for (const auto index : indices) {
      rightly += decided_[index].rightly.size();
      wrongly += decided_[index].wrongly.size();
    }
    return fmt::format(": {} rightly, {} wrongly", rightly, wrongly);
  }

 private:
  [[nodiscard]] std::string row_of(const std::vector<std::string>& texts,
                                   const Decided& rows) const {
    std::string cells;
    for (const auto& text : texts) cells += html::element("td", text);
    return "<tr>" + cells + cell_of(rows.rightly, /*are_wrong=*/false) +
           cell_of(rows.wrongly, /*are_wrong=*/true) + "</tr>\n";
  }

  /// Counts the rows, and shows some of them, evenly spaced.
  [[nodiscard]] std::string cell_of(const std::vector<std::int64_t>& rows, bool are_wrong) const {
    auto cell = fmt::format("<td>{}<br>", rows.size());
    const auto count = std::min(shown_, rows.size());
    for (std::size_t i = 0; i < count; ++i) {
      const auto row = rows[i * rows.size() / count];
      cell += example(row, are_wrong ? model_->rules.classes()[held_out_.label_span()[row]] : "");
    }
    return cell + "</td>";
  }

  /// An image is shown, and a short vector printed. A longer one has only its row's number.
  [[nodiscard]] std::string example(std::int64_t row, const std::string& caption) const {
    const auto input = held_out_.inputs[row];
    if (input.dim() == 3) {
      return "<figure>" + html::picture(input.unflatten(0, {model_->architecture.parts, -1})) +
             html::element("figcaption", caption) + "</figure>";
    }
    auto text = fmt::format(
        "row {}", held_out_.rows.defined() ? held_out_.rows[row].item<std::int64_t>() : row);
    if (input.numel() <= kMostValuesToPrint) {
      const auto values = input.to(at::kFloat).contiguous();
      text += fmt::format(
          " ({:.3g})", fmt::join(std::span(values.const_data_ptr<float>(), values.numel()), ", "));
    }
    return html::element("small", caption.empty() ? text : text + " is " + caption) + "<br>";
  }

  const TrainedModel* model_;
  Examples held_out_;
  modules::BitMatrix bits_;
  std::vector<Decided> decided_;  ///< For each rule, and last for the default class.
  std::size_t shown_ = 0;         ///< The most examples in a cell.
};

}  // namespace

std::string rules_html(const TrainedModel& model, const Examples& held_out,
                       const at::Tensor& concepts) {
  const auto& rules = model.rules;
  const RuleTable table(model, held_out, concepts);
  std::vector<std::vector<std::size_t>> by_class(rules.classes().size());
  for (std::size_t i = 0; i < rules.rules().size(); ++i)
    by_class[rules.rules()[i].label].push_back(i);
  const auto policy = policy_text(rules);
  const auto end = policy.find('\n');
  const auto policy_html =
      html::element("p", policy.substr(0, end)) + html::element("p", policy.substr(end + 1));

  const bool folds = by_class.size() > kMostClassesUnfolded;
  std::string body;
  for (std::size_t label = 0; label < by_class.size(); ++label) {
    const auto& indices = by_class[label];
    std::string rows;
    for (const auto index : indices) rows += table.row_of_rule(index);
    body +=
        folds ? folded(rules.classes()[label] + table.summary_of(indices), rule_table(rows)) : rows;
  }
  const auto otherwise = table.row_of_default();
  if (!folds) return rule_table(body + otherwise) + policy_html;
  return body + folded("When several rules fire, or none", policy_html + rule_table(otherwise));
}

}  // namespace boat::zoo
