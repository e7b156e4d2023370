#include "warp.h"

#include <algorithm>
#include <array>
#include <vector>

#include <boat/detail/parallel.h>

#define HWY_TARGET_INCLUDE "kernels/warp.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include <boat/detail/vectors-inl.h>

HWY_BEFORE_NAMESPACE();
namespace boat::zoo::kernels::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;

constexpr hn::RebindToSigned<decltype(kFloats)> kIntegers;

/// One image in a frame of background, so that sampling need not look for edges. Each place holds
/// its byte and those to the right, below, and below right, so that one gather brings all four.
class Canvas {
 public:
  explicit Canvas(const Warp& op)
      : op_(op),
        row_(op.width + 3),
        plane_((op.height + 3) * row_),
        bytes_(op.channels * plane_ + row_ + 1),
        corners_(op.channels * plane_),
        inside_(plane_) {
    for (std::int64_t y = 1; y <= op.height; ++y) std::fill_n(&bytes_[y * row_ + 1], op.width, 255);
    spread(inside_);
  }

  void draw(const std::uint8_t* image) {
    for (std::int64_t c = 0; c < op_.channels; ++c) {
      for (std::int64_t y = 1; y <= op_.height; ++y, image += op_.width) {
        std::copy_n(image, op_.width, &bytes_[c * plane_ + y * row_ + 1]);
      }
    }
    spread(corners_);
  }

  /// Writes a vector of pixels from this row and column on, sampled bilinearly.
  HWY_INLINE void sample(const float* map, std::int64_t row, std::int64_t column, float* to) const {
    const auto width = static_cast<float>(op_.width);
    const auto height = static_cast<float>(op_.height);
    const auto u = hn::MulSub(hn::Iota(kFloats, column + 0.5F), splat(2 / width), splat(1));
    const float v = static_cast<float>(2 * row + 1) / height - 1;
    const auto in_frame = [&](const float* axis, float side) HWY_ATTR {
      const auto at = hn::MulAdd(u, splat(axis[0] * side / 2),
                                 splat(((axis[1] * v + axis[2] + 1) * side + 1) / 2));
      return hn::Min(hn::IfThenElseZero(hn::Gt(at, splat(0)), at), splat(side + 1));
    };
    const auto x = in_frame(map, width);
    const auto y = in_frame(map + 3, height);
    const auto left = hn::ConvertTo(kIntegers, x);
    const auto top = hn::ConvertTo(kIntegers, y);
    const auto places = hn::Add(hn::Mul(top, hn::Set(kIntegers, row_)), left);
    const auto across = hn::Sub(x, hn::ConvertTo(kFloats, left));
    const auto down = hn::Sub(y, hn::ConvertTo(kFloats, top));
    const auto read = [&](const std::int32_t* plane) HWY_ATTR {
      const auto four = hn::GatherIndex(kIntegers, plane, places);
      const auto byte = [&](int place) HWY_ATTR {
        const auto shifted = hn::ShiftRightSame(four, 8 * place);
        return hn::ConvertTo(kFloats, hn::And(shifted, hn::Set(kIntegers, 0xFF)));
      };
      const auto mix = [](Floats a, Floats b, Floats share)
                           HWY_ATTR { return hn::MulAdd(share, hn::Sub(b, a), a); };
      return hn::Mul(mix(mix(byte(0), byte(1), across), mix(byte(2), byte(3), across), down),
                     splat(1 / 255.0F));
    };
    const auto outside = op_.background == 0 ? splat(0)
                                             : hn::Mul(hn::Sub(splat(1), read(inside_.data())),
                                                       splat(op_.background));
    const auto channel = [&](auto c)
                             HWY_ATTR { return hn::Add(read(&corners_[c * plane_]), outside); };
    const auto count = std::min(lanes(), op_.width - column);
    if (op_.channels == 1) {
      store(channel(0), to, count);
    } else if (op_.channels == 3 && count == lanes()) {
      hn::StoreInterleaved3(channel(0), channel(1), channel(2), kFloats, to);
    } else {
      for (std::int64_t c = 0; c < op_.channels; ++c) {
        std::array<float, kMaxLanes> values;
        store(channel(c), values.data());
        for (std::int64_t i = 0; i < count; ++i) to[i * op_.channels + c] = values[i];
      }
    }
  }

 private:
  void spread(std::vector<std::int32_t>& corners) const {
    const auto* from = bytes_.data();
    const auto* below = from + row_;
    auto* to = corners.data();
    for (std::size_t i = 0, count = corners.size(); i < count; ++i) {
      to[i] = from[i] | from[i + 1] << 8 | below[i] << 16 | below[i + 1] << 24;
    }
  }

  Warp op_;
  std::int64_t row_;
  std::int64_t plane_;
  std::vector<std::uint8_t> bytes_;
  std::vector<std::int32_t> corners_;
  std::vector<std::int32_t> inside_;  ///< The same for a white image.
};

void warp_images(const Warp op, std::int64_t begin, std::int64_t end) {
  Canvas canvas(op);
  for (auto i = begin; i < end; ++i) {
    canvas.draw(op.images + op.indices[i] * op.channels * op.height * op.width);
    for (std::int64_t row = 0; row < op.height; ++row) {
      float* to = op.batch + (i * op.height + row) * op.width * op.channels;
      for (std::int64_t column = 0; column < op.width; column += lanes()) {
        canvas.sample(op.maps + 6 * i, row, column, to + column * op.channels);
      }
    }
  }
}

}  // namespace
}  // namespace boat::zoo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::zoo::kernels {
namespace {

HWY_EXPORT(warp_images);

}  // namespace

void warp(const Warp& op) {
  detail::parallel_for(op.count, op.channels * op.height * op.width, [&](auto begin, auto end) {
    HWY_DYNAMIC_DISPATCH(warp_images)(op, begin, end);
  });
}

}  // namespace boat::zoo::kernels
#endif
