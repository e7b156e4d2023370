#include <boat/zoo/models/sudoku_networks.h>

#include <torch/nn/modules/container/functional.h>
#include <torch/nn/modules/embedding.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>

#include <cmath>

#include <boat/zoo/detail/check_range.h>

namespace boat::zoo {
namespace {

namespace nn = torch::nn;

constexpr std::int64_t kBoardsAtOnce = 16;  ///< Their features then stay in the cache.

/// Features are [batch, band, row, stack, column, digit, width], with 3 bands of 3 rows.
class SymmetricLayerImpl : public nn::Cloneable<SymmetricLayerImpl> {
 public:
  SymmetricLayerImpl(std::int64_t inputs, std::int64_t width) : inputs_(inputs), width_(width) {
    SymmetricLayerImpl::reset();
  }

  void reset() override {
    own_ = register_module("own", nn::Linear(inputs_, width_));
    const auto options = nn::LinearOptions(inputs_, width_).bias(false);
    for (auto [map, name] :
         {std::pair{&cell_, "cell"}, {&row_, "row"}, {&column_, "column"}, {&box_, "box"}}) {
      *map = register_module(name, nn::Linear(options));
    }
  }

  at::Tensor forward(const at::Tensor& features) {
    // A sum of nine has three times their deviation.
    const auto pooled = [](const at::Tensor& terms, at::IntArrayRef dimensions) {
      return terms.sum(dimensions, /*keepdim=*/true) / 3;
    };
    const auto triples = features.sum(4, /*keepdim=*/true);
    auto sum = own_(features) + (row_(pooled(triples, 3)) + box_(pooled(triples, 2)));
    sum.add_(column_(pooled(features, {1, 2}))).add_(cell_(pooled(features, 5))).relu_();
    return inputs_ == width_ ? features + sum : sum;
  }

 private:
  std::int64_t inputs_;
  std::int64_t width_;
  nn::Linear own_ = nullptr;
  nn::Linear cell_ = nullptr;
  nn::Linear row_ = nullptr;
  nn::Linear column_ = nullptr;
  nn::Linear box_ = nullptr;
};

/// Returns the other cells of each cell's row, column and box, [81 * 20].
at::Tensor peers(at::Device device) {
  const auto cells = at::arange(81, device);
  const auto same = [](const at::Tensor& unit) { return unit.unsqueeze(1) == unit; };
  const auto row = cells.floor_divide(9);
  const auto column = cells % 9;
  const auto box = 3 * row.floor_divide(3) + column.floor_divide(3);
  return ((same(row) | same(column) | same(box)) & ~same(cells))
      .nonzero()
      .select(1, 1)
      .contiguous();
}

class RelationalImpl : public nn::Cloneable<RelationalImpl> {
 public:
  RelationalImpl(std::int64_t width, std::int64_t depth) : width_(width), depth_(depth) {
    RelationalImpl::reset();
  }

  void reset() override {
    embedding_ = register_module("embedding", nn::Embedding(10, width_));
    message_ = register_module("message", nn::Linear(width_, 2 * width_));
    update_ = register_module("update", nn::GRUCell(2 * width_, width_));
    output_ = register_module("output", nn::Linear(width_, 9));
  }

  at::Tensor forward(const at::Tensor& boards) {
    if (!peers_.defined() || peers_.device() != boards.device()) {
      const c10::InferenceMode for_training_too(false);
      peers_ = peers(boards.device());
    }
    const auto givens = embedding_(boards.t());  // [81, batch, width]: a peer is one block to copy.
    auto state = givens;
    for (std::int64_t step = 0; step < depth_; ++step) {
      // A pair's message is one layer on both states, whose two halves are found once for a cell.
      const auto halves = message_(state).chunk(2, 2);
      const auto senders = halves[0].contiguous().index_select(0, peers_).unflatten(0, {81, 20});
      const auto received = (senders + halves[1].unsqueeze(1)).relu_().sum(1) / 4;
      state = update_(at::cat({givens, received}, 2).flatten(0, 1), state.flatten(0, 1))
                  .view_as(givens);
    }
    return output_(state).transpose(0, 1);
  }

