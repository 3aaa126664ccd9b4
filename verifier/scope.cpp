#include <algorithm>
#include <unordered_map>

#include <stridewise/verifier/scope.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_doubts = 16;

enum class Standing { holds, not_evident, not_shown };

}  // namespace

struct Scope::Frame {
  Condition facts;  ///< With those of the frames below
  std::size_t bounds_mark;
  Digits digits;
  std::unordered_map<Condition, Standing, ByHash> claims;
  std::unordered_map<Atom, std::optional<Size>, ByHash> atoms;
  std::unordered_map<Scalar, Scalar> terms;
  std::set<Equality> equalities;
};

Scope::Scope(Solver& solver, const Condition& facts, int first_variable, Substitution definitions)
    : solver_(solver), definitions_(std::move(definitions)), next_variable_(first_variable) {
  push(facts);
}

Scope::~Scope() = default;

void Scope::push(const Condition& fact) {
  // A divisor is worth a call to Z3: few are asked about, and digits are lost without it.
  const auto holds = [this](const Condition& premise) {
    const bool on_sizes = premise.is_comparison() && latest_variable(premise.size()) < 0;
    return decide(premise, on_sizes);
  };
  frames_.push_back(
      std::make_unique<Frame>(Frame{frames_.empty() ? fact : facts() && fact, bounds_.mark(), Digits(holds)}));
  bounds_.assume(fact);
}

Scope::Entered::Entered(Scope& scope, const Condition& fact) : scope_(scope), pushed_(!fact.is_true()) {
  if (pushed_) scope.push(fact);
}

Scope::Entered::~Entered() {
  if (!pushed_) return;
  scope_.bounds_.rewind(scope_.frames_.back()->bounds_mark);
  scope_.frames_.pop_back();
}

void Scope::remember(const Equality& equality) { frames_.back()->equalities.insert(equality); }

bool Scope::recalls(const Equality& equality) const {
  return std::ranges::any_of(frames_,
                             [&](const std::unique_ptr<Frame>& frame) { return frame->equalities.contains(equality); });
}

Condition Scope::facts() const { return frames_.back()->facts; }

std::vector<Loop> Scope::renamed(std::span<const Loop> loops, Substitution& renaming) {
  for (const Loop& loop : loops) renaming[loop.name()] = new_variable();
  std::vector<Loop> result;
  result.reserve(loops.size());
  for (const Loop& loop : loops) result.push_back({renaming[loop.name()], substitute(loop.extent, renaming)});
  return result;
}

bool Scope::decide(const Condition& claim, bool with_solver) {
  if (claim.is_true()) return true;
  for (const std::unique_ptr<Frame>& frame : frames_) {
    const auto found = frame->claims.find(claim);
    if (found != frame->claims.end() && found->second == Standing::holds) return true;
  }
  const auto [entry, is_new] = frames_.back()->claims.emplace(claim, Standing::not_evident);
  Standing& standing = entry->second;
  if (Evidence evidence; is_new && bounds_.shows(claim, evidence) && solver_.confirms(evidence, claim)) {
    standing = Standing::holds;
  } else if (with_solver && standing == Standing::not_evident) {
    standing = solver_.proves(facts(), claim, Effort::quick) ? Standing::holds : Standing::not_shown;
  }
  return standing == Standing::holds;
}

bool Scope::evident(const Condition& claim) { return decide(claim, false); }
bool Scope::shows(const Condition& claim) { return decide(claim, true); }

bool Scope::demands(const Condition& claim) {
  if (shows(claim)) return true;
  if (effort == Effort::thorough && solver_.proves(facts(), claim)) {
    frames_.back()->claims[claim] = Standing::holds;
    return true;
  }
  const Condition doubt = facts() && !claim;
  if (doubts.size() < max_doubts && std::ranges::count(doubts, doubt) == 0) doubts.push_back(doubt);
  return false;
}

