#include "confusion.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include <boat/zoo/analysis/chart.h>
#include "html.h"

namespace boat::zoo {
namespace {

// Lengths are in pixels.
constexpr double kLargestCell = 56;
constexpr double kLargestMatrix = 900;
constexpr double kCellForACount = 34;
constexpr double kLineOfText = 14;
constexpr double kLetterWidth = 7;
constexpr int kLongestLabel = 24;
constexpr std::size_t kMistakesToList = 15;

/// The examples of one true class that got one prediction.
struct Confusion {
  std::int64_t label;
  std::int64_t predicted;
  std::int64_t count;
  std::int64_t of;  ///< All examples of the true class.
};

/// Returns the cells that are not empty, which are few where there are many classes.
std::vector<Confusion> count_confusions(std::span<const std::int64_t> labels,
                                        std::span<const std::int64_t> predicted) {
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> counts;
  std::map<std::int64_t, std::int64_t> totals;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    ++counts[{labels[i], predicted[i]}];
    ++totals[labels[i]];
  }
  std::vector<Confusion> cells;
  cells.reserve(counts.size());
  for (const auto& [place, count] : counts) {
    cells.push_back({place.first, place.second, count, totals[place.first]});
  }
  return cells;
}

std::string matrix(const std::vector<std::string>& classes, const std::vector<Confusion>& cells) {
  const auto count = static_cast<double>(classes.size());
  const double side = std::min(kLargestCell, kLargestMatrix / count);
  const auto longest = static_cast<int>(std::ranges::max(classes, {}, &std::string::size).size());
  const double margin = kLetterWidth * (std::min(longest, kLongestLabel) + 2);
  const auto start = [&](auto index) { return margin + side * static_cast<double>(index); };
  auto svg = fmt::format(
      R"svg(<svg viewBox="0 0 {0:.0f} {0:.0f}" width="{0:.0f}" role="img" font-size="12" )svg"
      R"svg(dominant-baseline="central"><title>Confusion matrix</title>)svg"
      R"svg(<rect x="{1}" y="{1}" width="{2}" height="{2}" fill="none" stroke="#bbb"/>)svg",
      start(count) + 1, margin, side * count);
  const auto label_every = static_cast<std::size_t>(std::ceil(kLineOfText / side));
  for (std::size_t i = 0; i < classes.size(); i += label_every) {
    svg += fmt::format(R"svg(<text x="{0}" y="{1:.1f}" text-anchor="end">{2}</text>)svg"
                       R"svg(<text transform="translate({1:.1f} {0}) rotate(-90)">{2}</text>)svg",
                       margin - 6, start(i) + side / 2,
                       escape_markup(fmt::format("{:.{}}", classes[i], kLongestLabel)));
  }
  for (const auto& cell : cells) {
    // The root keeps a rare mistake visible.
    const double shade =
        0.08 + 0.92 * std::sqrt(static_cast<double>(cell.count) / static_cast<double>(cell.of));
    svg += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}" opacity="{:.2f}">{}</rect>)",
        start(cell.predicted), start(cell.label), side, side,
        cell.label == cell.predicted ? "#0072b2" : "#d55e00", shade,
        html::element("title", fmt::format("{} taken for {}: {} of {}", classes[cell.label],
                                           classes[cell.predicted], cell.count, cell.of)));
    if (side < kCellForACount) continue;
    svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle" fill="{}">{}</text>)",
                       start(cell.predicted) + side / 2, start(cell.label) + side / 2,
                       shade > 0.7 ? "white" : "black", cell.count);
  }
  return svg + "</svg>\n";
}

std::string commonest_mistakes(const std::vector<std::string>& classes,
                               std::vector<Confusion> cells) {
  std::erase_if(cells, [](const Confusion& cell) { return cell.label == cell.predicted; });
  if (cells.empty()) return html::element("p", "There are no mistakes.");
  std::ranges::stable_sort(cells, std::greater(), &Confusion::count);
  cells.resize(std::min(cells.size(), kMistakesToList));
  auto table = html::row("th", {"Commonest mistakes: true class", "Taken for", "Examples"});
  for (const auto& cell : cells) {
    table += html::row("td", {classes[cell.label], classes[cell.predicted],
                              fmt::format("{} of {}", cell.count, cell.of)});
  }
  return "<table>" + table + "</table>\n";
}

}  // namespace

std::string confusion_html(const std::vector<std::string>& classes,
                           std::span<const std::int64_t> labels,
                           std::span<const std::int64_t> predicted) {
  const auto cells = count_confusions(labels, predicted);
  const bool holds_counts = kCellForACount * static_cast<double>(classes.size()) <= kLargestMatrix;
  return matrix(classes, cells) + (holds_counts ? "" : commonest_mistakes(classes, cells));
}

}  // namespace boat::zoo
