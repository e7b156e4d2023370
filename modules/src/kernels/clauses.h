#pragma once

#include <cstdint>

#include <boat/detail/host_device.h>

/// The constraint loss and its gradient in closed form; docs/constraints.md has the formulas.
namespace boat::modules::kernels {

inline constexpr int kMostFactors = 32;

// A literal is a CnfLiteral::code(), of an atom or a conjunction.
BOAT_HOST_DEVICE inline bool is_negated(std::int32_t literal) { return (literal & 1) != 0; }
BOAT_HOST_DEVICE inline bool is_conjunction(std::int32_t literal) { return (literal & 2) != 0; }
BOAT_HOST_DEVICE inline std::int32_t index_of(std::int32_t literal) { return literal >> 3; }

/// Lists of numbers, end to end: list i is items[starts[i]] up to items[starts[i + 1]].
struct Lists {
  const std::int32_t* starts;
  const std::int32_t* items;
};

/// Room for a sample's blocks: the common one, then as much as the largest for each guard named.
struct Room {
  std::int64_t common = 0;
  std::int64_t guarded = 0;

  /// Returns where the block at this position starts; the common block's position is 0.
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t start(std::int64_t position) const {
    return position == 0 ? 0 : common + (position - 1) * guarded;
  }

  /// Returns the position of the block that has a place.
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t position_of(std::int64_t place) const {
    return place < common ? 0 : (place - common) / guarded + 1;
  }
};

/// A formula's clauses in blocks: block 0 has those without a guard, and block g + 1 those of
/// guard g, less the guard itself. A use is one appearance of an atom, in a clause or in one of its
/// conjunctions; uses are numbered in the clauses' order.
struct Formula {
  std::int64_t atoms;
  std::int64_t guards;
  Lists clauses;
  Lists conjunctions;
  const std::int32_t* block_clauses;  ///< Each block's first clause, and the end.
  const std::int32_t* clause_uses;    ///< Each clause's first use, and the end.
  Lists block_atoms;                  ///< The atoms that each block uses, in rising order.
  Lists atom_uses;                    ///< The uses of each item of #block_atoms.
  Room clause_room;
  Room use_room;
  Room atom_room;                ///< For the items of #block_atoms.
  std::int64_t all_uses;         ///< The items of #atom_uses.
  std::int64_t most_uses;        ///< The longest list of #atom_uses.
  bool has_common_conjunctions;  ///< Whether a clause without a guard holds a conjunction.
};

/// What a sample makes of a clause, as flags. With none, the clause does not count.
enum ClauseState : std::uint8_t {
  kViolated = 1,
  kSatisfied = 2,
  kDeduces = 4,       ///< Facts make all its literals false but one.
  kContradicted = 8,  ///< Facts make them all false.
};

struct ClauseCounts {
  int violated = 0;
  int satisfied = 0;
  int deduced = 0;
  int contradicted = 0;

  BOAT_HOST_DEVICE static ClauseCounts of(std::uint8_t state) {
    return {static_cast<int>((state & kViolated) != 0), static_cast<int>((state & kSatisfied) != 0),
            static_cast<int>(state == (kViolated | kDeduces)),
            static_cast<int>((state & kContradicted) != 0)};
  }

  BOAT_HOST_DEVICE void operator+=(const ClauseCounts& more) {
    violated += more.violated;
    satisfied += more.satisfied;
    deduced += more.deduced;
    contradicted += more.contradicted;
  }
};

/// What a violated and a satisfied clause weigh in a sample: 1 / U and 1 / S, or both 1 / m.
struct ClauseWeights {
  float violated;
  float satisfied;
};

/// The formula as one sample sees it.
struct Assignment {
  Formula formula;
  const float* probabilities;
  const std::int8_t* facts;
  bool drops_settled;  ///< Whether clauses that a fact satisfies are left out.

  struct Truth {
    bool holds;
    bool is_fact;
  };

  [[nodiscard]] BOAT_HOST_DEVICE float probability(std::int32_t factor) const {
    const auto atom = index_of(factor);
    const float value =
        facts[atom] == 0 ? probabilities[atom] : static_cast<float>(facts[atom] > 0);
    return is_negated(factor) ? 1 - value : value;
  }

  /// A conjunction is a fact if a fact makes one factor false, or facts make all of them true.
  [[nodiscard]] BOAT_HOST_DEVICE Truth conjunction(std::int32_t index) const {
    const auto& [starts, factors] = formula.conjunctions;
    float product = 1;
    bool all_facts = true;
    for (auto i = starts[index]; i < starts[index + 1]; ++i) {
      const bool is_fact = facts[index_of(factors[i])] != 0;
      const float value = probability(factors[i]);
      if (is_fact && value == 0) return {false, true};
      all_facts &= is_fact;
      product *= value;
    }
    return {product >= 0.5F, all_facts};
  }

  [[nodiscard]] BOAT_HOST_DEVICE Truth truth(std::int32_t literal) const {
    const auto index = index_of(literal);
    // In the sum, a fact outweighs the probability, and takes no branch to do so.
    const auto variable =
        is_conjunction(literal)
            ? conjunction(index)
            : Truth{facts[index] + static_cast<int>(probabilities[index] >= 0.5F) > 0,
                    facts[index] != 0};
    return {variable.holds != is_negated(literal), variable.is_fact};
  }

