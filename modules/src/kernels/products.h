#pragma once

#include <cstdint>

#include <boat/detail/host_device.h>

/// The products of a DNF layer and their gradients. All arrays are row-major.
namespace boat::modules::kernels {

/// Factors are raised to this, so that a product divided by one factor is the product of the
/// others even when that factor is zero.
inline constexpr float kSmallestFactor = 1e-12F;

BOAT_HOST_DEVICE inline float floored(float factor) {
  return factor < kSmallestFactor ? kSmallestFactor : factor;
}

/// What concept c contributes to a rule with weight p on c and weight q on not c.
struct Factor {
  float positive;  ///< 1 - p (1 - c), in a form that keeps a tiny c.
  float negative;  ///< 1 - q c

  BOAT_HOST_DEVICE Factor(float c, float p, float q)
      : positive((1 - p) + p * c), negative(1 - q * c) {}

  [[nodiscard]] BOAT_HOST_DEVICE float value() const { return floored(positive * negative); }
};

/// The inputs of r[b, j] = product over k of Factor(c[k, b], p[k, j], q[k, j]). The batch is not
/// empty.
struct Conjunction {
  const float* concepts;  ///< [width, batch]
  const float* weights;   ///< [2 width, rules]: p, then q.
  std::int64_t batch;
  std::int64_t width;
  std::int64_t rules;

  [[nodiscard]] BOAT_HOST_DEVICE const float* c(std::int64_t k) const {
    return concepts + k * batch;
  }
  [[nodiscard]] BOAT_HOST_DEVICE const float* p(std::int64_t k) const {
    return weights + k * rules;
  }
  [[nodiscard]] BOAT_HOST_DEVICE const float* q(std::int64_t k) const { return p(width + k); }
};

struct ConjunctionForward {
  Conjunction in;
  float* output;  ///< [batch, rules]

  BOAT_HOST_DEVICE void operator()(std::int64_t i) const {
    const auto b = i / in.rules;
    const auto j = i % in.rules;
    float product = 1;
    for (std::int64_t k = 0; k < in.width; ++k) {
      product *= Factor(in.c(k)[b], in.p(k)[j], in.q(k)[j]).value();
    }
    output[i] = product;
  }
};

/// Each item owns its sum, so there are no atomics and results repeat exactly.
struct ConjunctionBackward {
  Conjunction in;
  const float* signal;      ///< [batch, rules]: the output times its gradient.
  float* weight_gradient;   ///< [2 width, rules]
  float* concept_gradient;  ///< [width, batch], or null if it is not wanted.

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t items() const {
    return in.width * (in.rules + (concept_gradient != nullptr ? in.batch : 0));
  }

  BOAT_HOST_DEVICE void operator()(std::int64_t i) const {
    const auto pairs = in.width * in.rules;
    if (i < pairs) {
      for_weights(i / in.rules, i % in.rules);
    } else {
      for_concept((i - pairs) / in.batch, (i - pairs) % in.batch);
    }
  }

  BOAT_HOST_DEVICE void for_weights(std::int64_t k, std::int64_t j) const {
    float for_p = 0;
    float for_q = 0;
    for (std::int64_t b = 0; b < in.batch; ++b) {
      const float c = in.c(k)[b];
      const Factor factor(c, in.p(k)[j], in.q(k)[j]);
      const float others = signal[b * in.rules + j] / factor.value();
      for_p -= others * factor.negative * (1 - c);
      for_q -= others * factor.positive * c;
    }
    weight_gradient[k * in.rules + j] = for_p;
    weight_gradient[(in.width + k) * in.rules + j] = for_q;
  }

  BOAT_HOST_DEVICE void for_concept(std::int64_t k, std::int64_t b) const {
    float sum = 0;
    for (std::int64_t j = 0; j < in.rules; ++j) {
      const Factor factor(in.c(k)[b], in.p(k)[j], in.q(k)[j]);
      const float others = signal[b * in.rules + j] / factor.value();
      sum += others * (in.p(k)[j] * factor.negative - in.q(k)[j] * factor.positive);
    }
    concept_gradient[k * in.batch + b] = sum;
  }
};

/// The inputs of silence[b, c] = product over j of (1 - r[b, c, j] s[c, j]).
struct Silence {
  const float* firing;     ///< [batch, classes, rules]
  const float* selection;  ///< [classes, rules]
  std::int64_t batch;
  std::int64_t classes;
  std::int64_t rules;
};

struct SilenceForward {
  Silence in;
  float* output;  ///< [batch, classes]

  BOAT_HOST_DEVICE void operator()(std::int64_t i) const {
    const float* firing = in.firing + i * in.rules;
    const float* selection = in.selection + i % in.classes * in.rules;
    float product = 1;
    for (std::int64_t j = 0; j < in.rules; ++j) product *= floored(1 - firing[j] * selection[j]);
    output[i] = product;
  }
};

struct SilenceBackward {
  Silence in;
  const float* signal;        ///< [batch, classes]: the output times its gradient.
  float* firing_gradient;     ///< [batch, classes, rules]
  float* selection_gradient;  ///< [classes, rules]

  /// Handles one rule of one class, over the whole batch.
  BOAT_HOST_DEVICE void operator()(std::int64_t rule) const {
    float sum = 0;
    for (std::int64_t b = 0; b < in.batch; ++b) {
      const auto i = b * in.classes * in.rules + rule;
      const float others = signal[i / in.rules] / floored(1 - in.firing[i] * in.selection[rule]);
      firing_gradient[i] = -others * in.selection[rule];
      sum -= others * in.firing[i];
    }
    selection_gradient[rule] = sum;
  }
};

}  // namespace boat::modules::kernels
