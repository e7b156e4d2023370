// The CPU's twins of the functors in products.h, which are the definition. A vector holds
// neighbouring rules. The zeros that pad the last one give factors of 1 and gradients of 0.

#include <algorithm>
#include <array>
#include <mutex>

#include <boat/detail/parallel.h>
#include "kernels.h"

#define HWY_TARGET_INCLUDE "kernels/highway.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include "kernels/boolean-inl.h"
#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boat::modules::kernels::HWY_NAMESPACE {
namespace {

/// Samples are taken this many at a time, so that a vector for each stays in the L1 cache.
constexpr std::int64_t kSamples = 128;
using VectorPerSample = std::array<float, kSamples * kMaxLanes>;

Concepts inspect_range(const float* concepts, std::int64_t begin, std::int64_t end) {
  auto in_range = hn::FirstN(kFloats, lanes());
  auto binary = in_range;
  for (auto i = begin; i < end; i += lanes()) {
    const auto c = load(concepts + i, end - i);
    in_range = hn::And(in_range, hn::And(hn::Ge(c, splat(0)), hn::Le(c, splat(1))));
    binary = hn::And(binary, hn::Or(hn::Eq(c, splat(0)), hn::Eq(c, splat(1))));
  }
  if (!hn::AllTrue(kFloats, in_range)) return Concepts::OutOfRange;
  return hn::AllTrue(kFloats, binary) ? Concepts::Boolean : Concepts::Soft;
}

// Functors come by value, so that the compiler knows that stores do not change them.
void conjunction_rules(const ConjunctionForward op, std::int64_t begin, std::int64_t end) {
  const auto& in = op.in;
  HWY_ALIGN VectorPerSample products;
  for (std::int64_t first = 0; first < in.batch; first += kSamples) {
    const auto samples = std::min(kSamples, in.batch - first);
    for (auto j = begin; j < end; j += lanes()) {
      std::fill_n(products.begin(), samples * lanes(), 1.0F);
      for (std::int64_t k = 0; k < in.width; ++k) {
        prefetch_weights(in, k, j);
        const auto p = load(in.p(k) + j, end - j);
        const auto q = load(in.q(k) + j, end - j);
        const auto not_p = hn::Sub(splat(1), p);
        for (std::int64_t b = 0; b < samples; ++b) {
          const auto c = splat(in.c(first + b)[k]);
          const auto factor = hn::Mul(hn::MulAdd(p, c, not_p), hn::NegMulAdd(q, c, splat(1)));
          float* product = &products[b * lanes()];
          store(hn::Mul(load(product), floored(factor)), product);
        }
      }
      for (std::int64_t b = 0; b < samples; ++b) {
        store(load(&products[b * lanes()]), op.output + (first + b) * in.rules + j, end - j);
      }
    }
  }
}

/// Adds what some samples contribute to the gradients of concept k and of its weights.
template <bool kForConcepts>
HWY_INLINE void conjunction_backward_samples(const ConjunctionBackward& op, std::int64_t k,
                                             std::int64_t first, std::int64_t samples) {
  const auto& in = op.in;
  HWY_ALIGN VectorPerSample sums{};
  std::array<float, kSamples> concepts;
  for (std::int64_t b = 0; b < samples; ++b) concepts[b] = in.c(first + b)[k];
  for (std::int64_t j = 0; j < in.rules; j += lanes()) {
    const auto left = in.rules - j;
    const auto p = load(in.p(k) + j, left);
    const auto q = load(in.q(k) + j, left);
    const auto not_p = hn::Sub(splat(1), p);
    float* p_gradient = op.weight_gradient + k * in.rules + j;
    float* q_gradient = p_gradient + in.width * in.rules;
    auto for_p = first == 0 ? splat(0) : load(p_gradient, left);
    auto for_q = first == 0 ? splat(0) : load(q_gradient, left);
    for (std::int64_t b = 0; b < samples; ++b) {
      const auto c = splat(concepts[b]);
      const auto positive = hn::MulAdd(p, c, not_p);
      const auto negative = hn::NegMulAdd(q, c, splat(1));
      const auto others = hn::Div(load(op.signal + (first + b) * in.rules + j, left),
                                  floored(hn::Mul(positive, negative)));
      const auto of_positive = hn::Mul(others, negative);
      const auto of_negative = hn::Mul(others, positive);
      for_p = hn::MulAdd(of_positive, hn::Sub(c, splat(1)), for_p);
      for_q = hn::NegMulAdd(of_negative, c, for_q);
      if constexpr (kForConcepts) {
        float* sum = &sums[b * lanes()];
        store(hn::NegMulAdd(of_negative, q, hn::MulAdd(of_positive, p, load(sum))), sum);
      }
    }
    store(for_p, p_gradient, left);
    store(for_q, q_gradient, left);
  }
  for (std::int64_t b = 0; kForConcepts && b < samples; ++b) {
    op.concept_gradient[(first + b) * in.width + k] =
        hn::ReduceSum(kFloats, load(&sums[b * lanes()]));
  }
}

void conjunction_backward_concepts(const ConjunctionBackward op, std::int64_t begin,
                                   std::int64_t end) {
  for (std::int64_t first = 0; first < op.in.batch; first += kSamples) {
    const auto samples = std::min(kSamples, op.in.batch - first);
    for (auto k = begin; k < end; ++k) {
      if (op.concept_gradient != nullptr) {
        conjunction_backward_samples<true>(op, k, first, samples);
      } else {
        conjunction_backward_samples<false>(op, k, first, samples);
      }
    }
  }
}

template <typename Tag>
HWY_INLINE float product_of_lanes(Tag /*tag*/, hn::Vec<Tag> values) {
  if constexpr (hn::MaxLanes(Tag()) == 1) {
    return hn::GetLane(values);
  } else {
    const hn::Half<Tag> half;
    return product_of_lanes(half,
                            hn::Mul(hn::LowerHalf(half, values), hn::UpperHalf(half, values)));
  }
}

void silence_outputs(const SilenceForward op, std::int64_t begin, std::int64_t end) {
  const auto& in = op.in;
  for (auto i = begin; i < end; ++i) {
    const float* firing = in.firing + i * in.rules;
    const float* selection = in.selection + i % in.classes * in.rules;
    auto product = splat(1);
    for (std::int64_t j = 0; j < in.rules; j += lanes()) {
      const auto left = in.rules - j;
      const auto factor =
          hn::NegMulAdd(load(firing + j, left), load(selection + j, left), splat(1));
      product = hn::Mul(product, floored(factor));
    }
    op.output[i] = product_of_lanes(kFloats, product);
  }
}

void silence_backward_classes(const SilenceBackward op, std::int64_t begin, std::int64_t end) {
  const auto& in = op.in;
  std::fill(op.selection_gradient + begin * in.rules, op.selection_gradient + end * in.rules, 0.0F);
  for (std::int64_t b = 0; b < in.batch; ++b) {
    for (auto c = begin; c < end; ++c) {
      const auto row = b * in.classes + c;
      const auto signal = splat(-op.signal[row]);
      for (std::int64_t j = 0; j < in.rules; j += lanes()) {
        const auto left = in.rules - j;
        const auto firing = load(in.firing + row * in.rules + j, left);
        const auto selection = load(in.selection + c * in.rules + j, left);
        const auto others = hn::Div(signal, floored(hn::NegMulAdd(firing, selection, splat(1))));
        float* sum = op.selection_gradient + c * in.rules + j;
        store(hn::Mul(others, selection), op.firing_gradient + row * in.rules + j, left);
        store(hn::MulAdd(others, firing, load(sum, left)), sum, left);
      }
    }
  }
}

}  // namespace
}  // namespace boat::modules::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::modules::kernels {
namespace {

using detail::parallel_for;

HWY_EXPORT(inspect_range);
HWY_EXPORT(boolean_block);
HWY_EXPORT(boolean_backward_rules);
HWY_EXPORT(conjunction_rules);
HWY_EXPORT(conjunction_backward_concepts);
HWY_EXPORT(silence_outputs);
HWY_EXPORT(silence_backward_classes);

constexpr std::int64_t kBlock = 16;  // Threads split the rules between vectors.

/// Calls `body(begin, end)` on ranges of rules, each of which costs `cost`.
template <typename Body>
void for_rules(const Conjunction& in, std::int64_t cost, const Body& body) {
  parallel_for(detail::tiles_of(in.rules, kBlock), kBlock * cost, [&](auto begin, auto end) {
    body(begin * kBlock, std::min(end * kBlock, in.rules));
  });
}

void cpu_conjunction(const ConjunctionForward& op) {
  const auto& in = op.in;
  if (!in.boolean) {
    for_rules(in, in.batch * in.width / 4, [&](auto begin, auto end) {
      HWY_DYNAMIC_DISPATCH(conjunction_rules)(op, begin, end);
    });
    return;
  }
  const auto blocks = detail::tiles_of(in.rules, kBlock);
  const auto items = detail::tiles_of(in.batch, kBooleanSamples) * blocks;
  parallel_for(items, std::min(in.batch, kBooleanSamples) * in.width / 4, [&](auto item, auto end) {
    while (item < end) {
      const auto first = item % blocks;
      const auto count = std::min(blocks - first, end - item);
      HWY_DYNAMIC_DISPATCH(boolean_block)(op, item / blocks * kBooleanSamples, first * kBlock,
                                          std::min((first + count) * kBlock, in.rules));
      item += count;
    }
  });
}

void cpu_conjunction_backward(const ConjunctionBackward& op) {
  if (op.in.boolean && op.concept_gradient == nullptr) {
    for_rules(op.in, op.in.batch * op.in.width / 32, [&](auto begin, auto end) {
      HWY_DYNAMIC_DISPATCH(boolean_backward_rules)(op, begin, end);
    });
    return;
  }
  parallel_for(op.in.width, op.in.batch * op.in.rules, [&](auto begin, auto end) {
    HWY_DYNAMIC_DISPATCH(conjunction_backward_concepts)(op, begin, end);
  });
}

void cpu_silence(const SilenceForward& op) {
  parallel_for(op.in.batch * op.in.classes, op.in.rules, [&](auto begin, auto end) {
    HWY_DYNAMIC_DISPATCH(silence_outputs)(op, begin, end);
  });
}

void cpu_silence_backward(const SilenceBackward& op) {
  parallel_for(op.in.classes, op.in.batch * op.in.rules, [&](auto begin, auto end) {
    HWY_DYNAMIC_DISPATCH(silence_backward_classes)(op, begin, end);
  });
}

void cpu_dnf_errors(const DnfErrors& given) {
  const auto op = given;  // So that the compiler knows that stores do not change it.
  for (std::int64_t i = 0; i < op.items(); ++i) op(i);
}

}  // namespace

Concepts inspect(const float* concepts, std::int64_t count) {
  auto worst = Concepts::Boolean;
  std::mutex mutex;
  parallel_for(detail::tiles_of(count, kBlock), 4, [&](auto begin, auto end) {
    const auto found = HWY_DYNAMIC_DISPATCH(inspect_range)(concepts, begin * kBlock,
                                                           std::min(end * kBlock, count));
    const std::scoped_lock lock(mutex);
    worst = std::max(worst, found);
  });
  return worst;
}

detail::Backends<Kernels>& backends() {
  static detail::Backends<Kernels> instance{
      .cpu = {cpu_conjunction, cpu_conjunction_backward, cpu_silence, cpu_silence_backward,
              cpu_dnf_errors, cpu_cnf},
#ifdef BOAT_WITH_CUDA
      .cuda = cuda_kernels(),
#endif
  };
  return instance;
}

}  // namespace boat::modules::kernels
#endif
