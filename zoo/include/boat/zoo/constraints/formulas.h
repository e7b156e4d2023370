#pragma once

#include <ATen/core/Tensor.h>

#include <boat/modules/cnf_loss.h>

/// @file
/// The constraint benchmarks' formulas. In those on images, atom `choices * i + s` says that image
/// i shows symbol s, and the labels are guards.

namespace boat::zoo {
/// @addtogroup zoo_constraints
/// @{

/// Two numbers of 1 to 3 digits each, most significant first. The guards are `sum(0)` and so on.
modules::Cnf addition_formula(std::int64_t digits);

/// One column of a longer sum: two digits, and a carry that is not known. The guards `lowest(s)`
/// and `middle(s)` give the sum's digit there, and `highest(s)` its two leading digits, up to 19.
modules::Cnf column_addition_formula();

/// A 2 x 2 grid of digits, row by row. The guards are `top(0)` to `top(18)`, and likewise `bottom`,
/// `left` and `right`.
modules::Cnf add2x2_formula();

/// A 2 x 2 grid of the operators plus, minus and times. The guard `top(x,y,z,r)` says that the top
/// row's two give `(x first y) second z = r`, and likewise `bottom`, `left` and `right`.
modules::Cnf apply2x2_formula();

/// The guards `present(d)` and `absent(d)` say whether one of the images shows digit d.
modules::Cnf member_formula(std::int64_t images);

/// The 24 edges of a 4 x 4 grid, as docs/data.md numbers them. The guard `end(n)` says that exactly
/// one edge of node n is chosen; `inner(n)` that none or two are, and that n is on no loop. With
/// two ends and 14 inner nodes, the edges are one path, of any length.
modules::Cnf shortest_path_formula();

/// Returns the evidence for a whole path, from the benchmark's inputs, [count, 40]: a guard for
/// each node, and a false fact for each edge that the grid lacks.
modules::Evidence shortest_path_evidence(const at::Tensor& grids);

/// Atom `9 * cell + digit - 1`. Each row, column and box holds each digit exactly once.
modules::Cnf sudoku_formula();

/// Returns the facts of boards, [count, 81]: a given is true, and its cell's other digits false.
at::Tensor sudoku_facts(const at::Tensor& boards);

/// @}
}  // namespace boat::zoo
