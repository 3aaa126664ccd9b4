// Conditions as Z3 terms. Only this folder may include this file.
#pragma once

#include <map>
#include <unordered_map>

#include <stridewise/verifier/smt/solver.hpp>
#include <z3++.h>

namespace stridewise {

struct Solver::Engine {
  Engine();

  /// Variables are numbered, so that no name of a user reaches SMT-LIB and like questions become the same term.
  z3::expr integer(std::size_t number);

  z3::context context;
  z3::solver linear;
  std::vector<z3::expr> integers;
  /// The unsatisfiable terms, by id. Holding a term keeps its id from being reused.
  std::unordered_map<unsigned, z3::expr> contradictions;
};

/// Every atom becomes a variable, whose meaning is among the `definitions`.
class Encoder {
 public:
  enum class Products { as_variables, multiplied };

  Encoder(Solver::Engine& engine, Products products) : engine_(engine), products_(products) {}

  z3::expr operator()(const Size& size);
  z3::expr operator()(const Condition& condition);

  /// What the atoms seen so far mean, and the atoms within those. It is encoded as a side effect.
  std::vector<Condition> definitions();
  /// That equal indices look up equal elements.
  z3::expr lookups();

  [[nodiscard]] bool saw_product() const { return saw_product_; }
  [[nodiscard]] bool saw_lookup() const;
  /// Nothing if a value does not fit 64 bits.
  [[nodiscard]] std::optional<Bindings> symbols_in(const z3::model& model) const;

 private:
  z3::expr variable(const Atom& atom);
  z3::expr product(const std::vector<Atom>& factors);

  Solver::Engine& engine_;
  Products products_;
  std::vector<Atom> atoms_;
  std::unordered_map<Atom, z3::expr, ByHash> variables_;
  std::map<std::vector<Atom>, z3::expr> monomials_;
  std::unordered_map<Condition, z3::expr, ByHash> conditions_;
  bool saw_product_ = false;
};

/// Decides `formula` on a solver of its own, within the time that `solver` allows. Records it if it is unsatisfiable.
z3::check_result check_alone(Solver& solver, const z3::expr& formula, std::optional<z3::model>& model,
                             Effort effort = Effort::thorough);

}  // namespace stridewise
