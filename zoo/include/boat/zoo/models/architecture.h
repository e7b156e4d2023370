#pragma once

#include <string>
#include <vector>

#include <boat/zoo/models/neural_dnf.h>

namespace boat::zoo {

/// Describes a NeuralDnf with one of the zoo's encoders, fully enough to build it again.
struct Architecture {
  std::string encoder = "none";  ///< none, linear, lenet or convnet.
  std::vector<std::int64_t> input_shape = {};
  std::int64_t width = 32;  ///< See EncoderOptions.
  double gain = 3;          ///< See EncoderOptions.
  modules::DnfOptions dnf = {};
  Method method = Method::Boat;
};

/// Returns a new, untrained model.
/// @throws c10::ValueError For an unknown encoder, or sizes past the limits in docs/zoo.md.
NeuralDnf build(const Architecture& architecture);

/// Convert between methods and their names: boat, ste and real.
std::string method_name(Method method);
Method parse_method(const std::string& name);

}  // namespace boat::zoo
