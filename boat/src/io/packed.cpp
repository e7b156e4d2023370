#include <boat/packed.h>

#include <ATen/ATen.h>

#include <boat/binary_parameter.h>
#include <boat/detail/packed_weights.h>
#include "io/packed_file.h"
#include "io/state_reader.h"
#include "layers/budget_checks.h"

namespace boat {
namespace {

std::int64_t bytes_for(std::int64_t bits) { return (bits + 7) / 8; }

at::Tensor bit_values(at::Device device) {
  return at::tensor({1, 2, 4, 8, 16, 32, 64, 128}, at::device(device).dtype(at::kByte));
}

/// The bits of one module: a binary parameter, or a packed layer's kernel.
struct StoredBits {
  [[nodiscard]] at::IntArrayRef shape() const {
    return packed != nullptr ? packed->shape : parameter->weight.sizes();
  }
  [[nodiscard]] float low() const {
    return low_value(packed != nullptr ? packed->coding : parameter->coding());
  }
  [[nodiscard]] const at::Tensor& tensor() const {
    return packed != nullptr ? packed->words : parameter->weight;
  }

  [[nodiscard]] at::Tensor read(const std::string& name) const {
    if (packed != nullptr) return packed->bytes();
    parameter->check_state(c10::str("boat::save_packed: '", name, "'"), parameter->weight,
                           parameter->temperature);
    auto bytes = pack_bits(parameter->bits()).cpu();
    check_budget(c10::str("boat::save_packed: '", name, "'"), bytes);
    return bytes;
  }

  void check_budget(const std::string& context, const at::Tensor& bytes) const {
    if (parameter == nullptr) return;
    if (const auto& budget = parameter->budget()) {
      detail::check_budget(context, *budget, unpack_bits(bytes, shape()));
    }
  }

  void write(const at::Tensor& bytes) const {
    packed != nullptr ? packed->set_bytes(bytes) : parameter->set_bits(unpack_bits(bytes, shape()));
  }

  BinaryParameterImpl* parameter;
  const detail::PackedWeights* packed;
};

/// A model's bits by their weights' names, and its other tensors. Bits that are shared come under
/// each of their names.
struct Parts {
  Parts(const char* caller, torch::nn::Module& model) : others(state_dict(model)) {
    for (const auto& [name, tensor] : others) {
      TORCH_CHECK_VALUE(!tensor.is_meta(), caller, ": '", name,
                        "' is on the meta device, which "
                        "holds no values. Give the model memory first, as to_empty() does.");
    }
    model.apply([&](const std::string& name, torch::nn::Module& module) {
      auto* parameter = dynamic_cast<BinaryParameterImpl*>(&module);
      const auto* kernel = dynamic_cast<detail::PackedKernel*>(&module);
      if (parameter == nullptr && kernel == nullptr) return;
      const auto prefix = name.empty() ? name : name + ".";
      for (const auto* own : {"weight", "temperature", "words"}) others.erase(prefix + own);
      binary[prefix + "weight"] = {parameter, kernel != nullptr ? &kernel->weights : nullptr};
    });
  }

  StateDict others;
  std::map<std::string, StoredBits> binary;
};

}  // namespace

at::Tensor pack_bits(const at::Tensor& values) {
  const auto bits = values.gt(0).flatten().to(at::kByte);
  const auto padded = at::constant_pad_nd(bits, {0, 8 * bytes_for(bits.numel()) - bits.numel()});
  return (padded.view({-1, 8}) * bit_values(bits.device())).sum(1, /*keepdim=*/false, at::kByte);
}

at::Tensor unpack_bits(const at::Tensor& packed, at::IntArrayRef shape) {
  const auto count = c10::multiply_integers(shape);
  TORCH_CHECK_VALUE(packed.scalar_type() == at::kByte && packed.numel() == bytes_for(count),
                    "boat::unpack_bits: the shape ", shape, " needs ", bytes_for(count),
                    " bytes, got ", packed.toString(), " of shape ", packed.sizes());
  const auto bits = packed.reshape({-1, 1}) & bit_values(packed.device());
  return bits.flatten().narrow(0, 0, count).ne(0).view(shape);
}

void save_packed(torch::nn::Module& model, const std::filesystem::path& file) {
  const Parts parts("boat::save_packed", model);
  StateDict entries;
  for (const auto& [name, tensor] : parts.others) entries["tensors." + name] = tensor;
  std::map<const void*, at::Tensor> shared_bytes;
  for (const auto& [name, bits] : parts.binary) {
    auto& bytes = shared_bytes[bits.tensor().unsafeGetTensorImpl()];
    if (!bytes.defined()) bytes = bits.read(name);
    entries["bits." + name] = bytes;
    entries["shapes." + name] = at::tensor(bits.shape(), at::kLong);
    entries["lows." + name] = at::scalar_tensor(bits.low(), at::kFloat);
  }
  detail::write_packed_file(file, entries);
}

void load_packed(torch::nn::Module& model, const std::filesystem::path& file) {
  const auto state = detail::read_packed_file(file);
  detail::StateReader reader(file.string(), state);
  const Parts parts("boat::load_packed", model);
  for (const auto& [name, target] : parts.others) reader.tensor("tensors." + name, target.sizes());
  for (const auto& [name, bits] : parts.binary) {
    reader.check_shape(name, reader.shape("shapes." + name), bits.shape());
    TORCH_CHECK_VALUE(reader.scalar<float>("lows." + name) == bits.low(), file.string(), ": '",
                      name, "' was saved with another coding");
    const auto& bytes =
        reader.tensor("bits." + name, bytes_for(c10::multiply_integers(bits.shape())));
    TORCH_CHECK_VALUE(bytes.scalar_type() == at::kByte, file.string(), ": the bits of '", name,
                      "' are not bytes");
    bits.check_budget(c10::str(file.string(), ": '", name, "'"), bytes);
  }
  reader.check_all_read();

  const at::NoGradGuard no_grad;
  for (const auto& [name, target] : parts.others) target.copy_(state.at("tensors." + name));
  for (const auto& [name, bits] : parts.binary) bits.write(state.at("bits." + name));
}

}  // namespace boat
