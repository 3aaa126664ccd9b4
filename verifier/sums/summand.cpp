#include <algorithm>

#include <stridewise/verifier/sums/summand.hpp>

namespace stridewise {
namespace {

bool alike_under(const Scalar& a, const Scalar& b, Substitution& renaming, int& steps) {
  if (a == b && renaming.empty()) return true;
  if (--steps < 0 || a->kind != b->kind || a->type != b->type || a->function != b->function || a->name != b->name ||
      a->number != b->number || a->loops.size() != b->loops.size() || a->operands.size() != b->operands.size()) {
    return false;
  }
  const Substitution outer = a->loops.empty() ? Substitution() : renaming;
  // Both sides get a name that neither can hold free.
  for (std::size_t position = 0; position < a->loops.size(); ++position) {
    const Size common = Size::symbol("#" + std::to_string(steps) + "." + std::to_string(position));
    renaming["a" + a->loops[position].name()] = common;
    renaming["b" + b->loops[position].name()] = common;
  }
  std::array<Substitution, 2> sides;
  for (const auto& [name, common] : renaming) sides.at(name[0] == 'a' ? 0 : 1).emplace(name.substr(1), common);
  const auto same = [&](const auto& x, const auto& y) { return substitute(x, sides[0]) == substitute(y, sides[1]); };
  const bool result = same(a->condition, b->condition) && std::ranges::equal(a->index, b->index, same) &&
                      std::ranges::equal(a->extents, b->extents, same) &&
                      std::ranges::equal(a->loops, b->loops, same, &Loop::extent, &Loop::extent) &&
                      std::ranges::equal(a->operands, b->operands, [&](const Scalar& x, const Scalar& y) {
                        return alike_under(x, y, renaming, steps);
                      });
  if (!a->loops.empty()) renaming = outer;
  return result;
}

}  // namespace

Summand substitute(Summand summand, const Substitution& substitution) {
  summand.numerator = substitute(summand.numerator, substitution);
  summand.denominator = substitute(summand.denominator, substitution);
  summand.guard = substitute(summand.guard, substitution);
  for (Loop& loop : summand.loops) loop.extent = substitute(loop.extent, substitution);
  for (Factor& factor : summand.factors) factor.atom = substitute(factor.atom, substitution);
  return summand;
}

Summand renamed(Scope& scope, const Summand& summand) {
  Substitution renaming;
  std::vector<Loop> loops = scope.renamed(summand.loops, renaming);
  Summand result = substitute(summand, renaming);
  result.loops = std::move(loops);
  return result;
}

bool alike(const Scalar& a, const Scalar& b) {
  Substitution renaming;
  int steps = 1 << 14;
  return alike_under(a, b, renaming, steps);
}

void multiply(std::vector<Factor>& factors, const Factor& factor) {
  const auto twin = std::ranges::find_if(factors, [&](const Factor& other) { return alike(other.atom, factor.atom); });
  if (twin == factors.end()) {
    factors.push_back(factor);
  } else if (twin->power += factor.power; twin->power == 0) {
    factors.erase(twin);
  }
}

std::optional<Summand> add_weight(Summand into, const Summand& other) {
  if (into.numerator == other.numerator && into.denominator == other.denominator) {
    into.coefficient += other.coefficient;
    return into;
  }
  if (other.coefficient == 0) return into;
  const Rational ratio = into.coefficient / other.coefficient;
  const std::optional<Int> mine = to_integer(ratio.get_num());
  const std::optional<Int> theirs = to_integer(ratio.get_den());
  if (!mine || !theirs) return std::nullopt;
  into.coefficient = other.coefficient / *theirs;
  if (into.denominator == other.denominator) {
    into.numerator = into.numerator * *mine + other.numerator * *theirs;
  } else {
    into.numerator = into.numerator * other.denominator * *mine + other.numerator * into.denominator * *theirs;
    into.denominator *= other.denominator;
  }
  return into;
}

bool uses_loops(const Scalar& term, std::span<const Loop> loops) {
  if (loops.empty()) return false;
  const Symbols symbols = free_symbols(term);
  return std::ranges::any_of(loops, [&](const Loop& loop) { return symbols.contains(loop.name()); });
}

}  // namespace stridewise
