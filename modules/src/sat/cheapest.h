#pragma once

#include <functional>

#include "solver.h"

namespace boat::modules::sat {

/// A literal that should hold, and what it costs if it does not.
struct Wish {
  Lit literal;
  double weight;
};

/// How a search for the cheapest solution ended.
enum class Outcome : std::uint8_t { Impossible, Found, Cheapest };

/// Looks for the solution whose failed wishes weigh least, and adds clauses as it goes.
/// @param calls The most calls of the solver, after the one that finds a first solution.
/// @param keep Is called while the solver holds a solution that is cheaper than all before.
/// @throws Undecided If the solver's deadline passes before the first solution.
Outcome find_cheapest(Solver& solver, const std::vector<Wish>& wishes, std::int64_t calls,
                      const std::function<void()>& keep);

}  // namespace boat::modules::sat
