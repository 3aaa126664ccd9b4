#include <algorithm>

#include <stridewise/verifier/domain.hpp>
#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/signs.hpp>

namespace stridewise {
namespace {

using Kind = Term::Kind;

/// What a term demands of a value. `defined` is for a value whose domain is not opened: a power, an extremum, a cut.
enum class Demand { nonzero, nonnegative, positive, defined };

struct Site {
  Demand demand;
  Summand values;
};

class Sites {
 public:
  /// With `surely`, only the demands that are made whatever the values. Otherwise all that are not plainly met.
  Sites(Scope& scope, bool surely) : scope_(scope), surely_(surely) {}

  void collect(const Scalar& term) {
    if (!term->partial) return;
    scope_.solver().check_deadline();
    const std::vector<Scalar>& operands = term->operands;
    if (term->kind == Kind::choice) return by_cases(*term, [&](const Scalar& branch) { collect(branch); });
    if (term->kind == Kind::read) return add(Demand::defined, term);
    if (term->kind == Kind::reduce || term->kind == Kind::block) {
      const bool extremum = term->function == Function::maximum || term->function == Function::minimum;
      if (extremum && !has_a_point(scope_, *term)) {
        add(Demand::defined,
            make_reduce(Function::maximum, "", term->loops, term->condition, make_constant(DType::f64, 0)));
      }
      Substitution renaming;
      const std::vector<Loop> loops = scope_.renamed(term->loops, renaming);
      return within(loops, substitute(term->condition, renaming), [&] { collect(substitute(operands[0], renaming)); });
    }
    const bool lazy = surely_ && is_function(*term, Function::where);
    for (const Scalar& operand : std::span(operands).first(lazy ? 1 : operands.size())) collect(operand);
    if (term->kind != Kind::apply) return;
    switch (term->function) {
      case Function::divide:
      case Function::floor_divide:
      case Function::remainder: return add_nonzero(operands[1]);
      case Function::sqrt: return add(Demand::nonnegative, operands[0]);
      case Function::log: return add(Demand::positive, operands[0]);
      case Function::power: return add_power(term);
      default: return;
    }
  }

  std::vector<Site> sites;

 private:
  void within(const std::vector<Loop>& loops, const Condition& guard, const std::function<void()>& action) {
    const Summand outer = place_;
    place_.loops.insert(place_.loops.end(), loops.begin(), loops.end());
    place_.guard = place_.guard && guard;
    scope_.assuming(ranges_of(loops) && guard, action);
    place_ = outer;
  }

  void by_cases(const Term& choice, const std::function<void(const Scalar&)>& action) {
    within({}, choice.condition, [&] { action(choice.operands[0]); });
    within({}, !choice.condition, [&] { action(choice.operands[1]); });
  }

  void add(Demand demand, const Scalar& value) {
    if (demand != Demand::defined && is_positive(scope_, value, demand == Demand::nonnegative)) return;
    Summand values = place_;
    values.factors = {{value}};
    sites.push_back({demand, std::move(values)});
  }

  /// Each step is an equivalence, so it serves for what is known and for what is asked.
  void add_nonzero(const Scalar& value) {
    const std::vector<Scalar>& operands = value->operands;
    if (constant_value(value).value_or(0) != 0) return;
    if (value->kind == Kind::choice) return by_cases(*value, [&](const Scalar& branch) { add_nonzero(branch); });
    if (is_float(value->type) && !value->extreme) {
      if (value->kind == Kind::size && scope_.shows(ne(scope_.simplify(value->index[0]), 0))) return;
      if (is_function(*value, Function::sqrt)) return add(Demand::positive, operands[0]);
      if (is_function(*value, Function::multiply)) add_nonzero(operands[1]);
      const bool by_power = is_function(*value, Function::power) && constant_value(operands[1]).value_or(0) != 0;
      if (by_power || is_function(*value, Function::multiply) || is_function(*value, Function::divide) ||
          is_function(*value, Function::negative) || is_function(*value, Function::abs)) {
        return add_nonzero(operands[0]);
      }
    }
    add(Demand::nonzero, value);
  }

  void add_power(const Scalar& power) {
    const Scalar& base = power->operands[0];
    const std::optional<Rational> exponent = constant_value(power->operands[1]);
    if (exponent && exponent->get_den() == 1 && *exponent >= 0) return;
    if (!is_float(power->type) || power->extreme) return add(Demand::defined, power);
    if (!exponent) return is_positive(scope_, base, false) ? void() : add(Demand::defined, power);
    if (exponent->get_den() == 1) return add_nonzero(base);
    add(*exponent > 0 ? Demand::nonnegative : Demand::positive, base);
  }

  Scope& scope_;
  bool surely_;
  Summand place_;
};

}  // namespace

Condition size_domain(Scope& scope, const Scalar& term) {
  Sites known(scope, true);
  known.collect(term);
  Condition facts;
  for (const Site& site : known.sites) {
    const std::optional<Size> divisor = size_in(*site.values.factors[0].atom);
    if (site.demand == Demand::nonzero && divisor && site.values.loops.empty())
      facts = facts && implies(site.values.guard, ne(*divisor, 0));
  }
  return facts;
}

bool domain_includes(Prover& prover, Scope& scope, const Scalar& wider, const Scalar& narrower) {
  Sites asked(scope, false);
  asked.collect(wider);
  if (asked.sites.empty()) return true;
  Sites known(scope, true);
  known.collect(narrower);

  return std::ranges::all_of(asked.sites, [&](const Site& site) {
    const Scalar& value = site.values.factors[0].atom;
    if (site.demand == Demand::defined) {
      // `equal` takes both sides for defined, which is the question here. So only the same computation counts.
      Sum same;
      for (const Site& other : known.sites) {
        if (other.demand == Demand::defined && other.values.factors[0].atom->kind == value->kind)
          same.push_back(other.values);
      }
      return Prover(scope, Exactness::bits).covered(site.values, same);
    }
    Sum enough;
    for (const Site& other : known.sites) {
      if (other.demand != site.demand && other.demand != Demand::positive) continue;
      if (is_float(value->type) ? !is_float(other.values.factors[0].atom->type)
                                : other.values.factors[0].atom->type != value->type)
        continue;
      std::ranges::move(tidy_loops(scope, other.values, false), std::back_inserter(enough));
    }
    return std::ranges::all_of(tidy_loops(scope, site.values, false),
                               [&](const Summand& part) { return prover.covered(part, enough); });
  });
}

}  // namespace stridewise
