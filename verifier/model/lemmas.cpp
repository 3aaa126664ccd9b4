#include <algorithm>

#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/domain.hpp>
#include <stridewise/verifier/model/lemmas.hpp>
#include <stridewise/verifier/smt/limits.hpp>
#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/correspondence.hpp>
#include <stridewise/verifier/sums/signs.hpp>

namespace stridewise::model {
namespace {

using namespace std::chrono_literals;

constexpr auto quick_attempt = 400ms;
constexpr auto quick_patience = 50ms;
/// After so long in attempts that failed, a search for a counterexample is the better use of time.
constexpr auto quick_failures = 400ms;
/// Such a constant stays a number in a fold, since an exponent must.
constexpr Int max_plain_constant = 16;
/// Below this no cast makes an infinity, so all such magnitudes count as one.
constexpr double harmless_magnitude = 128;

std::vector<Loop> loops_of(const Sizes& index, const Sizes& shape) {
  std::vector<Loop> loops;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!index[axis].constant()) loops.push_back({index[axis], shape[axis]});
  }
  return loops;
}

/// Whether one shape only splits axes of the other.
bool is_regrouping(const Sizes& a, const Sizes& b) {
  const auto boundaries = [](const Sizes& shape) {
    std::set<Size> found{1};
    for (Size count = 1; const Size& extent : shape) found.insert(count *= extent);
    return found;
  };
  return std::ranges::includes(boundaries(a), boundaries(b)) || std::ranges::includes(boundaries(b), boundaries(a));
}

bool is_signed_weight(const Valuation& values, Ref ref) {
  return values.joint[ref].stored() != nullptr && values.summary(ref).sign != Sign::any;
}

bool is_plain_number(const Node& node) {
  if (!node.is("constant")) return false;
  const auto* size = node.arguments[0].as<Size>();
  const auto* number = node.arguments[0].as<Rational>();
  if (size == nullptr && number == nullptr) return true;
  const Rational value = number != nullptr ? *number : Rational(size->constant_term());
  return value.get_den() <= 2 && abs(value) <= max_plain_constant;
}

}  // namespace

Scope scope_of(Solver& solver, const Problem& problem, const Case& given) {
  return {
      solver, given.facts,
      std::max({static_cast<int>(max_tensor_rank), problem.before.variable_count(), problem.after.variable_count()}),
      given.definitions};
}

Summary Lemmas::summary_of(Ref ref) {
  const Node& node = values_.joint[ref];
  if (node.op == nullptr) return {};
  if (node.stored() != nullptr) {
    const Scalar read = read_of(*node.stored(), {}, {});
    return {read->extreme, false, read->sign, read->greatest_constant};
  }
  // Law softmax-finite, whose premise is assumed of BEFORE alone.
  const bool finite = node.is("softmax") && values_.joint.in_before(ref);
  const Cone cone = Cone::under(values_, ref);
  const auto [entry, is_new] =
      summaries_.try_emplace(cone.key(values_) + id_of(finite ? 1 : 0), Summary{true, true, Sign::any, 0, true});
  Summary& summary = entry->second;
  if (!is_new) return summary;
  Scope scope = scope_of(solver_, values_.joint.problem, given_);
  scope.effort = Effort::quick;
  const Sizes& shape = values_.shape({ref});
  const Condition ranges = in_range(plain_index(shape), shape);
  if (is_empty(shape)) return summary = {};
  try {
    scope.assuming(ranges, [&] {
      CutExpansion expansion(values_, scope, leaves_of(cone));
      expansion.for_flags = true;
      const Scalar term = expansion.at({ref}, plain_index(shape));
      Summary found{.extreme = term->extreme && is_float(node.type) && !finite};
      if (is_float(node.type) && !finite)
        found.greatest_constant = std::max(term->greatest_constant, harmless_magnitude);
      Prover prover(scope, Exactness::reals);
      found.restricted =
          !node.is("softmax") && term->partial && !domain_includes(prover, scope, term, make_constant(node.type, 0));
      found.partial = found.restricted || (term->extreme && !is_float(node.type)) ||
                      std::ranges::any_of(cone.members, [&](const Cone::Member& member) {
                        return member.is_leaf && values_.summary(member.ref).partial;
                      });
      found.sign = is_positive(scope, term, false)  ? Sign::positive
                   : is_positive(scope, term, true) ? Sign::nonnegative
                                                    : Sign::any;
      found.uses_weights = std::ranges::any_of(cone.members, [&](const Cone::Member& member) {
        const bool uses_sign = term->partial || found.sign != Sign::any;
        return member.ref != ref &&
               (values_.summary(member.ref).uses_weights || (uses_sign && is_signed_weight(values_, member.ref)));
      });
      summary = found;
    });
  } catch (const Undecided&) {
    solver_.check_deadline();
  }
  return summary;
}

