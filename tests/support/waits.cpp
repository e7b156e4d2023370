#include "support/waits.h"

#include <torch/cuda.h>

#include <set>
#include <string_view>

#ifdef BOAT_WITH_CUDA
#include <c10/cuda/CUDAFunctions.h>
#endif

namespace boat::test {
namespace {

std::vector<std::string> found;
thread_local int depth = 0;

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  static const std::set<std::string_view> read{"aten::item", "aten::is_nonzero", "aten::equal"};
  static const std::set<std::string_view> shaped{"aten::nonzero", "aten::masked_select",
                                                 "aten::bincount", "aten::_unique2"};
  // An op may read values in its CPU form alone, so only its caller's reads count.
  if ((depth++ == 0 && read.contains(call.name())) || shaped.contains(call.name())) {
    found.emplace_back(call.name());
  }
  return nullptr;
}

void leave(const at::RecordFunction& /*call*/, at::ObserverContext* /*context*/) { --depth; }

void forbid_gpu_waits([[maybe_unused]] bool forbid) {
#ifdef BOAT_WITH_CUDA
  using c10::cuda::SyncDebugMode;
  c10::cuda::warning_state().set_sync_debug_mode(forbid ? SyncDebugMode::L_ERROR
                                                        : SyncDebugMode::L_DISABLED);
#endif
}

}  // namespace

Waits::Waits() : callback_(at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave))) {
  found.clear();
  forbid_gpu_waits(true);
}

Waits::~Waits() {
  forbid_gpu_waits(false);
  at::removeCallback(callback_);
}

const std::vector<std::string>& Waits::calls() { return found; }

}  // namespace boat::test
