#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// @file
/// The commands that use a trained model. Each prints its result.

namespace boat::cli {

struct PredictArguments {
  std::filesystem::path model;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> corrections;  ///< CONCEPT=0 or CONCEPT=1
  bool json = false;
};

struct EvalArguments {
  std::vector<std::filesystem::path> models;
  std::filesystem::path data;
  std::filesystem::path figures;
  bool json = false;
};

struct DeriveArguments {
  std::filesystem::path model;
  std::string name;
  std::string parent;
  std::vector<std::string> changes;  ///< CONCEPT=0 or CONCEPT=1
};

void predict(const PredictArguments& arguments);
void evaluate(const EvalArguments& arguments);
void derive(const DeriveArguments& arguments);

}  // namespace boat::cli
