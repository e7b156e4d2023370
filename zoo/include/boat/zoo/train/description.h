#pragma once

#include <boat/zoo/models/architecture.h>
#include <boat/zoo/train/json.h>

namespace boat::zoo {
/// @addtogroup zoo_train
/// @{

/// Returns the part of `model.json` from which a network is built again: `format_version` and
/// `architecture`.
Json describe(const Architecture& architecture);

/// Reads that part, of any version so far.
/// @throws std::exception If it is incomplete, or of a later version.
Architecture parse_architecture(const Json& description);

/// @}
}  // namespace boat::zoo
