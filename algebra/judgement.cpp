#include <stridewise/algebra/judgement.hpp>
#include <stridewise/algebra/samples.hpp>
#include <stridewise/algebra/simplifier.hpp>

namespace stridewise {
namespace {

using Mask = Samples::Mask;

constexpr std::size_t largest_condition_trimmed = 600;
constexpr int trimming_searches = 96;

/// Replaces a part by True or False where that changes nothing at the sizes at which the part decides the whole.
/// A sample shows at once that most parts are needed. Only the others cost a search.
class Trimmer {
 public:
  Trimmer(const Facts& facts, Samples& samples) : facts_(facts), samples_(samples) {}

  Condition trim(const Condition& whole, Mask deciding) {
    if (whole.parts().empty()) return whole;
    Level level{{whole.parts().begin(), whole.parts().end()}, whole.kind() == Condition::Kind::all};
    std::ranges::sort(level.parts, std::greater<>(), &Condition::nodes);
    levels_.push_back(&level);
    SmallVector<Mask> passes;  // Where a part leaves the decision to the others.
    const auto passing = [&](const Condition& part) {
      return samples_.where(part) ^ (level.conjunction ? 0 : ~Mask{0});
    };
    for (const Condition& part : level.parts) passes.push_back(passing(part));
    bool changed = false;
    for (; level.current < level.parts.size(); ++level.current) {
      Mask decides = deciding;
      for (std::size_t other = 0; other < passes.size(); ++other)
        decides &= other == level.current ? decides : passes[other];
      Condition& part = level.parts[level.current];
      const Mask holds = level.conjunction ? passes[level.current] : ~passes[level.current];
      Condition trimmed = (decides & ~holds) == 0 && never_decides_with(!part) ? Condition(true)
                          : (decides & holds) == 0 && never_decides_with(part) ? Condition(false)
                                                                               : trim(part, decides);
      if (trimmed == part) continue;
      passes[level.current] = passing(trimmed);
      part = std::move(trimmed);
      changed = true;
    }
    levels_.pop_back();
    return changed ? Condition::junction(whole.kind(), std::move(level.parts)) : whole;
  }

 private:
  struct Level {
    std::vector<Condition> parts;
    bool conjunction;
    std::size_t current = 0;
  };

  bool never_decides_with(const Condition& outcome) {
    if (samples_.is_truth_table()) return true;
    if (--searches_ < 0) return false;
    std::vector<Condition> situation{outcome};
    for (const Level* level : levels_) {
      for (std::size_t other = 0; other < level->parts.size(); ++other) {
        if (other != level->current)
          situation.push_back(level->conjunction ? level->parts[other] : !level->parts[other]);
      }
    }
    return facts_.rules_out(all(std::move(situation)));
  }

