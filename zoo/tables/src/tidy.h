#pragma once

#include "training_set.h"

namespace boat::zoo::tables {

/// Rewrites the unlocked rules more shortly, without changing a training row's class: it drops
/// bounds that others imply, gathers sets, and joins rules that differ in one set.
void tidy(Model& model, const TrainingSet& data);

}  // namespace boat::zoo::tables
