#pragma once

#include <string>
#include <string_view>
#include <vector>

/// @file

namespace boat::zoo {
/// @addtogroup zoo_analysis
/// @{

/// One curve.
struct Series {
  std::string name;            ///< The curve's label in the legend.
  std::vector<double> x = {};  ///< The points' horizontal positions.
  std::vector<double> y = {};  ///< The points' heights.
  bool dots = false;  ///< Draw points. They alone then set the axes, and lines are cut to fit.
};

/// Curves on shared axes.
struct LineChart {
  std::string title;                ///< Shown above the chart.
  std::string x_label;              ///< Shown below the horizontal axis.
  std::vector<Series> series = {};  ///< The curves, each in its own colour.
  bool log_x = false;               ///< Whether the horizontal axis is logarithmic.
};

/// A value in [-1, 1], with a whisker of `spread` to either side.
struct Bar {
  std::string name;   ///< The bar's label.
  double value = 0;   ///< The bar's length.
  double spread = 0;  ///< Half the whisker's length.
};

/// Returns the chart as SVG text, fit for a file of its own or for a page. Labels are escaped.
std::string to_svg(const LineChart& chart);
/// Returns a bar chart as an SVG image.
std::string to_svg(const std::string& title, const std::vector<Bar>& bars);

/// Makes any text safe in an element or a quoted attribute of HTML or XML.
std::string escape_markup(std::string_view text);

/// @}
}  // namespace boat::zoo
