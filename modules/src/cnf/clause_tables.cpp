#include "clause_tables.h"

#include <ATen/ATen.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

namespace boat::modules {
namespace {

using Kind = CnfLiteral::Kind;
using Numbers = std::vector<std::int32_t>;

static_assert(kernels::kMostFactors == Cnf::kMostFactors);

struct Lists {
  Numbers starts{0};
  Numbers items;

  void end_list() { starts.push_back(static_cast<std::int32_t>(items.size())); }
};

/// Returns the indices of each block's clauses.
std::vector<Numbers> sort_into_blocks(const Cnf& cnf, std::int64_t guards) {
  std::vector<Numbers> blocks(guards + 1);
  for (std::int32_t index = 0; index < cnf.clauses(); ++index) {
    const auto clause = cnf.clause(index);
    const auto* guard = std::ranges::find(clause, Kind::Guard, &CnfLiteral::kind);
    blocks[guards == 0 || guard == clause.end() ? 0 : guard->index() + 1].push_back(index);
  }
  return blocks;
}

/// Conjunctions that many clauses share can multiply a formula's size.
void check_uses(const Cnf& cnf) {
  std::int64_t uses = 0;
  for (std::int64_t index = 0; index < cnf.clauses(); ++index) {
    for (const auto literal : cnf.clause(index)) {
      uses += literal.kind() == Kind::Conjunction ? std::ssize(cnf.factors(literal.index())) : 1;
    }
  }
  TORCH_CHECK_VALUE(uses <= Cnf::kMostLiterals, "boat::modules::CnfLoss: with their conjunctions ",
                    "spelt out, the clauses may have ", Cnf::kMostLiterals, " literals, got ",
                    uses);
}

/// Appends a block's atoms, and the uses of each.
/// @param used The atom of each of the block's uses, the first of which is `first_use`.
void index_uses(const Numbers& used, std::int32_t first_use, Lists& block_atoms, Lists& atom_uses) {
  Numbers order(used.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](auto use) { return used[use]; });
  for (std::size_t i = 0; i < order.size(); ++i) {
    atom_uses.items.push_back(first_use + order[i]);
    if (i + 1 < order.size() && used[order[i + 1]] == used[order[i]]) continue;
    atom_uses.end_list();
    block_atoms.items.push_back(used[order[i]]);
  }
  block_atoms.end_list();
}

void make_room(kernels::Room& room, bool is_common, std::int64_t size) {
  auto& part = is_common ? room.common : room.guarded;
  part = std::max(part, size);
}

}  // namespace

ClauseTables::ClauseTables(const Cnf& cnf, bool guards_as_atoms) {
  sizes_.atoms = cnf.atoms() + (guards_as_atoms ? cnf.guards() : 0);
  sizes_.guards = guards_as_atoms ? 0 : cnf.guards();
  check_uses(cnf);
  Lists conjunctions;
  for (std::int64_t index = 0; index < cnf.conjunctions(); ++index) {
    for (const auto factor : cnf.factors(index)) conjunctions.items.push_back(factor.code());
    conjunctions.end_list();
  }

  Lists clauses;
  Numbers block_clauses{0};
  Numbers clause_uses{0};
  Lists block_atoms;
  Lists atom_uses;
  for (const auto& block : sort_into_blocks(cnf, sizes_.guards)) {
    const bool is_common = block_clauses.size() == 1;
    const auto first_use = clause_uses.back();
    Numbers used;
    for (const auto index : block) {
      for (auto literal : cnf.clause(index)) {
        if (literal.kind() == Kind::Guard) {
          if (!guards_as_atoms) continue;
          literal = !CnfLiteral(cnf.atoms() + literal.index());
        }
        if (is_common && literal.kind() == Kind::Conjunction) sizes_.has_common_conjunctions = true;
        clauses.items.push_back(literal.code());
        const auto atoms =
            literal.kind() == Kind::Atom ? CnfLiterals(literal) : cnf.factors(literal.index());
        for (const auto atom : atoms) used.push_back(static_cast<std::int32_t>(atom.index()));
      }
      clauses.end_list();
      clause_uses.push_back(first_use + static_cast<std::int32_t>(used.size()));
      originals_.push_back(index);
    }
    make_room(sizes_.clause_room, is_common, std::ssize(block));
    make_room(sizes_.use_room, is_common, std::ssize(used));
    block_clauses.push_back(static_cast<std::int32_t>(originals_.size()));
    const auto listed = std::ssize(block_atoms.items);
    index_uses(used, first_use, block_atoms, atom_uses);
    make_room(sizes_.atom_room, is_common, std::ssize(block_atoms.items) - listed);
  }
  sizes_.all_uses = std::ssize(atom_uses.items);
  for (std::size_t list = 1; list < atom_uses.starts.size(); ++list) {
    sizes_.most_uses = std::max<std::int64_t>(sizes_.most_uses,
                                              atom_uses.starts[list] - atom_uses.starts[list - 1]);
  }

  for (auto* numbers : {&clauses.starts, &clauses.items, &conjunctions.starts, &conjunctions.items,
                        &block_clauses, &clause_uses, &block_atoms.starts, &block_atoms.items,
                        &atom_uses.starts, &atom_uses.items}) {
    tables_[at::kCPU].push_back(at::tensor(std::exchange(*numbers, {}), at::kInt));
  }
}

kernels::Formula ClauseTables::on(at::Device device) const {
  const std::scoped_lock lock(mutex_);
  if (!tables_.contains(device)) {
    auto copies = tables_.at(at::kCPU);
    // While torch.compile warms a CUDA graph up, what this thread allocates goes into the graph's
    // pool, where nothing may outlive the call. Another thread's memory does not.
    std::async(std::launch::async, [&] {
      for (auto& table : copies) table = table.to(device);
    }).get();
    tables_.emplace(device, std::move(copies));
  }
  if (!device.is_cpu()) {  // So that their memory is not used again while a kernel reads them.
    const auto stream = c10::impl::VirtualGuardImpl(device.type()).getStream(device);
    for (const auto& table : tables_.at(device)) table.record_stream(stream);
  }
  // Braces are evaluated from left to right, which is the tables' order.
  auto table = tables_.at(device).begin();
  const auto next = [&] { return (table++)->const_data_ptr<std::int32_t>(); };
  auto formula = sizes_;
  formula.clauses = {next(), next()};
  formula.conjunctions = {next(), next()};
  formula.block_clauses = next();
  formula.clause_uses = next();
  formula.block_atoms = {next(), next()};
  formula.atom_uses = {next(), next()};
  return formula;
}

}  // namespace boat::modules
