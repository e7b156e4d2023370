#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace boat::zoo {
/// @addtogroup zoo_train
/// @{

/// A trained model that comes with the library.
struct ReadyModel {
  std::string name;              ///< What load_model() and the command take; its benchmark's name.
  std::filesystem::path folder;  ///< Its model folder.
  std::string command;           ///< The command that made it.
  double test_accuracy = 0;      ///< Its score, as a share of the benchmark's test set.
  std::string credit;            ///< Whose data it was trained on.
};

/// Lists the ready models, sorted by name. They are looked for beside the library: in
/// `../share/boat/ready`, or in the Python package.
std::vector<ReadyModel> ready_models();

/// Returns the folder of the ready model of this name. Any other path is returned as it is, and so
/// is a folder of that name that holds a model or a run.
std::filesystem::path find_model(const std::filesystem::path& name_or_folder);

/// @}
}  // namespace boat::zoo
