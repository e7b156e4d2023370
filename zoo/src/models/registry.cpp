#include <boat/zoo/detail/registry.h>

#include <algorithm>

#include <boat/zoo/models/encoders.h>

namespace boat::zoo {
namespace {

Registry<EncoderKind>& encoder_registry() {
  static Registry<EncoderKind> registry("encoder");
  return registry;
}

}  // namespace

bool EncoderKind::reads(const std::string& setting) const {
  return std::ranges::count(settings, setting) > 0;
}

bool register_encoder(EncoderKind kind) {
  TORCH_CHECK_VALUE(kind.build && kind.name != "none", "the encoder '", kind.name,
                    "' needs a build function, and a name other than none");
  encoder_registry().add(std::move(kind));
  return true;
}

std::vector<EncoderKind> encoders() { return encoder_registry().all(); }

const EncoderKind& find_encoder(const std::string& name) { return encoder_registry().find(name); }

}  // namespace boat::zoo
