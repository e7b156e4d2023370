#include <boat/zoo/data/dataset.h>

#include <ATen/ATen.h>

#include <algorithm>

namespace boat::zoo {
namespace {

template <typename Pick>
Examples pick_rows(const Examples& all, const Pick& pick) {
  const auto if_any = [&](const at::Tensor& part) { return part.defined() ? pick(part) : part; };
  return {pick(all.inputs), pick(all.labels).contiguous(), if_any(all.concepts), if_any(all.rows)};
}

at::Tensor stable_order(const at::Tensor& keys) {
  return keys.argsort(/*stable=*/true, 0, /*descending=*/false);
}

/// Returns each example's rank in its class, from 0, and the size of that class.
std::pair<at::Tensor, at::Tensor> places_in_class(const at::Tensor& labels) {
  const auto counts = at::bincount(labels);
  const auto firsts = counts.cumsum(0) - counts;
  return {stable_order(stable_order(labels)) - firsts.take(labels), counts.take(labels)};
}

}  // namespace

Examples Examples::slice(std::int64_t begin, std::int64_t end) const {
  return pick_rows(*this, [&](const at::Tensor& part) { return part.slice(0, begin, end); });
}

Examples Examples::select(const at::Tensor& indices) const {
  return pick_rows(*this, [&](const at::Tensor& part) {
    return part.index_select(0, indices.to(part.device()));
  });
}

Examples Examples::sample(std::int64_t count) const {
  if (count >= size()) return *this;
  // By class, since a stride through classes that take turns could skip some.
  const auto by_class = stable_order(labels);
  const auto ranks = (at::arange(count, labels.device()) * size()).floor_divide(count);
  return select(by_class.take(ranks));
}

std::span<const std::int64_t> Examples::label_span() const {
  TORCH_CHECK_VALUE(labels.is_cpu() && labels.is_contiguous(),
                    "the labels must be contiguous and on the CPU");
  return {labels.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(size())};
}

at::Tensor interleave(const at::Tensor& labels) {
  const auto by_class = stable_order(labels);
  const auto [ranks, counts] = places_in_class(labels.take(by_class));
  return by_class.take(stable_order((ranks.to(at::kDouble) + 0.5) / counts));
}

Dataset hold_out(const Examples& all, std::vector<std::string> classes) {
  const auto order = interleave(all.labels);
  const auto [ranks, counts] = places_in_class(all.labels.take(order));
  const auto held = (ranks > 0) & (ranks >= counts - (counts + 2).floor_divide(5).clamp_min(1));
  const auto test = all.select(order.masked_select(held));
  TORCH_CHECK_VALUE(test.size() > 0, "no class has two examples, so none can be held out");
  return {.train = all.select(order.masked_select(~held)),
          .test = test,
          .classes = std::move(classes),
          .notes = {c10::str("There is no test set, so ", test.size(), " of the ", all.size(),
                             " examples are held out for testing.")},
          .has_own_test_set = false};
}

}  // namespace boat::zoo
