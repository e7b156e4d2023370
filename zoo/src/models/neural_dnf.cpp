#include <boat/zoo/models/neural_dnf.h>

namespace boat::zoo {

NeuralDnfImpl::NeuralDnfImpl(torch::nn::AnyModule concept_encoder,
                             const modules::DnfOptions& dnf_options,
                             const modules::SemHashOptions& semhash_options)
    : encoder(std::move(concept_encoder)), semhash(semhash_options), dnf(dnf_options) {
  register_parts();
}

// Cloning calls this on a shallow copy, and then overwrites each part in place.
void NeuralDnfImpl::reset() {
  encoder = encoder.clone();
  semhash = modules::SemHash(semhash->options);
  dnf = modules::Dnf(dnf->options);
  register_parts();
}

void NeuralDnfImpl::register_parts() {
  if (!encoder.is_empty()) register_module("encoder", encoder.ptr());
  register_module("semhash", semhash);
  register_module("dnf", dnf);
}

at::Tensor NeuralDnfImpl::concepts(const at::Tensor& inputs) {
  return encoder.is_empty() ? inputs : semhash(encoder.forward(inputs));
}

}  // namespace boat::zoo
