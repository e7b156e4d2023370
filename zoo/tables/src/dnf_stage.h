#pragma once

#include "atoms.h"

namespace boat::zoo::tables {

/// What a DNF found, in the atoms' terms.
struct DnfRules {
  modules::RuleSet
      best;  ///< Its best checkpoint, with a default class in place of that class's rules.
  std::vector<modules::Rule> pool;  ///< The rules of all classes, from then and from the end.
};

/// Trains a DNF with an output for each class, by BOAT, on the coarse atoms.
/// @param names The atoms' and the classes'.
DnfRules train_dnf(const modules::RuleSet& names, const Atoms& atoms,
                   const modules::BitMatrix& bits, const TrainingSet& data, std::uint32_t seed);

}  // namespace boat::zoo::tables
