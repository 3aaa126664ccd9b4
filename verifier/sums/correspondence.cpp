#include <algorithm>
#include <unordered_set>

#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/sums/correspondence.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_pairings = 24;

class AnchorList {
 public:
  void add(const Term& term) {
    if (!seen_.insert(&term).second) return;
    for (const Loop& loop : term.loops) bound_[loop.name()] = 0;
    if (term.kind == Term::Kind::read || (term.kind == Term::Kind::opaque && !term.index.empty())) {
      add({term.name, term.index, term.extents});
    }
    for (const Size& position : term.index) add_lookups(position);
    for (const Scalar& operand : term.operands) add(*operand);
  }

  void add_lookups(const auto& expression) {
    for_each_atom(expression, [&](const Atom& atom) {
      if (atom.kind() == Atom::Kind::lookup) add({atom.name(), {atom.operands().begin(), atom.operands().end()}, {}});
    });
  }

  std::vector<Anchor> anchors;

 private:
  void add(Anchor anchor) {
    for (Size& position : anchor.index) position = substitute(position, bound_);
    const auto same = [&](const Anchor& other) { return other.tensor == anchor.tensor && other.index == anchor.index; };
    if (std::ranges::none_of(anchors, same)) anchors.push_back(std::move(anchor));
  }

  std::unordered_set<const Term*> seen_;
  Substitution bound_;
};

bool is_negative(const Size& size) {
  return (size.constant() ? size.constant_term() : size.monomials().front().coefficient) < 0;
}

/// Orders place values: by degree, then by the size of the coefficient.
std::pair<std::size_t, Int> weight_of(const Size& place) {
  if (place.constant()) return {0, place.constant_term()};
  return {place.monomials().front().factors.size(), place.monomials().front().coefficient};
}

/// The inverse of `slope` modulo `period`, or 0.
Size inverse_of(const Size& slope, const Size& period) {
  if (slope == 1 || slope == -1) return slope;
  if (!slope.constant() || !period.constant()) return 0;
  mpz_class inverse;
  const bool exists = mpz_invert(inverse.get_mpz_t(), mpz_class(slope.constant_term()).get_mpz_t(),
                                 mpz_class(period.constant_term()).get_mpz_t()) != 0;
  return exists ? inverse.get_si() : 0;
}

class Unknowns {
 public:
  Unknowns(Scope& scope, std::span<const Loop> unknowns) : scope_(scope), open_(unknowns.begin(), unknowns.end()) {}

  /// Solves the equation with the fewest unknowns among those that digits can solve.
  bool step(Sizes& equations, bool guessing) {
    std::vector<std::pair<std::size_t, Size>> ranked;
    for (Size& equation : equations) {
      equation = substitute(equation, values);
      if (const std::size_t count = open_in(equation).size(); count > 0) ranked.emplace_back(count, equation);
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<std::size_t, Size>::first);
    return std::ranges::any_of(ranked, [&](const auto& entry) { return by_digits(entry.second, guessing); }) ||
           (guessing && std::ranges::any_of(ranked, [&](const auto& entry) { return by_undoing(entry.second); }));
  }

  void default_to(std::span<const Loop> known) {
    std::vector<Loop> unused(known.begin(), known.end());
    std::erase_if(unused, [&](const Loop& loop) {
      return std::ranges::any_of(values, [&](const auto& entry) { return entry.second == loop.variable; });
    });
    for (const Loop& loop : std::vector(open_)) {
      auto twin = std::ranges::find(unused, substitute(loop.extent, values), &Loop::extent);
      if (twin == unused.end()) twin = unused.begin();
      assign(loop, twin == unused.end() ? 0 : twin->variable);
      if (twin != unused.end()) unused.erase(twin);
    }
  }

  Substitution values;

 private:
  [[nodiscard]] std::vector<Loop> open_in(const Size& size) const {
    const Symbols symbols = symbols_of(size);
    std::vector<Loop> found;
    std::ranges::copy_if(open_, std::back_inserter(found),
                         [&](const Loop& loop) { return symbols.contains(loop.name()); });
    return found;
  }

  void assign(const Loop& loop, const Size& value) {
    values[loop.name()] = scope_.simplify(value);
    std::erase_if(open_, [&](const Loop& other) { return other.variable == loop.variable; });
  }

  /// Reads `sum(place*unknown) == target` as a number in mixed radix.
  bool by_digits(const Size& equation, bool guessing) {
    struct Digit {
      Loop loop;
      Size place;
      bool flipped;
    };
    std::vector<Digit> digits;
    Size target = -equation;
    for (const Loop& loop : open_in(equation)) {
      const Size place = coefficient_of(equation, *loop.variable.atom());
      if (place == 0 || !open_in(place).empty()) return false;
      target += place * loop.variable;
      digits.push_back({{loop.variable, substitute(loop.extent, values)}, place, false});
    }
    if (!open_in(target).empty()) return false;
    const auto greater = [](const Digit& a, const Digit& b) {
      return weight_of(is_negative(a.place) ? -a.place : a.place) >
             weight_of(is_negative(b.place) ? -b.place : b.place);
    };
    std::ranges::stable_sort(digits, greater);
    const Int sign = is_negative(digits.front().place) ? -1 : 1;
    target *= sign;
    for (Digit& digit : digits) {
      digit.place *= sign;
      digit.flipped = is_negative(digit.place);
      if (!digit.flipped) continue;
      if (!open_in(digit.loop.extent).empty()) return false;
      target -= digit.place * (digit.loop.extent - 1);
      digit.place = -digit.place;
    }
    for (std::size_t position = 1; position < digits.size(); ++position) {
      const Digit& low = digits[position];
      if (low.place == digits[position - 1].place) return false;
      if (!guessing && !scope_.evident(le(low.place * low.loop.extent, digits[position - 1].place))) return false;
    }
    for (const Digit& digit : digits) {
      const Size value = floor_div(target, digit.place);
      assign(digit.loop, digit.flipped ? digit.loop.extent - 1 - value : value);
      target = scope_.simplify(floor_mod(target, digit.place));
    }
    return true;
  }

