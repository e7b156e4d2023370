#include <boat/zoo/data/sudoku.h>

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <random>

#include <boat/zoo/detail/check_range.h>
#include <boat/zoo/detail/lines.h>
#include <boat/zoo/detail/text_files.h>

namespace boat::zoo {
namespace {

constexpr int kCells = 81;

std::array<int, 3> units_of(int cell) {
  return {cell / 9, 9 + cell % 9, 18 + cell / 27 * 3 + cell % 9 / 3};
}

/// A grid that knows which digits each unit holds.
class Board {
 public:
  /// Returns a mask with bit d set if digit d would break no rule.
  [[nodiscard]] unsigned candidates(int cell) const {
    const auto [row, column, box] = units_of(cell);
    return ~(taken_[row] | taken_[column] | taken_[box]) & 0b11'1111'1110U;
  }

  /// Digit 0 empties the cell.
  void set(int cell, int digit) {
    for (const int unit : units_of(cell)) taken_[unit] ^= (1U << digits[cell]) ^ (1U << digit);
    digits[cell] = digit;
  }

  std::array<int, kCells> digits{};

 private:
  std::array<unsigned, 27> taken_{};
};

template <int count>
std::array<int, count> shuffled(std::mt19937& random) {
  std::array<int, count> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  // std::shuffle differs between standard libraries.
  for (int i = count - 1; i > 0; --i) std::swap(numbers[i], numbers[random() % (i + 1)]);
  return numbers;
}

// NOLINTNEXTLINE(misc-no-recursion): at most 81 deep.
bool fill_at_random(Board& board, int cell, std::mt19937& random) {
  if (cell == kCells) return true;
  const auto candidates = board.candidates(cell);
  for (const int below : shuffled<9>(random)) {
    if ((candidates >> (below + 1) & 1) == 0) continue;
    board.set(cell, below + 1);
    if (fill_at_random(board, cell + 1, random)) return true;
  }
  board.set(cell, 0);
  return false;
}

bool single_candidates_solve(Board board) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (int cell = 0; cell < kCells; ++cell) {
      if (board.digits[cell] != 0 || !std::has_single_bit(board.candidates(cell))) continue;
      board.set(cell, std::countr_zero(board.candidates(cell)));
      changed = true;
    }
  }
  return std::ranges::count(board.digits, 0) == 0;
}

/// Returns whether that many cells could be emptied.
bool dig(Board& board, std::int64_t blanks, std::mt19937& random) {
  for (const int cell : shuffled<kCells>(random)) {
    const int digit = board.digits[cell];
    board.set(cell, 0);
    if (!single_candidates_solve(board)) {
      board.set(cell, digit);
    } else if (--blanks == 0) {
      return true;
    }
  }
  return false;
}

Board parse_board(const char* what, std::string_view text) {
  TORCH_CHECK_VALUE(text.size() == kCells && text.find_first_not_of(".0123456789") == text.npos,
                    "a ", what, " must be 81 digits, got '", text.substr(0, 100), "'");
  Board board;
  for (int cell = 0; cell < kCells; ++cell) {
    const int digit = text[cell] == '.' ? 0 : text[cell] - '0';
    TORCH_CHECK_VALUE(digit == 0 || (board.candidates(cell) >> digit & 1) != 0, "the ", what,
                      " repeats the ", digit, " in row ", cell / 9 + 1, ", column ", cell % 9 + 1);
    board.set(cell, digit);
  }
  return board;
}

/// Collects boards into a tensor.
struct Boards {
  void add(const Board& board) {
    digits.insert(digits.end(), board.digits.begin(), board.digits.end());
  }
  [[nodiscard]] at::Tensor tensor() const { return at::tensor(digits).view({-1, kCells}); }

  std::vector<std::int64_t> digits;
};

}  // namespace

at::Tensor sudoku_units() {
  const auto cells = at::arange(kCells).view({9, 9});
  return at::cat({cells, cells.t(), cells.view({3, 3, 3, 3}).transpose(1, 2).reshape({9, 9})});
}

Puzzles make_puzzles(std::int64_t count, std::int64_t blanks) {
  check_range("the number of puzzles", count, 1, 1'000'000);
  check_range("blanks", blanks, 1, 50);
  std::mt19937 random(at::randint(1LL << 32, {}, at::kLong).item<std::int64_t>());
  Boards givens;
  Boards solutions;
  while (std::ssize(givens.digits) < count * kCells) {
    Board solution;
    fill_at_random(solution, 0, random);
    auto puzzle = solution;
    if (!dig(puzzle, blanks, random)) continue;
    givens.add(puzzle);
    solutions.add(solution);
  }
  return {givens.tensor(), solutions.tensor()};
}

Puzzles read_puzzles(const std::filesystem::path& data) {
  Boards givens;
  Boards solutions;
  bool is_first = true;
  const auto read_line = [&](std::string_view line) {
    const bool has_digits = line.find_first_of("0123456789") != std::string_view::npos;
    const auto fields = split_fields(line, ",; \t");
    if ((std::exchange(is_first, false) && !has_digits && line.size() < kCells) || fields.empty()) {
      return;
    }
    TORCH_CHECK_VALUE(fields.size() <= 2, "expected a puzzle and its solution, got ", fields.size(),
                      " fields");
    const auto puzzle = parse_board("puzzle", fields.front());
    TORCH_CHECK_VALUE(givens.digits.empty() || solutions.digits.empty() == (fields.size() == 1),
                      "either every puzzle has a solution or none has");
    givens.add(puzzle);
    if (fields.size() == 1) return;
    const auto solution = parse_board("solution", fields.back());
    const auto agree = [](int given, int digit) {
      return digit != 0 && (given == 0 || given == digit);
    };
    TORCH_CHECK_VALUE(std::ranges::equal(puzzle.digits, solution.digits, agree),
                      "the solution has a blank, or differs from the puzzle's givens");
    solutions.add(solution);
  };
  read_data_text(
      data, "CSV file of puzzles", [](const auto& name) { return name.extension() == ".csv"; },
      [&](std::string_view text) {
        for_each_line(text, read_line);
        TORCH_CHECK_VALUE(!givens.digits.empty(), "it holds no puzzles");
      });
  return {givens.tensor(), solutions.digits.empty() ? at::Tensor() : solutions.tensor()};
}

at::Tensor is_solved(const at::Tensor& boards) {
  const auto units = boards.index_select(1, sudoku_units().flatten().to(boards.device()));
  const auto sorted = std::get<0>(units.unflatten(1, {27, 9}).sort(2));
  return (sorted == at::arange(1, 10, boards.options())).flatten(1).all(1);
}

std::string board_text(const at::Tensor& board) {
  const auto characters = (board + '0').to(at::kCPU, at::kChar).contiguous();
  return {static_cast<const char*>(characters.const_data_ptr()), characters.nbytes()};
}

}  // namespace boat::zoo
