#pragma once

#include <benchmark/benchmark.h>

#include <map>
#include <optional>
#include <ostream>

#include "comparison.h"

namespace boat::bench {

inline constexpr const char* kOneThread = "fused_1_thread";
inline constexpr const char* kAvx2 = "fused_avx2";

std::string name_of(const Comparison& comparison, const std::string& path);
std::string name_of(const Ceiling& ceiling);

/// Reports as usual, and keeps each benchmark's time: the median, if it was repeated.
class Summary : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override { return usual_->ReportContext(context); }
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override { usual_->Finalize(); }

  /// Writes the ratios within this run as a Markdown table, and then the ceilings.
  void print(std::ostream& stream, const std::vector<Comparison>& comparisons,
             const std::vector<Ceiling>& ceilings) const;

 private:
  struct Result {
    double milliseconds;
    std::optional<double> megabytes;
  };

  [[nodiscard]] const Result* find(const std::string& name) const;
  void print_row(std::ostream& stream, const Comparison& comparison) const;

  BenchmarkReporter* usual_ = benchmark::CreateDefaultDisplayReporter();  // The library owns it.
  std::map<std::string, Result> results_;
};

}  // namespace boat::bench