std::optional<Sizes> Lemmas::guess(Scope& scope, const Cone& cone, Layout layout, std::span<const Loop> free) const {
  const Sizes& old_shape = values_.shape(cone.roots[0]);
  const Sizes& new_shape = values_.shape(cone.roots[1]);
  Sizes index = plain_index(new_shape);
  if (layout == Layout::same || (layout == Layout::flat && old_shape == new_shape)) return index;
  if (layout == Layout::flat) {
    index = index_at(flat_position(index, new_shape), old_shape);
  } else {
    const Scalar wanted = CutExpansion(values_, scope, leaves_of(cone)).at(cone.roots[1], index);
    index.clear();
    for (const Size& extent : old_shape) index.push_back(extent == 1 ? 0 : scope.new_variable());
    const std::vector<Loop> unknowns = loops_of(index, old_shape);
    const Scalar offered = scope.assuming(
        ranges_of(unknowns), [&] { return CutExpansion(values_, scope, leaves_of(cone)).at(cone.roots[0], index); });
    Sizes equations;
    add_equations(anchors_of(wanted), anchors_of(offered), equations);
    const Substitution solution = solve(scope, std::move(equations), unknowns, free);
    for (Size& position : index) position = substitute(position, solution);
  }
  for (Size& position : index) position = scope.simplify(position);
  return scope.simplify(in_range(index, old_shape)).is_true() ? std::optional(index) : std::nullopt;
}

void Lemmas::compare(Scope& scope, const Cone& cone, std::span<const Loop> free, Lemma& lemma) {
  const Joint& joint = values_.joint;
  const auto terms = [&](const CutExpansion::Cut& cut) {
    CutExpansion expansion(values_, scope, cut);
    Scalar before = expansion.at(cone.roots[0], *lemma.index);
    return std::pair(std::move(before), expansion.at(cone.roots[1], plain_index(values_.shape(cone.roots[1]))));
  };
  const auto has = [&](const auto& property) { return std::ranges::any_of(cone.members, property); };
  const auto is_constant = [&](Ref ref) { return joint.traits(ref).is_static && is_float(joint[ref].type); };
  if (!cone.has_own_weight(values_, Cone::after)) {
    const auto [before, after] = terms(leaves_of(cone));
    lemma.needs_weights = has([&, partial = after->partial](const Cone::Member& member) {
      return values_.summary(member.ref).uses_weights || (partial && is_signed_weight(values_, member.ref)) ||
             (!member.is_leaf && joint[member.ref].stored() != nullptr && joint.traits(member.ref).from_weights);
    });
    const bool apart = !alike(before, after) && probe_.tells_apart(before, after, free);
    if (apart && !cone.has_own_weight(values_, Cone::before)) return;
    for (const Exactness exactness : {Exactness::bits, Exactness::reals}) {
      if (apart || !Prover(scope, exactness).refines(before, after)) continue;
      lemma.exactness = exactness;
      return;
    }
  }
  if (!has([&](const Cone::Member& member) { return member.sides != Cone::both && is_constant(member.ref); })) return;
  const auto [before, after] = terms([&](Ref ref) {
    const bool cut = cone.members.at(cone.number_of(ref)).is_leaf || (is_constant(ref) && !is_plain_number(joint[ref]));
    return cut ? std::optional(cone.number_of(ref)) : std::nullopt;
  });
  lemma.folds = folds_between(scope, before, after, free, [&](const std::string& name) {
    const std::optional<std::size_t> number = CutExpansion::number_in(name);
    return number && joint.traits(cone.members[*number].ref).is_static;
  });
}