std::optional<Size> Scope::simplified(const Atom& atom) {
  if (atom.kind() == Atom::Kind::symbol) {
    const auto found = definitions_.find(atom.name());
    return found == definitions_.end() ? std::nullopt : std::optional(found->second);
  }
  if (frames_.size() > 1 && latest_variable(atom) < 0) {
    if (!root_) root_ = std::make_unique<Scope>(solver_, frames_.front()->facts, 0, definitions_);
    return root_->simplified(atom);
  }
  Frame& frame = *frames_.back();
  if (const auto found = frame.atoms.find(atom); found != frame.atoms.end()) return found->second;

  const Condition condition = simplify(atom.condition());
  const auto operand = [&](std::size_t position) { return simplify(atom.operands()[position]); };
  Size value;
  switch (atom.kind()) {
    case Atom::Kind::quotient: value = frame.digits.divide(operand(0), operand(1)).quotient; break;
    case Atom::Kind::remainder: value = frame.digits.divide(operand(0), operand(1)).remainder; break;
    case Atom::Kind::minimum:
    case Atom::Kind::maximum: {
      const Size a = operand(0);
      const Size b = operand(1);
      const bool least = atom.kind() == Atom::Kind::minimum;
      if (evident(le(a, b)) || (!evident(le(b, a)) && shows(le(a, b)))) {
        value = least ? a : b;
      } else if (shows(le(b, a))) {
        value = least ? b : a;
      } else {
        value = least ? min(a, b) : max(a, b);
      }
      break;
    }
    case Atom::Kind::select: {
      if (condition.is_true() || condition.is_false()) {
        value = operand(condition.is_true() ? 0 : 1);
        break;
      }
      const Size a = operand(0);
      const Size b = operand(1);
      // Broadcasting asks `0 if N == 1 else i`, where the two branches agree.
      const bool broadcasts = condition.kind() == Condition::Kind::zero && shows(implies(condition, eq(a, b)));
      value = broadcasts ? b : select(condition, a, b);
      break;
    }
    default: {
      Sizes index;
      for (const Size& position : atom.operands()) index.push_back(simplify(position));
      value = lookup(atom.name(), std::move(index));
    }
  }
  return frame.atoms[atom] = value.atom() != nullptr && *value.atom() == atom ? std::nullopt : std::optional(value);
}

Size Scope::simplify(const Size& size) {
  if (size.constant()) return size;
  return frames_.back()->digits.recombine(rewrite_atoms(size, [&](const Atom& atom) { return simplified(atom); }));
}

Condition Scope::tidied(const Condition& condition) {
  if (condition.is_comparison()) {
    const Condition plain = Condition::comparison(condition.kind(), simplify(condition.size()));
    if (evident(plain)) return true;
    return evident(!plain) ? false : plain;
  }
  std::vector<Condition> parts;
  for (const Condition& part : condition.parts()) parts.push_back(tidied(part));
  return Condition::junction(condition.kind(), std::move(parts));
}

Condition Scope::simplify(const Condition& condition) {
  const Condition plain = tidied(condition);
  if (plain.is_false() || shows(plain)) return !plain.is_false();
  return shows(!plain) ? false : plain;
}

Scalar Scope::simplify(const Scalar& term) {
  if (term->kind == Term::Kind::constant) return term;
  Frame& frame = *frames_.back();
  if (const auto found = frame.terms.find(term); found != frame.terms.end()) return found->second;
  solver_.check_deadline();

  Scalar result;
  if (term->kind == Term::Kind::choice) {
    const Condition condition = simplify(term->condition);
    const auto branch = [&](const Condition& taken, const Scalar& value) {
      return taken.is_false() ? value : assuming(taken, [&] { return simplify(value); });
    };
    result = make_choice(condition, branch(condition, term->operands[0]), branch(!condition, term->operands[1]));
  } else if (term->kind == Term::Kind::size) {
    result = make_size(term->type, simplify(term->index[0]));
  } else {
    // The facts may speak of a variable that is free here and bound there, so bound variables are renamed.
    Term copy = *term;
    Substitution renaming;
    copy.loops = renamed(term->loops, renaming);
    for (Size& size : copy.index) size = simplify(size);
    for (Size& size : copy.extents) size = simplify(size);
    for (Loop& loop : copy.loops) loop.extent = simplify(loop.extent);
    assuming(ranges_of(copy.loops), [&] {
      copy.condition = simplify(substitute(copy.condition, renaming));
      assuming(copy.condition, [&] {
        for (Scalar& operand : copy.operands) operand = simplify(substitute(operand, renaming));
      });
    });
    result = std::make_shared<Term>(std::move(copy));
  }
  return frame.terms[term] = result;
}

}  // namespace stridewise