  RewriteBudget budget_;
  const Facts& facts_;
  Samples& samples_;
  SmallVector<const Level*> levels_;
  int searches_ = trimming_searches;
};

/// A condition on quotients often says no more than that a size is 1. Stating those cases lets the rest fall away.
Condition with_least_cases(const Condition& condition, const Facts& facts) {
  bool divides = false;
  for_each_atom(condition, [&](const Atom& atom) {
    const bool division = atom.kind() == Atom::Kind::quotient || atom.kind() == Atom::Kind::remainder;
    divides = divides || (division && !atom.operands()[1].constant());
  });
  if (!divides) return condition;
  const RewriteBudget budget;
  std::vector<Condition> cases;
  for (const std::string& name : symbols_of(condition)) {
    const SizeRange range = facts.range(Size::symbol(name));
    const Condition least = eq(Size::symbol(name), range.lowest);
    if (range.has_lowest() && facts.proves(!least || condition)) cases.push_back(least);
  }
  if (cases.empty()) return condition;
  Condition simple = any(std::move(cases));
  if (facts.rules_out(condition && !simple)) return simple;
  return std::ranges::min({condition, facts.simplify(simple || condition)}, {}, &Condition::nodes);
}

/// `N == 1 or N == 2 or N == 3` as `N <= 3`, where N is at least 1.
Condition with_ranges(const Condition& condition, const Facts& facts) {
  const auto same_symbol = [](const Condition& a, const Condition& b) {
    return a.kind() == Condition::Kind::zero && b.kind() == a.kind() && lone_symbol(a.size()) != nullptr &&
           std::ranges::equal(a.size().monomials(), b.size().monomials());
  };
  if (condition.parts().empty()) return condition;
  std::vector<Condition> parts;
  for (const Condition& part : condition.parts()) parts.push_back(with_ranges(part, facts));
  for (std::size_t place = parts.size(); condition.kind() == Condition::Kind::any && place-- > 1;) {
    if (!same_symbol(parts[place - 1], parts[place])) continue;
    const Size symbol(*lone_symbol(parts[place].size()));  // The parts are sorted, so its least value comes last.
    const SizeRange range = facts.range(symbol);
    if (!range.has_lowest() || parts[place] != eq(symbol, range.lowest)) continue;
    for (Int top = range.lowest + 1; place > 0 && parts[place - 1] == eq(symbol, top); ++top) {
      parts[place] = false;
      parts[--place] = le(symbol, top);
    }
  }
  return std::ranges::equal(parts, condition.parts()) ? condition
                                                      : Condition::junction(condition.kind(), std::move(parts));
}

std::optional<Bindings> any_sizes(const Facts& facts) {
  SizeSearch found = facts.find_sizes(true);
  if (found.impossible) throw Error("the assumptions contradict each other");
  return std::move(found.sizes);
}

/// `always` and `never` also need sizes at which the facts hold: from a contradiction anything would follow.
Judgement constant_judgement(bool holds, const Facts& facts) {
  if (holds && facts.is_plain()) return {Holds::always};
  std::optional<Bindings> sizes = any_sizes(facts);
  if (!sizes) return {Holds::unknown, holds};
  return holds ? Judgement{Holds::always} : Judgement{Holds::never, false, std::nullopt, std::move(sizes)};
}

}  // namespace

Judgement judge(const Condition& condition, const Facts& facts) {
  Judgement result{Holds::unknown, with_least_cases(facts.simplify(condition), facts)};
  if (result.condition.is_true() || result.condition.is_false()) {
    return constant_judgement(result.condition.is_true(), facts);
  }
  Samples samples(facts, 0);
  const Mask holds = samples.where(result.condition);
  const Mask valid = samples.valid();
  for (const bool outcome : {true, false}) {
    const Mask among = valid & (outcome ? holds : ~holds);
    SizeSearch found = among != 0 ? SizeSearch{samples.smallest(among)}
                                  : facts.find_sizes(outcome ? result.condition : !result.condition);
    if (found.impossible) return constant_judgement(!outcome, facts);
    (outcome ? result.holds_at : result.fails_at) = std::move(found.sizes);
  }
  if (result.holds_at && result.fails_at) result.verdict = Holds::when;
  if (result.condition.nodes() > largest_condition_trimmed) return result;
  Trimmer trimmer(facts, samples);
  for (Condition trimmed; (trimmed = trimmer.trim(result.condition, valid)) != result.condition;) {
    if (trimmed.is_true() || trimmed.is_false()) return constant_judgement(trimmed.is_true(), facts);
    result.condition = samples.is_truth_table()
                           ? trimmed
                           : std::ranges::min({trimmed, facts.simplify(trimmed)}, {}, &Condition::nodes);
  }
  if (!samples.is_truth_table()) result.condition = with_ranges(result.condition, facts);
  return result;
}

Judgement judge(const Condition& sufficient, OpenCases open, const Facts& facts) {
  Judgement result = judge(sufficient, facts);
  open.region = facts.simplify(open.region);
  if (facts.find_sizes(open.region && !result.condition).impossible) return result;
  result.verdict = Holds::unknown;
  result.fails_at = facts.find_sizes(!result.condition && !open.region).sizes;
  result.open = std::move(open);
  return result;
}

const char* to_string(Holds verdict) {
  constexpr std::array names{"always", "never", "when", "unknown"};
  return names.at(static_cast<std::size_t>(verdict));
}

}  // namespace stridewise