  /// Solves `(slope*unknown + shift) % period == target`, as a roll or a swizzle gives it.
  bool by_undoing(const Size& equation) {
    const std::vector<Loop> loops = open_in(equation);
    for (const Monomial& monomial : equation.monomials()) {
      const Atom& atom = monomial.factors.front();
      if (loops.size() != 1 || monomial.factors.size() != 1 || atom.kind() != Atom::Kind::remainder) continue;
      const Size target = floor_div(Size(monomial) - equation, monomial.coefficient);
      const Size slope = coefficient_of(atom.operands()[0], *loops[0].variable.atom());
      const Size value =
          floor_mod((target - atom.operands()[0] + slope * loops[0].variable) * inverse_of(slope, atom.operands()[1]),
                    atom.operands()[1]);
      if (value == 0 || !open_in(value).empty()) continue;
      assign(loops[0], value);
      return true;
    }
    return false;
  }

  Scope& scope_;
  std::vector<Loop> open_;
};

/// Whether the prover could find two factors equal at all.
bool same_form(const Factor& a, const Factor& b) {
  const Term& x = *a.atom;
  const Term& y = *b.atom;
  if (a.power != b.power) return false;
  if (x.kind == Term::Kind::read || x.kind == Term::Kind::opaque || y.kind == Term::Kind::read ||
      y.kind == Term::Kind::opaque) {
    return x.kind == y.kind && x.name == y.name;
  }
  // The inverse of a sum is a factor, and a sum can be written in many ways.
  const auto opens = [](const Term& term) {
    return term.kind == Term::Kind::choice || term.function <= Function::divide;
  };
  return x.function == y.function || (opens(x) && opens(y));
}

Symbols tensors_of(const Scalar& term) {
  Symbols names;
  for (const Anchor& anchor : anchors_of(term)) names.insert(anchor.tensor);
  return names;
}

}  // namespace

std::vector<Anchor> anchors_of(const Scalar& term) {
  AnchorList list;
  list.add(*term);
  return std::move(list.anchors);
}

std::vector<Anchor> anchors_of(const Condition& condition) {
  AnchorList list;
  list.add_lookups(condition);
  return std::move(list.anchors);
}

void add_equations(std::span<const Anchor> a, std::span<const Anchor> b, Sizes& equations) {
  std::vector<bool> taken(b.size());
  for (const Anchor& left : a) {
    for (std::size_t position = 0; position < b.size(); ++position) {
      const Anchor& right = b[position];
      if (taken[position] || left.tensor != right.tensor || left.index.size() != right.index.size()) continue;
      taken[position] = true;
      for (std::size_t axis = 0; axis < left.index.size(); ++axis)
        equations.push_back(left.index[axis] - right.index[axis]);
      // Reshapes that share no digits still agree on the flat position.
      if (left.index.size() > 1 && left.extents.size() == left.index.size()) {
        equations.push_back(flat_position(left.index, left.extents) - flat_position(right.index, left.extents));
      }
      break;
    }
  }
}

Substitution solve(Scope& scope, Sizes equations, std::span<const Loop> unknowns, std::span<const Loop> known) {
  if (unknowns.empty()) return {};
  scope.assuming(ranges_of(unknowns), [&] {
    Digits joiner([&](const Condition& premise) { return scope.evident(premise); });
    for (Size& equation : equations) equation = joiner.recombine(equation);
  });
  Unknowns open(scope, unknowns);
  while (open.step(equations, false) || open.step(equations, true)) {
  }
  open.default_to(known);
  return std::move(open.values);
}

std::vector<std::vector<std::size_t>> pairings(std::span<const Factor> a, std::span<const Factor> b) {
  if (a.size() != b.size()) return {};
  std::vector<std::vector<std::size_t>> options(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (same_form(a[i], b[j])) options[i].push_back(j);
    }
    if (options[i].empty()) return {};
    if (options[i].size() == 1 || a[i].atom->kind == Term::Kind::read) continue;
    const Symbols tensors = tensors_of(a[i].atom);
    const auto reads_others = [&](std::size_t j) { return tensors_of(b[j].atom) != tensors; };
    if (!std::ranges::all_of(options[i], reads_others)) std::erase_if(options[i], reads_others);
  }
  std::vector<std::vector<std::size_t>> found;
  std::vector<std::size_t> chosen;
  int steps = 4096;
  const std::function<void()> extend = [&] {
    if (chosen.size() == a.size()) return found.push_back(chosen);
    for (const std::size_t option : options[chosen.size()]) {
      if (found.size() == max_pairings || --steps < 0) return;
      if (std::ranges::count(chosen, option) > 0) continue;
      chosen.push_back(option);
      extend();
      chosen.pop_back();
    }
  };
  extend();
  return found;
}

}  // namespace stridewise
