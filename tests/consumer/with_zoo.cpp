#include <boat/zoo/tasks/benchmark.h>

int main() {  // NOLINT(bugprone-exception-escape)
  const auto folder = boat::zoo::run({.benchmark = "xor2d"}).folder;
  const auto accuracy = boat::zoo::load_model(folder).metrics.at("test_accuracy").get<double>();
  return accuracy > 0.9 && boat::zoo::find_benchmark("sudoku").plan ? 0 : 1;
}