Lemmas::Lemma Lemmas::attempt(const Cone& cone, Layout layout, const Lemma* failed) {
  Lemma lemma;
  if (effort_ == Effort::quick && wasted_ > quick_failures) return lemma;
  const Solver::Clock::time_point start = Solver::Clock::now();
  Scope scope = scope_of(solver_, values_.joint.problem, given_);
  scope.effort = effort_;
  const Sizes& shape = values_.shape(cone.roots[1]);
  const std::vector<Loop> free = loops_of(plain_index(shape), shape);
  try {
    const bool quick = effort_ == Effort::quick;
    const Limits limits(solver_, quick ? quick_attempt : time_left(solver_) / 4,
                        quick ? quick_patience : solver_.patience);
    scope.assuming(ranges_of(free), [&] {
      lemma.index = guess(scope, cone, layout, free);
      if (lemma.index && (failed == nullptr || failed->index != lemma.index)) compare(scope, cone, free, lemma);
    });
  } catch (const Undecided&) {
    solver_.check_deadline();
  } catch (const Overflow&) {
    return {};
  }
  if (!lemma.exactness && !lemma.folds) wasted_ += Solver::Clock::now() - start;
  if (!lemma.exactness) doubts.insert(doubts.end(), scope.doubts.begin(), scope.doubts.end());
  return lemma;
}

bool Lemmas::numbers_agree(const Cone& cone, std::span<const Fold> folds, Match& match) {
  const Tables::Names names = [&](const std::string& name) { return cone.members[*CutExpansion::number_in(name)].ref; };
  try {
    for (const Fold& fold : folds) {
      for (const Scalar& constant : {fold.before, fold.after}) {
        for (const Anchor& read : anchors_of(constant))
          match.needs_weights |= values_.joint.traits(names(read.tensor)).from_weights;
      }
      const std::optional<Agreement> agreement = agreement_of(
          tables_.of(fold.before, fold.extents, names), tables_.of(fold.after, fold.extents, names), fold.extents);
      if (!agreement) return false;
      if (agreement->exactness != Exactness::rounded_constants) continue;
      if (fold.must_be_exact) return false;
      match.exactness = Exactness::rounded_constants;
      match.roundings.push_back(*agreement);
    }
  } catch (const Undecided&) {
    solver_.check_deadline();
    return false;
  }
  return true;
}

std::optional<Match> Lemmas::prove(const Cone& cone, Terms terms) {
  const Sizes shape = values_.shape(cone.roots[1]);
  std::vector layouts{Layout::by_reads, Layout::flat};
  if (is_regrouping(values_.shape(cone.roots[0]), shape)) std::ranges::reverse(layouts);
  if (terms.same_layout) layouts = {Layout::same};
  const Key key = cone.key(values_);
  const Lemma* failed = nullptr;
  for (const Layout layout : layouts) {
    const auto [entry, is_new] = lemmas_.try_emplace(key + static_cast<Id>(layout));
    Lemma& lemma = entry->second;
    if (is_new) lemma = attempt(cone, layout, failed);
    failed = &lemma;
    Match match{cone.roots[0], lemma.exactness.value_or(Exactness::reals), {}, lemma.needs_weights};
    if (!lemma.exactness && !(lemma.folds && numbers_agree(cone, *lemma.folds, match))) continue;
    if (!match.roundings.empty() && !terms.may_round) continue;
    if (!lemma.view) lemma.view = values_.viewed(cone.roots[0], shape, *lemma.index).view;
    match.value.view = *lemma.view;
    return match;
  }
  return std::nullopt;
}

}  // namespace stridewise::model
