#include <algorithm>

#include <fmt/core.h>
#include <stridewise/verifier/model/sweep.hpp>

namespace stridewise::model {
namespace {

constexpr int quick_misses = 5;
constexpr int thorough_misses = 12;
constexpr std::size_t quick_output_members = 96;
constexpr std::size_t max_members = 256;
constexpr int every_level = 1 << 20;

}  // namespace

Statics::Statics(const Problem& problem, Solver& solver)
    : joint(problem), twins(first_twins(joint, [&] { solver.engine(); })), tables(joint, solver) {
  joint.mark_masked([&](Ref ref) { return twins[ref].first; });
}

Sweep::Sweep(Statics& statics, Solver& solver, const Case& given, Effort effort, Grounds& grounds)
    : scope(scope_of(solver, statics.joint.problem, given)),
      values(statics.joint, scope),
      lemmas(values, statics.tables, solver, given, effort),
      statics_(statics),
      joint_(statics.joint),
      solver_(solver),
      effort_(effort),
      grounds_(grounds),
      misses_(joint_.size()) {
  scope.effort = effort;
}

/// Gives the node its value, if it is a view or computes what an earlier node does.
bool Sweep::recognise(Ref ref) {
  const Node& node = joint_[ref];
  values.add(ref);
  if (node.op == nullptr) {
    values.assign(ref, {inputs_.try_emplace(node.name, ref).first->second});
    return !joint_.in_before(ref);
  }
  const auto may_follow = [&](Ref first) { return !joint_.traits(ref).sharp || !rounded_.contains(first); };
  if (const auto [twin, transposed] = statics_.twins[ref]; twin != ref && may_follow(twin)) {
    const Sizes index = transposed ? plain_index(node.shape) : Sizes();
    values.assign(ref, transposed ? values.viewed(values[twin], node.shape, {index[1], index[0]}) : values[twin]);
    grounds_.needs_weights |= joint_.in_before(ref) && is_float(node.type) && node.stored()->count() > 1;
    return true;
  }
  if (joint_.traits(ref).role == Role::view) {
    values.assign(ref, values.through_view(ref));
    return true;
  }
  if (const auto found = known_.find(values.key(ref)); found != known_.end() && may_follow(found->second)) {
    values.assign(ref, values[found->second]);
    return true;
  }
  const auto found = joint_.in_before(ref) ? loosely_known_.end() : loosely_known_.find(values.loose_key(ref));
  if (found == loosely_known_.end() || !may_follow(found->second)) return false;
  accept(ref, {values[found->second], Exactness::reals});
  return true;
}

/// An optimiser drops `ids + 0`, and no cone can show that of an index.
void Sweep::skip_if_idle(Ref ref) {
  const Node& node = joint_[ref];
  if (is_float(node.type) || node.operands.size() != 2 || values.is_open(ref) || is_empty(values.shape({ref}))) return;
  for (const std::size_t side : {0, 1}) {
    const Value operand = values.operand(ref, node.operands[side]);
    if (!values.is_open(values.operand(ref, node.operands[1 - side]).base) ||
        values.outline(joint_.beside(ref, node.operands[side])) != values.outline(ref))
      continue;
    const std::optional<Cone> cone = Cone::between(values, {ref}, operand, 0, max_members);
    const auto has_floats = [&](const Cone::Member& member) { return is_float(joint_[member.ref].type); };
    if (cone && std::ranges::none_of(cone->members, has_floats) &&
        lemmas.prove(*cone, {.same_layout = true, .may_round = false}))
      return values.assign(ref, operand);
  }
}

/// Later nodes may be recognised as this one.
void Sweep::keep(Ref ref) {
  known_.emplace(values.key(ref), ref);
  loosely_known_.emplace(values.loose_key(ref), ref);
}

void Sweep::accept(Ref ref, const Match& match) {
  values.assign(ref, match.value);
  misses_[ref] = {};
  if (!match.roundings.empty()) rounded_.insert(ref);
  grounds_.exactness = std::max(grounds_.exactness, match.exactness);
  grounds_.needs_weights |= match.needs_weights;
  for (const Agreement& rounding : match.roundings) {
    const std::string line = fmt::format("{} and {}: {}{:.10g} is taken as {:.10g}", joint_.describe(match.value.base),
                                         joint_.describe(ref), rounding.single ? "" : "among others, ",
                                         static_cast<double>(rounding.before), static_cast<double>(rounding.after));
    grounds_.roundings.push_back(line);
  }
}

/// A cut hides what its node is made of, so a thorough look opens more of the shared nodes.
std::optional<Match> Sweep::proved(const Cone& cone, Lemmas::Terms terms) {
  std::optional<Match> match = lemmas.prove(cone, terms);
  std::size_t size = cone.members.size();
  for (const int widening : {1, 2, every_level}) {
    if (match || effort_ == Effort::quick || (widening > 1 && !terms.same_layout)) break;
    const std::optional<Cone> wider = Cone::between(values, cone.roots[0], cone.roots[1], widening, max_members);
    if (wider && std::exchange(size, wider->members.size()) != wider->members.size())
      match = lemmas.prove(*wider, terms);
  }
  return match;
}

void Sweep::find_partner(Ref ref, const Candidates& candidates, Constants& constants) {
  const Joint::Traits& traits = joint_.traits(ref);
  const Value own = values[ref];
  if (traits.is_static) {
    if (own.base != ref || (traits.role != Role::leaf && (!traits.anchor || values.is_open(ref)))) return;
    try {
      if (const std::optional<Match> match = constants.match(ref)) accept(ref, *match);
    } catch (const Undecided&) {
      solver_.check_deadline();
    }
    return;
  }
  if (!traits.anchor || values.is_open(own.base) || (traits.role == Role::view && !joint_[ref].is("subscript"))) return;
  auto& [misses, first_miss] = misses_[ref];
  if (misses >= (effort_ == Effort::quick ? quick_misses : thorough_misses)) return;
  if (is_empty(values.shape(own))) return;
  const std::vector<Cone> cones = candidates.cones_for(own, values.bulk(ref), effort_);
  for (const Cone& cone : cones) {
    if (const std::optional<Match> match = proved(cone, {.same_layout = false, .may_round = !traits.sharp}))
      return accept(ref, *match);
  }
  const auto holds_if_rounded = [&](const Cone& cone) {
    return lemmas.prove(cone, {.same_layout = false, .may_round = true}).has_value();
  };
  if (first_miss == 0 && traits.sharp && std::ranges::any_of(cones, holds_if_rounded)) barred.insert(ref);
  if (first_miss == 0) first_miss = ref;
  if (!cones.empty()) ++misses;
}

void Sweep::run() {
  const auto summarise = [&](Ref ref) {
    Summary summary = lemmas.summary_of(ref);
    summary.partial &= !joint_.traits(ref).is_index;
    values.summarise(ref, summary);
  };
  const auto matters = [&](Ref ref) { return joint_.traits(ref).needed || joint_[ref].op == nullptr; };
  Ref ref = 0;
  for (; joint_.in_before(ref); ++ref) {
    if (!matters(ref) || recognise(ref)) continue;
    summarise(ref);
    skip_if_idle(ref);
    keep(ref);
    if (values.summary(ref).restricted) grounds_.restricted.insert(ref);
    if (joint_[ref].is("softmax") && values.summary(values.operand(ref, joint_[ref].operands[0]).base).extreme)
      grounds_.masked.insert(ref);
  }
  const Candidates candidates(values);
  Constants constants(values, statics_.tables);
  for (; ref < joint_.size(); ++ref) {
    if (!matters(ref)) continue;
    const bool recognised = recognise(ref);
    if (joint_.in_before(values[ref].base)) continue;
    solver_.check_deadline();
    for (const NodeId id : joint_[ref].operands) misses_[ref] = std::max(misses_[ref], misses_[joint_.beside(ref, id)]);
    if (!recognised) summarise(ref);
    find_partner(ref, candidates, constants);
    if (!recognised) keep(ref);
  }
}

bool Sweep::rounding_decides_a_nan() const {
  std::vector<bool> moved(joint_.size());
  std::vector<bool> at_stake(joint_.size());
  for (const Ref ref : rounded_) moved[values[ref].base] = true;
  for (Ref ref = 0; ref < joint_.size() && !rounded_.empty(); ++ref) {
    if (!joint_.traits(ref).needed || values[ref].base != ref) continue;
    for (const NodeId id : joint_[ref].operands) {
      const Ref operand = values.operand(ref, id).base;
      if (at_stake[operand] && joint_[ref].is("isnan")) return true;
      at_stake[ref] = at_stake[ref] || at_stake[operand] || (moved[operand] && values.summary(ref).restricted);
      moved[ref] = moved[ref] || moved[operand];
    }
  }
  return false;
}

bool Sweep::proves_equal(Ref old_output, Ref new_output) {
  const Value before = values[old_output];
  const Value after = values[new_output];
  if (before == after || is_empty(values.shape(before))) return true;
  const bool quick = effort_ == Effort::quick;
  const std::optional<Cone> cone = Cone::between(values, before, after, 0, quick ? quick_output_members : max_members);
  const bool hopeful = cone && (!quick || misses_[new_output].first < quick_misses);
  const std::optional<Match> match =
      hopeful ? proved(*cone, {.same_layout = true, .may_round = !joint_.traits(new_output).sharp}) : std::nullopt;
  if (match) accept(new_output, *match);
  if (!match && misses_[new_output].second != 0) lost_at = misses_[new_output].second;
  return match.has_value();
}

}  // namespace stridewise::model
