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

BOAT_HOST_DEVICE inline float quotient(float dividend, float factor) {
#ifdef __CUDA_ARCH__
  return __fdividef(dividend, factor);  // Within two units in the last place, and far quicker.
#else
  return dividend / factor;
#endif
}

/// What concept c contributes to a rule with weight p on c and weight q on not c.
struct Factor {
  float positive;  ///< 1 - p (1 - c), in a form that keeps a tiny c.
  float negative;  ///< 1 - q c

  BOAT_HOST_DEVICE Factor(float c, float p, float q)
      : positive((1 - p) + p * c), negative(1 - q * c) {}

  [[nodiscard]] BOAT_HOST_DEVICE float value() const { return floored(positive * negative); }
};

/// An item takes this many neighbouring samples or concepts, so that what it loads serves several.
/// Past the edge it repeats the last one, and stores the same result again.
inline constexpr int kTile = 4;

/// The inputs of r[b, j] = product over k of Factor(c[b, k], p[k, j], q[k, j]). No size is zero.
struct Conjunction {
  const float* concepts;  ///< [batch, width]
  const float* weights;   ///< [2 width, rules]: p, then q.
  std::int64_t batch;
  std::int64_t width;
  std::int64_t rules;
  bool boolean;  ///< Whether the concepts are known to be 0 or 1, for a twin to take a short cut.
  /// If this flag on the device is set, the results are there already, and the functors do nothing.
  const bool* is_done = nullptr;

  [[nodiscard]] BOAT_HOST_DEVICE bool is_needed() const { return is_done == nullptr || !*is_done; }

  [[nodiscard]] BOAT_HOST_DEVICE const float* c(std::int64_t b) const {
    return concepts + b * width;
  }
  [[nodiscard]] BOAT_HOST_DEVICE const float* p(std::int64_t k) const {
    return weights + k * rules;
  }
  [[nodiscard]] BOAT_HOST_DEVICE const float* q(std::int64_t k) const { return p(width + k); }

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t sample_tiles() const {
    return detail::tiles_of(batch, kTile);
  }
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t concept_tiles() const {
    return detail::tiles_of(width, kTile);
  }
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t sample_in(std::int64_t tile, int place) const {
    return detail::least(tile * kTile + place, batch - 1);
  }
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t concept_in(std::int64_t tile, int place) const {
    return detail::least(tile * kTile + place, width - 1);
  }
};

/// One item for each rule and tile of samples.
struct ConjunctionForward {
  Conjunction in;
  float* output;  ///< [batch, rules]

  [[nodiscard]] std::int64_t items() const { return in.sample_tiles() * in.rules; }

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    if (!in.is_needed()) return;
    const auto tile = item / in.rules;
    const auto j = item % in.rules;
    float products[kTile] = {1, 1, 1, 1};
    for (std::int64_t k = 0; k < in.width; ++k) {
      const float p = in.p(k)[j];
      const float q = in.q(k)[j];
      for (int s = 0; s < kTile; ++s) {
        products[s] *= Factor(in.c(in.sample_in(tile, s))[k], p, q).value();
      }
    }
    for (int s = 0; s < kTile; ++s) output[in.sample_in(tile, s) * in.rules + j] = products[s];
  }
};

/// In the passes below each item owns its sums, so there are no atomics and results repeat exactly.
struct ConjunctionBackward {
  Conjunction in;
  const float* signal;      ///< [batch, rules]: the output times its gradient.
  float* weight_gradient;   ///< [2 width, rules]
  float* concept_gradient;  ///< [batch, width], or null if it is not wanted.
};

/// Whole sums are often too few to fill a GPU, so they are taken in parts, which this adds up. One
/// item for each sum.
struct AddParts {
  const float* parts;  ///< [count, size]
  std::int64_t count;
  std::int64_t size;
  float* sums;
  const bool* is_done = nullptr;  ///< As in Conjunction.

