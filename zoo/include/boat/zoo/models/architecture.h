#pragma once

#include <string>
#include <vector>

#include <boat/zoo/models/baseline.h>
#include <boat/zoo/models/encoders.h>
#include <boat/zoo/models/neural_dnf.h>

namespace boat::zoo {
/// @addtogroup zoo_models
/// @{

/// Describes a model with a registered encoder, fully enough to build it again.
struct Architecture {
  std::string encoder = "none";                ///< The name given to register_encoder(), or none.
  std::vector<std::int64_t> input_shape = {};  ///< Of one input, without the batch.
  std::int64_t width = 32;                     ///< The encoder's channels or hidden units.
  double gain = 3;                             ///< The starting deviation of the encoder's logits.
  /// The DNF layer. Other heads use only the numbers of concepts and classes. Under Head::None the
  /// concepts are the outputs, and there are as many classes, or none if the outputs are not
  /// classes.
  modules::DnfOptions dnf = {};
  Method method = Method::Boat;  ///< How the bits are trained.
  Head head = Head::Dnf;         ///< What classifies the concepts.
  bool binarize = true;          ///< Whether a baseline's concepts pass through SemHash.
  bool annotated = false;        ///< Whether the concepts are taught from annotations.
  std::int64_t parts = 1;        ///< The images in one input; see shared_encoder().
  bool crops = false;            ///< How an image file becomes an input; see fit_image().
  double dropout = 0;            ///< The rate of the encoder's dropout, if it has any.
  std::int64_t depth = 2;        ///< The encoder's hidden layers, if it has no fixed number.

  /// Returns false if the inputs are the concepts.
  [[nodiscard]] bool has_encoder() const { return encoder != "none"; }
  /// Returns false if the encoder's logits are the model's outputs.
  [[nodiscard]] bool has_concepts() const { return head != Head::Blackbox && head != Head::None; }
  /// Returns whether inputs are [channels, height, width].
  [[nodiscard]] bool takes_images() const {
    return has_encoder() && find_encoder(encoder).inputs == InputKind::Images;
  }
  /// Returns whether the encoder has binary layers.
  [[nodiscard]] bool has_binary_encoder() const {
    return has_encoder() && find_encoder(encoder).has_bits;
  }
  /// Returns whether the encoder starts with a pretrained network.
  [[nodiscard]] bool has_backbone() const { return encoder == "resnet18"; }
};

/// Returns a new, untrained Neural DNF.
/// @throws c10::ValueError For an unknown encoder, or sizes past the limits in docs/zoo.md.
NeuralDnf build(const Architecture& architecture);

/// Returns a new, untrained baseline, for any head but Head::Dnf and Head::None.
Baseline build_baseline(const Architecture& architecture);

/// Returns a new, untrained network for Head::None.
Encoder build_headless(const Architecture& architecture);

/// Returns boat, ste or real.
std::string method_name(Method method);
/// Returns the method of that name. Throws a c10::ValueError for any other name.
Method parse_method(const std::string& name);

/// Returns dnf, linear, mlp, senn, blackbox or none.
std::string head_name(Head head);
/// Returns the head of that name. Throws a c10::ValueError for any other name.
Head parse_head(const std::string& name);

/// @}
}  // namespace boat::zoo