 private:
  std::int64_t width_;
  std::int64_t depth_;
  at::Tensor peers_;
  nn::Embedding embedding_ = nullptr;
  nn::Linear message_ = nullptr;
  nn::GRUCell update_ = nullptr;
  nn::Linear output_ = nullptr;
};

/// Fills one blank of each board, all of which have one.
at::Tensor fill_one(Encoder& network, const at::Tensor& boards) {
  std::vector<at::Tensor> logits;
  for (const auto& part : boards.split(kBoardsAtOnce)) logits.push_back(network(part));
  const auto [confidence, digits] = at::cat(logits).log_softmax(2).max(2);
  const auto cell = confidence.masked_fill(boards != 0, -INFINITY).argmax(1, /*keepdim=*/true);
  return boards.scatter(1, cell, digits.gather(1, cell) + 1);
}

bool register_for_boards(const char* name, Encoder (*build)(std::int64_t, std::int64_t)) {
  return register_encoder(
      {name, InputKind::Boards, {"width", "depth"}, [build](const EncoderOptions& options) {
         check_range("width", options.width, 2, 512);
         check_range("depth", options.depth, 1, 64);
         return build(options.width, options.depth);
       }});
}

const std::array kSudokuNetworks{register_for_boards("symmetric", symmetric_sudoku_network),
                                 register_for_boards("relational", relational_sudoku_network)};

}  // namespace

Encoder symmetric_sudoku_network(std::int64_t width, std::int64_t depth) {
  nn::Sequential layers(nn::Functional([](const at::Tensor& boards) {
    return at::one_hot(boards, 10).slice(2, 1).to(at::kFloat).view({-1, 3, 3, 3, 3, 9, 1});
  }));
  for (std::int64_t layer = 0; layer < depth; ++layer) {
    layers->push_back(SymmetricLayerImpl(layer == 0 ? 1 : width, width));
  }
  layers->push_back(nn::Linear(width, 1));
  layers->push_back(
      nn::Functional([](const at::Tensor& logits) { return logits.view({-1, 81, 9}); }));
  return Encoder(layers);
}

Encoder relational_sudoku_network(std::int64_t width, std::int64_t depth) {
  return Encoder(nn::Sequential(RelationalImpl(width, depth)));
}

at::Tensor fill_in(Encoder network, const at::Tensor& boards, bool give_up) {
  TORCH_CHECK_VALUE(boards.dim() == 2 && boards.size(1) == 81 &&
                        boards.scalar_type() == at::kLong &&
                        ((boards >= 0) & (boards <= 9)).all().item<bool>(),
                    "boards must be int64, [count, 81], with digits from 0 to 9, got ",
                    boards.toString(), " of shape ", boards.sizes());
  const at::NoGradGuard no_grad;
  const auto device = network->parameters().front().device();
  auto filled = boards.to(device, at::kLong, /*non_blocking=*/false, /*copy=*/true);
  const auto others = peers(device);
  for (int round = 0; round < 81; ++round) {
    auto open = (filled == 0).any(1);
    if (give_up) {
      const auto digits = filled.t().to(at::kByte).contiguous().unsqueeze(1);  // [81, 1, boards]
      const auto seen = digits.index_select(0, others).view({81, 20, boards.size(0)});
      open &= ~((seen == digits).any(1, /*keepdim=*/true) & (digits != 0)).any(0).squeeze(0);
    }
    const auto rows = open.nonzero().squeeze(1);
    if (rows.numel() == 0) break;
    for (const auto& part : rows.split(64 * kBoardsAtOnce)) {
      filled.index_copy_(0, part, fill_one(network, filled.index_select(0, part)));
    }
  }
  return filled.to(boards.device());
}

}  // namespace boat::zoo
