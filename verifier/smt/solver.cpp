#include <algorithm>
#include <random>

#include <stridewise/algebra/stop.hpp>
#include <stridewise/graph/memory_cap.hpp>
#include <stridewise/verifier/smt/engine.hpp>

namespace stridewise {
namespace {

constexpr std::size_t contradictions_remembered = 4096;
constexpr std::size_t bytes_to_start = std::size_t{32} << 20;
constexpr int guesses = 400;

void record(Solver& solver, const z3::expr& formula) {
  if (solver.transcript == nullptr) return;
  solver.transcript->emplace_back(
      Z3_benchmark_to_smtlib_string(formula.ctx(), "", "ALL", "unknown", "", 0, nullptr, formula));
}

/// Decides a linear formula on the reused solver. With `model`, a satisfying one is put there.
z3::check_result check_linear(Solver& solver, const z3::expr& formula, std::optional<z3::model>* model) {
  Solver::Engine& engine = solver.engine();
  if (!engine.contradictions.contains(formula.id())) {
    z3::check_result result = z3::unknown;
    try {
      engine.linear.push();
      engine.linear.add(formula);
      result = engine.linear.check();
      if (result == z3::sat && model != nullptr) *model = engine.linear.get_model();
      engine.linear.pop();
    } catch (...) {
      // Memory ran out. A formula that stayed would be assumed in every later question.
      Z3_solver_reset(engine.context, engine.linear);
      throw;
    }
    if (result != z3::unsat) return result;
    if (engine.contradictions.size() >= contradictions_remembered) engine.contradictions.clear();
    engine.contradictions.emplace(formula.id(), formula);
  }
  record(solver, formula);
  return z3::unsat;
}

z3::expr conjunction(Encoder& encode, z3::expr first, std::span<const Condition> others) {
  if (others.empty()) return first;
  z3::expr_vector parts(first.ctx());
  parts.push_back(first);
  for (const Condition& other : others) parts.push_back(encode(other));
  return z3::mk_and(parts);
}

Solver::Answer checked_model(const Condition& formula, const Encoder& encoder, const z3::model& model, bool exact) {
  std::optional<Bindings> bindings = encoder.symbols_in(model);
  try {
    if (bindings && (encoder.saw_lookup() ? exact : evaluate(formula, *bindings))) {
      return {Satisfiable::yes, std::move(*bindings)};
    }
  } catch (const Overflow&) {
    return {Satisfiable::unknown, {}};
  }
  return {Satisfiable::unknown, {}};
}

/// Z3's nonlinear arithmetic is slow to find even a small model, where guessing finds one at once.
std::optional<Bindings> guessed_model(const Condition& formula, Bindings guess) {
  std::minstd_rand random;
  for (int round = 0; round < guesses; ++round) {
    for (auto& [name, value] : guess) value = static_cast<Int>(random() % (3 + round / 48));
    try {
      if (evaluate(formula, guess)) return guess;
    } catch (const Overflow&) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

z3::check_result check_alone(Solver& solver, const z3::expr& formula, std::optional<z3::model>& model, Effort effort) {
  solver.check_deadline();
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(solver.deadline - Solver::Clock::now());
  z3::solver alone(formula.ctx(), z3::solver::simple());
  z3::params parameters(formula.ctx());
  parameters.set("timeout", static_cast<unsigned>(std::max<Int>(1, std::min(solver.patience, left).count())));
  parameters.set("ctrl_c", false);
  parameters.set("arith.nl.nra", effort == Effort::unbounded);
  alone.set(parameters);
  try {
    alone.add(formula);
    const z3::check_result result = alone.check();
    if (result == z3::sat) model = alone.get_model();
    if (result == z3::unsat) record(solver, formula);
    return result;
  } catch (const z3::exception&) {  // Z3 reports some interruptions this way.
    return z3::unknown;
  }
}

Solver::Solver() = default;
Solver::~Solver() = default;

Solver::Engine& Solver::engine() {
  if (!engine_) {
    check_memory(bytes_to_start);
    engine_ = std::make_unique<Engine>();
  }
  return *engine_;
}

void Solver::check_deadline() const {
  Stoppable::check();
  if (Clock::now() > deadline) throw Undecided("the time limit was reached");
}

Solver::Answer Solver::check(const Condition& formula, Effort effort) {
  check_deadline();
  if (formula.is_false()) return {Satisfiable::no, {}};
  if (formula.is_true()) return {Satisfiable::yes, {}};

  Encoder linear(engine(), Encoder::Products::as_variables);
  const z3::expr goal = linear(formula);
  std::vector<Condition> support = linear.definitions();
  const bool nonlinear = linear.saw_product();
  if (nonlinear) {
    std::vector<Condition> formulas = support;
    formulas.push_back(formula);
    for (const Condition& lemma : Bounds::lemmas_for(formulas)) support.push_back(lemma);
  }
  const auto with_support = [&](Encoder& encode, const z3::expr& first) {
    const z3::expr whole = conjunction(encode, first, support);
    return encode.saw_lookup() ? whole && encode.lookups() : whole;
  };
  std::optional<z3::model> model;
  const z3::check_result relaxed = check_linear(*this, with_support(linear, goal), &model);
  if (relaxed == z3::unsat) return {Satisfiable::no, {}};
  Answer answer = model ? checked_model(formula, linear, *model, !nonlinear) : Answer{Satisfiable::unknown, {}};
  if (answer.verdict == Satisfiable::yes || effort == Effort::quick) return answer;

  if (!linear.saw_lookup()) {
    Bindings symbols;
    for (const std::string& name : symbols_of(formula)) symbols[name] = 0;
    if (std::optional<Bindings> guess = guessed_model(formula, symbols)) return {Satisfiable::yes, std::move(*guess)};
  }

  Encoder exact(engine(), Encoder::Products::multiplied);
  const z3::check_result result = check_alone(*this, with_support(exact, exact(formula)), model, effort);
  if (result == z3::sat) return checked_model(formula, exact, *model, true);
  return {result == z3::unsat ? Satisfiable::no : Satisfiable::unknown, {}};
}

bool Solver::confirms(const Evidence& evidence, const Condition& claim) {
  check_deadline();
  Encoder encode(engine(), Encoder::Products::as_variables);
  const z3::expr reasons = conjunction(encode, encode(!claim), evidence.facts);
  return check_linear(*this, conjunction(encode, reasons, evidence.lemmas), nullptr) == z3::unsat;
}

Solver::Answer Solver::smallest(const Condition& formula) {
  Size magnitude;
  for (const std::string& name : symbols_of(formula)) magnitude += max(Size::symbol(name), -Size::symbol(name));
  Answer best = check(formula);
  try {
    for (Int low = 0; best.verdict == Satisfiable::yes && low < evaluate(magnitude, best.model);) {
      const Int limit = low + std::min(low + 8, (evaluate(magnitude, best.model) - low) / 2);
      Answer within = check(formula && le(magnitude, limit));
      if (within.verdict == Satisfiable::yes) {
        best = std::move(within);
      } else {
        low = limit + 1;
      }
    }
  } catch (const Overflow&) {
    return best;
  }
  return best;
}

Solver& thread_solver() {
  thread_local Solver solver;
  return solver;
}

}  // namespace stridewise
