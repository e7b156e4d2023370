#pragma once

#include "clauses.h"

/// The constraint loss as passes of independent items, for a GPU. Clauses write a gradient for
/// each use and atoms then add theirs up, so no pass needs atomics.
namespace boat::modules::kernels {

/// The clause in one slot of a batch's states.
struct Slot {
  std::int64_t sample;
  std::int64_t position = 0;
  std::int64_t block = -1;
  std::int64_t clause = -1;  ///< Stays -1 if the slot is empty.

  BOAT_HOST_DEVICE Slot(const CnfBatch& in, std::int64_t item) : sample(item / in.slots()) {
    const auto& room = in.formula.clause_room;
    const auto slot = item % in.slots();
    position = room.position_of(slot);
    block = in.block(sample, position);
    if (block < 0) return;
    const auto found = in.formula.block_clauses[block] + slot - room.start(position);
    if (found < in.formula.block_clauses[block + 1]) clause = found;
  }
};

/// A gradient for each use of each sample.
struct UseGradients {
  float* values;
  std::int64_t per_sample;

  /// Returns where a use, in the block at this position, has its gradient.
  [[nodiscard]] BOAT_HOST_DEVICE float* at(const Formula& formula, std::int64_t sample,
                                           std::int64_t position, std::int64_t block,
                                           std::int64_t use) const {
    const auto first_of_block = formula.clause_uses[formula.block_clauses[block]];
    return values + sample * per_sample + formula.use_room.start(position) + (use - first_of_block);
  }
};

/// One item for each slot.
struct JudgeClauses {
  CnfBatch in;

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    const Slot slot(in, item);
    in.states[item] = slot.clause >= 0 ? in.assignment(slot.sample).judge(slot.clause) : 0;
  }
};

/// One item for each part of each sample. A part has every `parts`-th slot.
struct CountClauses {
  CnfBatch in;
  std::int64_t parts;
  ClauseCounts* counts;

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    counts[item] = in.count(item / parts, item % parts, parts);
  }
};

/// One item for each sample.
struct WeighClauses {
  CnfBatch in;
  std::int64_t parts;
  const ClauseCounts* counts;
  ClauseWeights* weights;

  BOAT_HOST_DEVICE void operator()(std::int64_t sample) const {
    ClauseCounts total;
    for (std::int64_t part = 0; part < parts; ++part) total += counts[sample * parts + part];
    weights[sample] = in.conclude(sample, total);
  }
};

/// One item for each slot.
struct PushClauses {
  CnfBatch in;
  const ClauseWeights* weights;
  UseGradients uses;

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    const Slot slot(in, item);
    if (slot.clause < 0) return;
    const auto* firsts = in.formula.clause_uses + slot.clause;
    float* next = uses.at(in.formula, slot.sample, slot.position, slot.block, firsts[0]);
    if (in.states[item] == 0) {
      for (auto use = firsts[0]; use < firsts[1]; ++use) *next++ = 0;
      return;
    }
    in.assignment(slot.sample)
        .push(slot.clause, in.states[item], weights[slot.sample],
              [&](std::int32_t /*atom*/, float gradient) { *next++ = gradient; });
  }
};

/// The lists of uses to add up: one for each atom of each block of each sample, with padding. A
/// row is a sample's block at one position, and item i of Formula::atom_uses is term
/// `row * all_uses + i` of the sums.
struct UseLists {
  CnfBatch in;

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t per_sample() const {
    return in.formula.atom_room.start(in.named + 1);
  }
  [[nodiscard]] std::int64_t count() const { return in.batch * per_sample(); }
};

/// The first term of a list, or with a `shift` of 1 its end.
struct UseListEdge {
  UseLists lists;
  std::int64_t shift;

  BOAT_HOST_DEVICE std::int64_t operator()(std::int64_t item) const {
    const auto& in = lists.in;
    const auto& formula = in.formula;
    const auto sample = item / lists.per_sample();
    const auto place = item % lists.per_sample();
    const auto position = formula.atom_room.position_of(place);
    const auto block = in.block(sample, position);
    if (block < 0) return 0;
    const auto list = formula.block_atoms.starts[block] + place - formula.atom_room.start(position);
    if (list >= formula.block_atoms.starts[block + 1]) return 0;
    return (sample * (in.named + 1) + position) * formula.all_uses +
           formula.atom_uses.starts[list + shift];
  }
};

/// One term of those lists.
struct ListedUse {
  UseLists lists;
  UseGradients uses;

  BOAT_HOST_DEVICE float operator()(std::int64_t term) const {
    const auto& in = lists.in;
    const auto row = term / in.formula.all_uses;
    const auto sample = row / (in.named + 1);
    const auto position = row % (in.named + 1);
    const auto block = position == 0 ? 0 : in.guards[sample * in.named + position - 1] + 1;
    return *uses.at(in.formula, sample, position, block,
                    in.formula.atom_uses.items[term % in.formula.all_uses]);
  }
};

/// Adds each atom's sums from the blocks of its sample. One item for each atom of each sample.
struct GatherAtoms {
  CnfBatch in;
  const float* sums;  ///< One for each of the UseLists.

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    const auto& formula = in.formula;
    const auto sample = item / formula.atoms;
    const float* own = sums + sample * UseLists{in}.per_sample();
    float sum = 0;
    for (std::int64_t position = 0; position <= in.named && in.facts[item] == 0; ++position) {
      const auto block = in.block(sample, position);
      const auto list = block < 0 ? -1 : find(block, item % formula.atoms);
      if (list >= 0)
        sum += own[formula.atom_room.start(position) + list - formula.block_atoms.starts[block]];
    }
    in.gradient[item] = sum;
  }

  /// Returns the atom's place in Formula::block_atoms, or -1 if the block does not use it.
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t find(std::int64_t block, std::int64_t atom) const {
    const auto& [starts, atoms] = in.formula.block_atoms;
    std::int64_t low = starts[block];
    std::int64_t high = starts[block + 1];
    while (low < high) {
      const auto middle = (low + high) / 2;
      if (atoms[middle] == atom) return middle;
      if (atoms[middle] < atom) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return -1;
  }
};

}  // namespace boat::modules::kernels
