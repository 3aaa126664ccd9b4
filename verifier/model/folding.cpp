#include <algorithm>

#include <stridewise/verifier/domain.hpp>
#include <stridewise/verifier/model/folding.hpp>
#include <stridewise/verifier/sums/arithmetic.hpp>
#include <stridewise/verifier/sums/correspondence.hpp>
#include <stridewise/verifier/sums/normal_form.hpp>

namespace stridewise::model {
namespace {

constexpr std::size_t max_products = 64;

bool looks_up_only(const auto& expression, const std::function<bool(const std::string&)>& is_static) {
  bool known = true;
  for_each_atom(expression,
                [&](const Atom& atom) { known &= atom.kind() != Atom::Kind::lookup || is_static(atom.name()); });
  return known;
}

bool reads_only(const Term& term, const std::function<bool(const std::string&)>& is_static) {
  return term.kind != Term::Kind::opaque && (term.kind != Term::Kind::read || is_static(term.name)) &&
         looks_up_only(term.condition, is_static) &&
         std::ranges::all_of(term.index, [&](const Size& position) { return looks_up_only(position, is_static); }) &&
         std::ranges::all_of(term.operands, [&](const Scalar& operand) { return reads_only(*operand, is_static); });
}

void add_constant_extents(std::span<const Loop> loops, Extents& extents) {
  for (const Loop& loop : loops) {
    if (loop.extent.constant()) extents[loop.name()] = loop.extent.constant_term();
  }
}

class Folder {
 public:
  Folder(Scope& scope, DType type, std::span<const Loop> free, const std::function<bool(const std::string&)>& is_static)
      : scope_(scope), type_(type), is_static_(is_static) {
    add_constant_extents(free, free_);
  }

  bool add(const Scalar& term, std::size_t side) {
    const Sum sum = normal_form(scope_, term);
    if (sum.size() > max_products) return false;
    for (const Summand& summand : sum) {
      const auto [varying, constant] = split(renamed(scope_, summand));
      std::optional<Substitution> point;
      auto group = groups_.begin();
      while (group != groups_.end() && !(point = point_in(varying, group->varying))) ++group;
      if (!point) group = groups_.insert(group, {varying, {}});
      Scalar& total = group->constants.at(side);
      const Scalar value = point ? substitute(constant, *point) : constant;
      total = total ? make_apply(type_, Function::add, {total, value}) : value;
    }
    return true;
  }

  [[nodiscard]] std::vector<Fold> folds() const {
    std::vector<Fold> result;
    for (const auto& [varying, constants] : groups_) {
      const auto& [before, after] = constants;
      if (before && after && alike(before, after)) continue;
      const Scalar zero = make_constant(type_, 0);
      Fold& fold = result.emplace_back(Fold{before ? before : zero, after ? after : zero, free_, !before || !after});
      add_constant_extents(varying.loops, fold.extents);
    }
    return result;
  }

 private:
  struct Group {
    Summand varying;
    /// In the variables of `varying`. Null where a side has no such product.
    std::array<Scalar, 2> constants;
  };

  /// The summand is the sum, over the loops of the first, of its product times the second.
  [[nodiscard]] std::pair<Summand, Scalar> split(const Summand& summand) const {
    Extents countable = free_;
    add_constant_extents(summand.loops, countable);
    const auto counts = [&](const Symbols& symbols) {
      return std::ranges::all_of(symbols, [&](const std::string& name) { return countable.contains(name); });
    };
    Summand varying{.numerator = summand.numerator, .denominator = summand.denominator};
    Summand constant{.coefficient = summand.coefficient};
    for (const Factor& factor : summand.factors)
      (reads_only(*factor.atom, is_static_) && counts(free_symbols(factor.atom)) ? constant : varying)
          .factors.push_back(factor);
    for (const Condition& part : conjuncts(summand.guard)) {
      // A guard on a loop stays, since it tells which points of two sums go together.
      const bool on_free =
          std::ranges::all_of(symbols_of(part), [&](const std::string& name) { return free_.contains(name); });
      Condition& guard = (on_free && looks_up_only(part, is_static_) ? constant : varying).guard;
      guard = guard && part;
    }
    Symbols used = free_symbols(sums::as_term(varying, type_));
    for (const Loop& loop : summand.loops) collect_symbols(loop.extent, used);
    for (const Loop& loop : summand.loops)
      (used.contains(loop.name()) || !loop.extent.constant() ? varying : constant).loops.push_back(loop);
    // The weight comes last, so that the small factors are multiplied out first.
    std::ranges::stable_sort(constant.factors, {},
                             [](const Factor& factor) { return free_symbols(factor.atom).size(); });
    return {varying, sums::as_term(constant, type_)};
  }

  /// For each point of `other`, the point of `own` with the same product, such that the two sums are equal whatever
  /// each point is weighted by.
  std::optional<Substitution> point_in(const Summand& own, const Summand& other) {
    if (own.factors.size() != other.factors.size()) return std::nullopt;
    if (own.loops.size() == other.loops.size()) {
      Substitution in_order;
      for (std::size_t loop = 0; loop < own.loops.size(); ++loop)
        in_order[own.loops[loop].name()] = other.loops[loop].variable;
      if (alike(sums::as_term(own, type_), sums::as_term(other, type_))) return in_order;
    }
    for (const std::vector<std::size_t>& pairing : pairings(own.factors, other.factors)) {
      Sizes equations;
      for (std::size_t position = 0; position < pairing.size(); ++position)
        add_equations(anchors_of(own.factors[position].atom), anchors_of(other.factors[pairing[position]].atom),
                      equations);
      Substitution guess =
          scope_.assuming(other.domain(), [&] { return solve(scope_, equations, own.loops, other.loops); });
      const Scalar weight = make_read(type_, "%weight", variables_of(own.loops), {});
      const auto weighted = [&](Summand summand, const Scalar& by) {
        summand.factors.push_back({by});
        return sums::as_term(summand, type_);
      };
      if (guess.size() == own.loops.size() &&
          Prover(scope_, Exactness::reals).equal(weighted(own, weight), weighted(other, substitute(weight, guess))))
        return guess;
    }
    return std::nullopt;
  }

  Scope& scope_;
  DType type_;
  const std::function<bool(const std::string&)>& is_static_;
  Extents free_;
  std::vector<Group> groups_;
};

}  // namespace

std::optional<std::vector<Fold>> folds_between(Scope& scope, const Scalar& before, const Scalar& after,
                                               std::span<const Loop> free,
                                               const std::function<bool(const std::string&)>& is_static) {
  if (before->extreme || after->extreme || !is_float(before->type)) return std::nullopt;
  Folder folder(scope, before->type, free, is_static);
  Prover prover(scope, Exactness::reals);
  if (!folder.add(before, 0) || !folder.add(after, 1) || !domain_includes(prover, scope, after, before))
    return std::nullopt;
  return folder.folds();
}

}  // namespace stridewise::model
