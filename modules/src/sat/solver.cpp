#include "solver.h"

#include <cadical.hpp>

#include <algorithm>
#include <exception>
#include <functional>

#include "clock.h"

namespace boat::modules::sat {
namespace {

constexpr int kMostSolverVariables = 1 << 22;  ///< With their gates they take about 2 GB.
constexpr std::int64_t kClausesBetweenChecks = 4096;

}  // namespace

Deadline::Deadline(double seconds) : seconds_(seconds), end_(steady_seconds() + seconds) {
  TORCH_CHECK_VALUE(seconds >= 0, "a search's limit must be at least 0 seconds, got ", seconds);
}

void Deadline::check() const {
  poll_interrupt();
  if (steady_seconds() < end_) return;
  throw Undecided(c10::str("unknown: the search reached its limit of ", seconds_, " seconds"));
}

struct Solver::Engine : CaDiCaL::Terminator {
  explicit Engine(const Deadline& limit) : deadline(limit) {
    cadical.set("quiet", 1);
    cadical.set("factor", 0);  // It would number variables of its own.
    cadical.set("lucky", 0);   // It would try all true and all false before what is preferred.
    cadical.set("phase", 0);   // What does not matter is left false.
    cadical.connect_terminator(this);
  }

  /// An exception must not pass through CaDiCaL, so it is kept until the search has returned.
  bool terminate() override {
    try {
      deadline.check();
    } catch (...) {
      thrown = std::current_exception();
    }
    return thrown != nullptr;
  }

  Deadline deadline;
  std::exception_ptr thrown;
  CaDiCaL::Solver cadical;
};

Solver::Solver(const Deadline& deadline) : engine_(std::make_unique<Engine>(deadline)) {
  engine_->cadical.clause(kTrue);
}

Solver::~Solver() = default;

Lit Solver::variable() {
  if (variables_ < kMostSolverVariables) return ++variables_;
  throw Undecided(
      c10::str("unknown: the search reached its limit of ", kMostSolverVariables, " variables"));
}

std::vector<Lit> Solver::variables(std::int64_t count) {
  std::vector<Lit> made(count);
  std::ranges::generate(made, [&] { return variable(); });
  return made;
}

void Solver::require(Lits clause) {
  if (std::ranges::count(clause, kTrue) > 0) return;
  if (++clauses_ % kClausesBetweenChecks == 0) engine_->deadline.check();
  for (const auto literal : clause) {
    if (literal != kFalse) engine_->cadical.add(literal);
  }
  engine_->cadical.add(0);
}

void Solver::prefer(Lit literal) {
  engine_->cadical.resize(variables_);  // It ignores variables that it has not met.
  engine_->cadical.phase(literal);
}

Lit Solver::both(Lit a, Lit b) {
  if (a == kFalse || b == kFalse || a == -b) return kFalse;
  if (a == kTrue || a == b) return b;
  if (b == kTrue) return a;
  const auto [low, high] = std::minmax(a, b);
  auto& gate = gates_[std::uint64_t{static_cast<std::uint32_t>(low)} << 32 |
                      static_cast<std::uint32_t>(high)];
  if (gate != 0) return gate;
  gate = variable();
  require({-gate, a});
  require({-gate, b});
  require({gate, -a, -b});
  return gate;
}

Lit Solver::all_of(std::vector<Lit> literals) {
  std::ranges::transform(literals, literals.begin(), std::negate());
  return -any_of(std::move(literals));
}

Lit Solver::any_of(std::vector<Lit> literals) {
  std::erase(literals, kFalse);
  if (std::ranges::count(literals, kTrue) > 0) return kTrue;
  if (literals.size() <= 1) return literals.empty() ? kFalse : literals.front();
  const auto gate = variable();
  for (const auto literal : literals) require({gate, -literal});
  literals.push_back(-gate);
  require(literals);
  return gate;
}

// A sequential counter (Sinz, 2005).
std::vector<Lit> Solver::at_least(Lits literals, std::int64_t most) {
  if (most == 1) return {kTrue, any_of(literals.vec())};
  std::vector<Lit> counts(most + 1, kFalse);
  counts.front() = kTrue;
  for (const auto literal : literals) {
    for (auto k = most; k > 0; --k) counts[k] = either(counts[k], both(counts[k - 1], literal));
  }
  return counts;
}

bool Solver::solve(Lits assumptions) { return try_to_solve(assumptions, -1).value(); }

std::optional<bool> Solver::try_to_solve(Lits assumptions, int conflicts) {
  engine_->deadline.check();
  auto& cadical = engine_->cadical;
  for (const auto literal : assumptions) cadical.assume(literal);
  cadical.limit("conflicts", conflicts);
  const int status = cadical.solve();
  if (engine_->thrown) std::rethrow_exception(engine_->thrown);
  if (status == CaDiCaL::UNKNOWN) return std::nullopt;
  return status == CaDiCaL::SATISFIABLE;
}

bool Solver::holds(Lit literal) const {
  return (engine_->cadical.val(std::abs(literal)) > 0) == (literal > 0);
}

bool Solver::is_to_blame(Lit assumption) const { return engine_->cadical.failed(assumption); }

bool Solver::is_settled(Lit literal) const { return engine_->cadical.fixed(literal) != 0; }

}  // namespace boat::modules::sat