  [[nodiscard]] BOAT_HOST_DEVICE std::uint8_t judge(std::int64_t clause) const {
    const auto& [starts, literals] = formula.clauses;
    int holding = 0;
    int settling = 0;
    int open = 0;
    for (auto i = starts[clause]; i < starts[clause + 1]; ++i) {
      const auto [holds, is_fact] = truth(literals[i]);
      holding += static_cast<int>(holds);
      settling += static_cast<int>(holds) & static_cast<int>(is_fact);
      open += static_cast<int>(!is_fact);
    }
    const int possible = open + settling;
    const int state = (holding > 0 ? kSatisfied : kViolated) | (possible == 1 ? kDeduces : 0) |
                      (possible == 0 ? kContradicted : 0);
    return drops_settled && settling > 0 ? 0 : state;
  }

  /// Calls `give(atom, gradient)` for each use in a clause that counts, in order. What facts are
  /// given must be dropped.
  template <typename Give>
  BOAT_HOST_DEVICE void push(std::int64_t clause, std::uint8_t state, ClauseWeights weights,
                             const Give& give) const {
    const bool violated = (state & kViolated) != 0;
    const float raise = -(violated ? weights.violated : weights.satisfied) -
                        static_cast<float>((state & kDeduces) != 0);
    // A violated clause raises all its literals; a satisfied one keeps each as it is.
    const float by_truth[] = {violated ? raise : weights.satisfied, raise};
    const auto& [starts, literals] = formula.clauses;
    for (auto i = starts[clause]; i < starts[clause + 1]; ++i) {
      const auto literal = literals[i];
      const float signal = by_truth[truth(literal).holds ? 1 : 0] * sign(literal);
      if (is_conjunction(literal)) {
        push_factors(index_of(literal), signal, give);
      } else {
        give(index_of(literal), signal);
      }
    }
  }

 private:
  BOAT_HOST_DEVICE static float sign(std::int32_t literal) { return is_negated(literal) ? -1 : 1; }

  /// Each factor gets the signal times the others' product. Dividing would fail at zero.
  template <typename Give>
  BOAT_HOST_DEVICE void push_factors(std::int32_t index, float signal, const Give& give) const {
    const auto& [starts, all_factors] = formula.conjunctions;
    const auto* factors = all_factors + starts[index];
    const int count = starts[index + 1] - starts[index];
    float later[kMostFactors];
    float product = 1;
    BOAT_KEEP_LOOP
    for (int i = count - 1; i >= 0; --i) {
      later[i] = product;
      product *= probability(factors[i]);
    }
    BOAT_KEEP_LOOP
    for (int i = 0; i < count; ++i) {
      give(index_of(factors[i]), signal * later[i] * sign(factors[i]));
      signal *= probability(factors[i]);
    }
  }
};

/// A batch's inputs and outputs. All arrays are row-major.
struct CnfBatch {
  Formula formula;
  bool published;  ///< See CnfForm.
  std::int64_t batch;
  std::int64_t named;  ///< The guards in a row of #guards.
  const float* probabilities;
  const std::int8_t* facts;
  const std::int64_t* guards;
  std::uint8_t* states = nullptr;  ///< [batch, slots()], zero to begin with; or null.
  float* loss = nullptr;           ///< [batch]
  std::int64_t* violations =
      nullptr;                ///< [batch, 2]: the clauses violated, and those contradicted.
  float* gradient = nullptr;  ///< [batch, atoms], or null if it is not wanted.

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t slots() const {
    return formula.clause_room.start(named + 1);
  }

  [[nodiscard]] BOAT_HOST_DEVICE Assignment assignment(std::int64_t sample) const {
    return {formula, probabilities + sample * formula.atoms, facts + sample * formula.atoms,
            !published};
  }

  /// Returns a sample's block at a position, or -1 for padding and for a guard named before.
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t block(std::int64_t sample,
                                                    std::int64_t position) const {
    if (position == 0) return 0;
    const auto* row = guards + sample * named;
    const auto guard = row[position - 1];
    for (std::int64_t earlier = 0; earlier < position - 1; ++earlier) {
      if (row[earlier] == guard) return -1;
    }
    return guard >= 0 && guard < formula.guards ? guard + 1 : -1;
  }

  /// Once a sample's states are known, counts those in every `stride`-th slot from `first`.
  [[nodiscard]] BOAT_HOST_DEVICE ClauseCounts count(std::int64_t sample, std::int64_t first,
                                                    std::int64_t stride) const {
    ClauseCounts counts;
    const auto end = slots();
    for (auto slot = first; slot < end; slot += stride) {
      counts += ClauseCounts::of(states[sample * end + slot]);
    }
    return counts;
  }

  /// Writes a sample's loss and violations, and returns its weights.
  [[nodiscard]] BOAT_HOST_DEVICE ClauseWeights conclude(std::int64_t sample,
                                                        const ClauseCounts& counts) const {
    const int violated = counts.violated;
    const int satisfied = counts.satisfied;
    const auto divisor = [&](int own) {
      const int clauses = published ? violated + satisfied : own;
      return static_cast<float>(clauses > 0 ? clauses : 1);
    };
    loss[sample] =
        static_cast<float>(violated) / divisor(violated) + static_cast<float>(counts.deduced);
    violations[2 * sample] = violated;
    violations[2 * sample + 1] = counts.contradicted;
    return {1 / divisor(violated), 1 / divisor(satisfied)};
  }
};

}  // namespace boat::modules::kernels
