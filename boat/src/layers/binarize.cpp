#include <boat/binarize.h>

#include <ATen/ATen.h>

#include <algorithm>
#include <iomanip>
#include <map>
#include <set>
#include <sstream>

#include <boat/detail/host_device.h>
#include <boat/detail/plane_fit.h>
#include <boat/state_dict.h>

namespace boat {
namespace {

namespace nn = torch::nn;

BinaryLinear make_like(const nn::LinearImpl& layer, std::int64_t planes) {
  return {
      layer.weight.size(1), layer.weight.size(0), {.bias = layer.bias.defined(), .planes = planes}};
}

template <std::size_t D, typename Derived>
BinaryConv<D> make_like(const nn::ConvNdImpl<D, Derived>& layer, std::int64_t planes) {
  const auto& it = layer.options;
  const auto* padding = std::get_if<torch::ExpandingArray<D>>(&it.padding());
  return {it.in_channels(),
          it.out_channels(),
          it.kernel_size(),
          {.stride = it.stride(),
           .padding = padding != nullptr ? *padding : torch::ExpandingArray<D>(0),
           .dilation = it.dilation(),
           .groups = it.groups(),
           .bias = layer.bias.defined(),
           .padding_mode = static_cast<PaddingMode>(it.padding_mode().index()),  // In one order.
           .same_padding = std::holds_alternative<torch::enumtype::kSame>(it.padding()),
           .planes = planes}};
}

/// Returns the binary layer, and how far its weights moved.
template <typename Float>
auto convert(const std::string& name, const Float& layer, std::int64_t planes) {
  const auto fit = detail::fit_planes(name, layer.weight, planes);
  auto binary = make_like(layer, planes);
  const auto fill = [](const at::Tensor& parameter, const at::Tensor& values,
                       const at::Tensor& old) {
    parameter.set_data(values);
    parameter.set_requires_grad(old.requires_grad());
  };
  fill(binary->kernel->weight, fit.weights, layer.weight);
  fill(binary->gain, fit.gain, layer.weight);
  if (layer.bias.defined()) fill(binary->bias, layer.bias.detach().clone(), layer.bias);
  binary->train(layer.is_training());
  return std::pair(binary, fit.error);
}

struct Replacement {
  nn::AnyModule module;
  double error;
};

/// Converts a module of just one of these types. One that is derived from it may compute otherwise.
template <typename Float, typename... Others>
std::optional<Replacement> replacement_among(const std::string& name, const nn::Module& module,
                                             std::int64_t planes) {
  if (typeid(module) == typeid(Float)) {
    const auto [binary, error] = convert(name, dynamic_cast<const Float&>(module), planes);
    return Replacement{nn::AnyModule(binary), error};
  }
  if constexpr (sizeof...(Others) > 0) return replacement_among<Others...>(name, module, planes);
  return std::nullopt;
}

/// Counts tied tensors once, and a binary weight as one bit.
std::int64_t packed_bytes(nn::Module& model) {
  std::map<const void*, std::int64_t> sizes;
  for (const auto& [name, tensor] : state_dict(model)) {
    sizes[tensor.const_data_ptr()] = static_cast<std::int64_t>(tensor.nbytes());
  }
  for (const auto& [prefix, bits] : binary_parameters(model)) {
    sizes[bits->weight.const_data_ptr()] = detail::tiles_of(bits->weight.numel(), 8);
    if (bits->is_noisy()) sizes.erase(bits->temperature.const_data_ptr());
  }
  std::int64_t total = 0;
  for (const auto& [memory, bytes] : sizes) total += bytes;
  return total;
}

/// Returns a module's own weights of two or more dimensions, unless they are binary already.
at::Tensor float_weights(const nn::Module& module) {
  if (module.as<BinaryParameterImpl>() != nullptr) return {};
  const auto own = module.parameters(/*recurse=*/false);
  const auto found = std::ranges::find_if(own, [](const auto& it) { return it.dim() > 1; });
  return found == own.end() ? at::Tensor() : *found;
}

/// Returns, with the reason, the modules that are skipped, tied, or not called by a Sequential.
std::map<const nn::Module*, std::string> find_obstacles(const nn::Sequential& model,
                                                        const std::vector<std::string>& skip) {
  std::map<const nn::Module*, std::string> obstacles;
  const auto modules = model->named_modules();
  const auto skipped = detail::find_skipped(modules.keys(), skip);
  std::map<const void*, const nn::Module*> holders;
  for (std::size_t i = 0; i < modules.size(); ++i) {
    const auto& module = *modules[i].value();
    if (skipped[i]) obstacles[&module] = "it is in skip";
    for (const auto& child : module.children()) {
      const auto* sequence = module.as<nn::SequentialImpl>();
      const auto is_child = [&](const nn::AnyModule& entry) { return entry.ptr() == child; };
      if (sequence != nullptr && std::ranges::any_of(*sequence, is_child)) continue;
      obstacles.emplace(child.get(), "it is a module's member, whose type cannot change");
    }
    const auto weights = float_weights(module);
    if (!weights.defined()) continue;
    const auto* first = holders.emplace(weights.const_data_ptr(), &module).first->second;
    if (first == &module) continue;
    for (const auto* each : {first, &module})
      obstacles.emplace(each, "its weights are tied to another module's");
  }
  return obstacles;
}

std::string megabytes(std::int64_t bytes) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(bytes < 1'000'000 ? 3 : 1)
       << static_cast<double>(bytes) / 1e6;
  return text.str() + " MB";
}

}  // namespace

