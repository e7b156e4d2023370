#include "layers/claims.h"

#include <c10/util/Synchronized.h>

#include <set>
#include <utility>

namespace boat::detail {
namespace {

using Claim = std::pair<const void*, bool>;  ///< A tensor, and whether its budget is kept.

auto& claims() {
  static c10::Synchronized<std::multiset<Claim>> all;
  return all;
}

bool has_claim(const at::Tensor& bits, bool keeps_budget) {
  return claims().withLock(
      [&](auto& all) { return all.contains({bits.unsafeGetTensorImpl(), keeps_budget}); });
}

}  // namespace

std::shared_ptr<const void> claim_bits(const at::Tensor& bits, bool keeps_budget) {
  const auto place = claims().withLock(
      [&](auto& all) { return all.emplace(bits.unsafeGetTensorImpl(), keeps_budget); });
  return {place->first, [place](const void* /*released*/) {
            claims().withLock([&](auto& all) { all.erase(place); });
          }};
}

bool is_claimed(const at::Tensor& bits) { return has_claim(bits, false) || has_claim(bits, true); }

bool is_claimed_without_budget(const at::Tensor& bits) { return has_claim(bits, false); }

}  // namespace boat::detail
