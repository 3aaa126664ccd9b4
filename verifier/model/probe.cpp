#include <algorithm>
#include <cmath>
#include <unordered_set>

#include <stridewise/graph/run/evaluator.hpp>
#include <stridewise/verifier/model/probe.hpp>

namespace stridewise::model {
namespace {

constexpr Int steps = 1 << 17;
constexpr std::size_t points = 4;
/// A cancellation can make one gap of a rounding.
constexpr int telling_gaps = 2;
constexpr Int plain_size = 3;

void add_arrays(const Term& term, Arrays& arrays, std::unordered_set<const Term*>& seen) {
  if (!seen.insert(&term).second) return;
  for (const Scalar& operand : term.operands) add_arrays(*operand, arrays, seen);
  if (term.kind != Term::Kind::read || arrays.contains(term.name)) return;
  Array& array = arrays[term.name] = {
      term.type, {}, {}, [&term, seed = std::hash<std::string>{}(term.name)](Int position) -> Number {
        const std::size_t bits = hash_combine(hash_combine(seed, position), 1) >> 8U;
        if (!is_float(term.type)) return static_cast<Number>(bits % 2);
        return static_cast<Number>(16 + bits / 2 % 64) / (term.sign == Sign::any && bits % 2 == 0 ? -64 : 64);
      }};
  for (const Size& extent : term.extents) array.shape.push_back(evaluate(extent, {}));
}

bool is_gap(const Scalar& a, const Scalar& b) {
  Arrays arrays;
  std::unordered_set<const Term*> seen;
  add_arrays(*a, arrays, seen);
  add_arrays(*b, arrays, seen);
  std::map<std::string, Values> views;
  const auto find = [&](const std::string& name) -> const Values& {
    if (!arrays.contains(name)) throw Undecided("an index is read from a tensor");
    return views.try_emplace(name, view_of(arrays[name])).first->second;
  };
  Budget budget({.budget = steps});
  Evaluator evaluator(find, Precision::f64, budget);
  const Number x = evaluator.tabulate(a, {})[0];
  const Number y = evaluator.tabulate(b, {})[0];
  const Number tolerance = !is_float(a->type) ? 0 : std::max(0x1p-10L, std::ldexp(1.0L, 5 - info(a->type).digits));
  return std::fabs(x - y) > tolerance * std::max(std::fabs(x), std::fabs(y));
}

}  // namespace

const std::optional<Bindings>& Probe::sizes() {
  if (std::exchange(sought_, true)) return sizes_;
  Bindings plain;
  Condition roomy;
  for (const std::string& name : symbols_of(facts_)) {
    plain.emplace(name, plain_size + std::ssize(plain));
    roomy = roomy && ge(Size::symbol(name), 2);
  }
  if (evaluate(facts_, plain)) return sizes_ = plain;
  for (const Condition& wish : {roomy, Condition()}) {
    const Solver::Answer answer = solver_.check(facts_ && wish, Effort::quick);
    if (answer.verdict == Satisfiable::yes) return sizes_ = answer.model;
  }
  return sizes_;
}

bool Probe::tells_apart(const Scalar& a, const Scalar& b, std::span<const Loop> free) {
  try {
    if (!sizes()) return false;
    int gaps = 0;
    for (std::size_t point = 0; point < points && gaps < telling_gaps; ++point) {
      Substitution at(sizes_->begin(), sizes_->end());
      for (std::size_t bits = point; const Loop& loop : free) {
        const Int extent = evaluate(loop.extent, *sizes_);
        if (extent < 1) return false;
        bits = hash_combine(bits, 1);
        at[loop.name()] = static_cast<Int>((bits >> 8U) % static_cast<std::size_t>(extent));
      }
      const Scalar left = substitute(a, at);
      const Scalar right = substitute(b, at);
      if (!free_symbols(left).empty() || !free_symbols(right).empty()) return false;
      gaps += is_gap(left, right) ? 1 : 0;
    }
    return gaps == telling_gaps;
  } catch (const std::runtime_error&) {
    return false;  // Too large, or it cannot be run
  }
}

}  // namespace stridewise::model
