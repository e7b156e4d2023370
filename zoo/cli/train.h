#pragma once

#include <string>
#include <vector>

#include <boat/zoo/tasks/run.h>

namespace boat::cli {

struct TrainArguments {
  zoo::Request request;
  std::vector<std::string> changes;  ///< NAME=VALUE
  std::string device = "auto";
  bool json = false;
};

/// Runs `boat zoo train`, and returns the exit status.
int train(const TrainArguments& arguments);

}  // namespace boat::cli