  [[nodiscard]] std::int64_t items() const { return size; }

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    if (is_done != nullptr && *is_done) return;
    float sum = 0;
    for (std::int64_t part = 0; part < count; ++part) sum += parts[part * size + item];
    sums[item] = sum;
  }
};

/// The weights' gradient in parts, each over every `parts`-th sample. One item for each part, tile
/// of concepts and rule.
struct WeightGradientParts : ConjunctionBackward {
  std::int64_t parts = 1;
  float* sums = nullptr;  ///< [parts, 2 width, rules]

  [[nodiscard]] std::int64_t items() const { return parts * in.concept_tiles() * in.rules; }

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    if (!in.is_needed()) return;
    const auto j = item % in.rules;
    const auto tile = item / in.rules % in.concept_tiles();
    const auto part = item / in.rules / in.concept_tiles();
    float for_p[kTile] = {};
    float for_q[kTile] = {};
    for (auto b = part; b < in.batch; b += parts) {
      for (int t = 0; t < kTile; ++t) {
        const auto k = in.concept_in(tile, t);
        const float c = in.c(b)[k];
        const Factor factor(c, in.p(k)[j], in.q(k)[j]);
        const float others = quotient(signal[b * in.rules + j], factor.value());
        for_p[t] -= others * factor.negative * (1 - c);
        for_q[t] -= others * factor.positive * c;
      }
    }
    float* own = sums + part * 2 * in.width * in.rules;
    for (int t = 0; t < kTile; ++t) {
      own[in.concept_in(tile, t) * in.rules + j] = for_p[t];
      own[(in.width + in.concept_in(tile, t)) * in.rules + j] = for_q[t];
    }
  }
};

/// The concepts' gradient in parts, each over every `parts`-th rule. One item for each part, tile
/// of samples and tile of concepts.
struct ConceptGradientParts : ConjunctionBackward {
  std::int64_t parts = 1;
  float* sums = nullptr;  ///< [parts, batch, width]

  [[nodiscard]] std::int64_t items() const {
    return in.sample_tiles() * in.concept_tiles() * parts;
  }

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    const auto part = item % parts;
    const auto samples = item / parts / in.concept_tiles();
    const auto concepts = item / parts % in.concept_tiles();
    float own[kTile * kTile] = {};
    BOAT_KEEP_LOOP
    for (auto j = part; j < in.rules; j += parts) {
      for (int i = 0; i < kTile * kTile; ++i) {
        const auto b = in.sample_in(samples, i / kTile);
        const auto k = in.concept_in(concepts, i % kTile);
        const Factor factor(in.c(b)[k], in.p(k)[j], in.q(k)[j]);
        const float others = quotient(signal[b * in.rules + j], factor.value());
        own[i] += others * (in.p(k)[j] * factor.negative - in.q(k)[j] * factor.positive);
      }
    }
    for (int i = 0; i < kTile * kTile; ++i) {
      const auto row = part * in.batch + in.sample_in(samples, i / kTile);
      sums[row * in.width + in.concept_in(concepts, i % kTile)] = own[i];
    }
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

  [[nodiscard]] std::int64_t items() const { return in.batch * in.classes; }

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
};

/// The firing's gradient, and the selection's in parts, each over every `parts`-th sample. One item
/// for each part, class and rule.
struct SilenceGradientParts : SilenceBackward {
  std::int64_t parts = 1;
  float* sums = nullptr;  ///< [parts, classes, rules]

  [[nodiscard]] std::int64_t items() const { return parts * in.classes * in.rules; }

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    const auto pool = in.classes * in.rules;
    const auto rule = item % pool;
    const auto label = rule / in.rules;
    const float selection = in.selection[rule];
    float sum = 0;
    for (auto b = item / pool; b < in.batch; b += parts) {
      const float firing = in.firing[b * pool + rule];
      const float others =
          quotient(signal[b * in.classes + label], floored(1 - firing * selection));
      firing_gradient[b * pool + rule] = -others * selection;
      sum -= others * firing;
    }
    sums[item] = sum;
  }
};

}  // namespace boat::modules::kernels