BinaryLinear binarize(const nn::Linear& layer, std::int64_t planes) {
  return convert(layer->name(), *layer, planes).first;
}
BinaryConv1d binarize(const nn::Conv1d& layer, std::int64_t planes) {
  return convert(layer->name(), *layer, planes).first;
}
BinaryConv2d binarize(const nn::Conv2d& layer, std::int64_t planes) {
  return convert(layer->name(), *layer, planes).first;
}
BinaryConv3d binarize(const nn::Conv3d& layer, std::int64_t planes) {
  return convert(layer->name(), *layer, planes).first;
}

BinarizeReport binarize(const nn::Sequential& model, std::int64_t planes,
                        const std::vector<std::string>& skip) {
  detail::check_planes(planes);
  const auto obstacles = find_obstacles(model, skip);
  BinarizeReport report{.planes = planes, .bytes_before = packed_bytes(*model.ptr())};
  std::map<const nn::Module*, nn::AnyModule> replacements;
  std::set<const nn::Module*> seen;
  const auto modules = model->named_modules();
  for (const auto& item : modules) {
    const auto& module = *item.value();
    if (!float_weights(module).defined() || !seen.insert(&module).second) continue;
    if (const auto obstacle = obstacles.find(&module); obstacle != obstacles.end()) {
      report.left.push_back({item.key(), obstacle->second});
    } else if (const auto made = replacement_among<nn::LinearImpl, nn::Conv1dImpl, nn::Conv2dImpl,
                                                   nn::Conv3dImpl>(item.key(), module, planes)) {
      replacements.emplace(&module, made->module);
      report.converted.push_back({item.key(), made->error});
    } else {
      report.left.push_back({item.key(), module.name() + " has no binary form"});
    }
  }

  for (const auto& item : modules) {  // From here on, nothing can fail.
    auto* sequence = item.value()->as<nn::SequentialImpl>();
    if (sequence == nullptr) continue;
    for (auto& entry : *sequence) {
      const auto made = replacements.find(entry.ptr().get());
      if (made != replacements.end()) entry = made->second;
    }
    for (const auto& child : sequence->named_children()) {
      const auto made = replacements.find(child.value().get());
      if (made != replacements.end()) sequence->replace_module(child.key(), made->second.ptr());
    }
  }
  report.bytes_after = packed_bytes(*model.ptr());
  return report;
}

std::ostream& operator<<(std::ostream& stream, const BinarizeReport& report) {
  std::size_t width = 0;
  for (const auto& layer : report.converted) width = std::max(width, layer.name.size());
  for (const auto& layer : report.left) width = std::max(width, layer.name.size());
  const auto start = [&](const std::string& name) {
    return "  " + name + std::string(width - name.size() + 2, ' ');
  };
  stream << "Made binary, with " << report.planes << (report.planes == 1 ? " plane" : " planes")
         << (report.converted.empty() ? ": nothing\n" : ":\n");
  for (const auto& [name, error] : report.converted) {
    stream << start(name);
    if (!std::isnan(error)) stream << "weights moved by " << std::lround(100 * error) << "%";
    stream << '\n';
  }
  if (!report.left.empty()) stream << "Left as they were:\n";
  for (const auto& [name, reason] : report.left) stream << start(name) << reason << '\n';
  return stream << "Size: " << megabytes(report.bytes_before) << " before, "
                << megabytes(report.bytes_after) << " once packed.\n";
}

}  // namespace boat
