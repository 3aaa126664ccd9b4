#include <algorithm>
#include <bit>

#include <stridewise/verifier/search.hpp>
#include <stridewise/verifier/smt/limits.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_constants = 12;
constexpr std::size_t max_repairs = 8;
constexpr int max_points_below = 20000;
constexpr int max_replays_below = 400;

}  // namespace

Search::Search(Solver& solver, const Problem& problem)
    : Search(solver, problem, [&](const Bindings& sizes, int kinds) {
        return kinds == 0 ? Replay{admits(solver, problem, sizes)} : replay(solver, problem, sizes, kinds);
      }) {}

Bindings Search::each(const std::function<Int(const std::string&)>& value) const {
  Bindings sizes;
  for (const std::string& name : symbols_) sizes[name] = value(name);
  return sizes;
}

Bindings Search::restricted(const Bindings& values) const {
  return each([&](const std::string& name) { return values.contains(name) ? values.at(name) : 1; });
}

bool Search::fits(const Bindings& sizes) const {
  try {
    return evaluate(problem_.given(), sizes);
  } catch (const Overflow&) {
    return false;
  }
}

std::optional<Counterexample> Search::at(const Bindings& sizes, int kinds) {
  solver_.check_deadline();
  const auto is_large = [](const auto& entry) { return entry.second > large_size; };
  if (std::ranges::any_of(sizes, is_large)) kinds = std::min(kinds, plain_input_kinds);
  int& tried = tried_[sizes];
  if (tried >= kinds) return std::nullopt;
  Replay result = replay_(sizes, kinds);
  compared_ |= result.compared;
  if (result.difference) return std::move(result.difference);
  solver_.check_deadline();  // A run that was cut short says nothing.
  tried = kinds;
  return std::nullopt;
}

/// Keeps as many of the wanted values as the given facts allow, or else values above them.
std::optional<Bindings> Search::repaired(const Bindings& wanted) {
  std::vector<std::pair<std::string, Int>> order(wanted.begin(), wanted.end());
  std::ranges::shuffle(order, random_);
  Condition formula = problem_.given();
  const Limits limits(solver_, time_left(solver_), std::chrono::milliseconds(20));
  for (const auto& [name, value] : order) {
    const Size symbol = Size::symbol(name);
    for (const Condition& wish : {eq(symbol, value), gt(symbol, value)}) {
      if (solver_.check(formula && wish).verdict != Satisfiable::yes) continue;
      formula = formula && wish;
      break;
    }
  }
  const Solver::Answer answer = solver_.smallest(formula);
  return answer.verdict == Satisfiable::yes ? std::optional(restricted(answer.model)) : std::nullopt;
}

std::vector<Bindings> Search::draw(std::size_t count, Int typical) {
  const auto one = [&] {
    return each([&](const std::string& name) {
      const bool size = problem_.before.sizes.contains(name);
      const Int least = size ? problem_.least_size : random_() % 3 == 0 ? -typical : 0;
      return least + static_cast<Int>(random_() % static_cast<std::uint64_t>(typical + 1 - least));
    });
  };
  std::set<Bindings> drawn;
  for (std::size_t round = 0; round < 64 * count && drawn.size() < count; ++round) {
    if (Bindings sizes = one(); fits(sizes)) drawn.insert(std::move(sizes));
  }
  for (std::size_t round = drawn.size(); round < std::min(count, max_repairs) && !symbols_.empty(); ++round) {
    if (std::optional<Bindings> sizes = repaired(one())) drawn.insert(std::move(*sizes));
  }
  return {drawn.begin(), drawn.end()};
}

std::vector<Int> Search::constants() const {
  std::set<Int> found;
  const auto add = [&](const Size& size) {
    found.insert(size.constant_term());
    for (const Monomial& monomial : size.monomials()) found.insert(monomial.coefficient);
  };
  const std::function<void(const Condition&)> add_all = [&](const Condition& condition) {
    if (condition.is_comparison()) add(condition.size());
    for (const Condition& part : condition.parts()) add_all(part);
  };
  const auto add_within = [&](const Atom& atom) {
    std::ranges::for_each(atom.operands(), add);
    add_all(atom.condition());
  };
  for (const Graph* graph : {&problem_.before, &problem_.after}) {
    // Past this a count wraps, or loses digits.
    for (const Node& node : graph->nodes()) {
      if (info(node.type).digits <= info(DType::f16).digits) found.insert(Int{1} << info(node.type).digits);
    }
    for_each_size(*graph, [&](const Size& size) {
      add(size);
      for_each_atom(size, add_within);
    });
  }

  add_all(problem_.assumed);
  for_each_atom(problem_.assumed, add_within);
  std::set<Int> magnitudes;
  for (const Int constant : found) {
    if (constant > -(Int{1} << 40) && constant < Int{1} << 40 && std::abs(constant) > 1)
      magnitudes.insert(std::abs(constant));
  }
  return {magnitudes.begin(), magnitudes.end()};
}

std::optional<Bindings> Search::example() {
  for (const Int value : {1, 2}) {
    if (Bindings sizes = each([&](const std::string&) { return value; }); replay_(sizes, 0).admitted) return sizes;
  }
  if (solver_.check(problem_.assumed).verdict == Satisfiable::no) throw Error("the assumptions contradict each other");
  const Solver::Answer answer = solver_.smallest(problem_.given());
  if (answer.verdict == Satisfiable::no) {
    const auto never = std::ranges::find_if(problem_.before.requirements, [&](const Requirement& requirement) {
      return requirement.loops.empty() && solver_.proves(problem_.assumed, !requirement.condition);
    });
    if (never == problem_.before.requirements.end()) throw Error("the original side is defined at no size");
    throw PlacedError(never->place, "the original side is defined at no size: " + never->failure);
  }
  if (answer.verdict == Satisfiable::yes && replay_(restricted(answer.model), 0).admitted)
    return restricted(answer.model);
  for (const Int typical : {3, 8}) {
    for (const Bindings& sizes : draw(16, typical)) {
      solver_.check_deadline();
      if (replay_(sizes, 0).admitted) return sizes;
    }
  }
  return std::nullopt;
}

std::optional<Counterexample> Search::among_small_sizes() {
  std::vector<Bindings> candidates;
  for (const Int value : {Int{1}, Int{2}, problem_.least_size})
    candidates.push_back(each([&](const std::string&) { return value; }));
  candidates.push_back(each([next = 0](const std::string&) mutable { return 2 + next++ % 3; }));
  for (const Bindings& sizes : candidates) {
    if (auto found = at(sizes, plain_input_kinds)) return found;
  }
  int kinds = input_kinds;  // Once, for a fault that needs special values and any size
  for (const Bindings& sizes : draw(8, 3)) {
    if (auto found = at(sizes, std::exchange(kinds, plain_input_kinds))) return found;
  }
  return std::nullopt;
}

std::optional<Counterexample> Search::near(std::span<const Bindings> wanted, int kinds) {
  for (const Bindings& wish : wanted) {
    const std::optional<Bindings> sizes = fits(wish) ? wish : repaired(wish);
    if (!sizes) continue;
    if (auto found = at(*sizes, kinds)) return found;
  }
  return std::nullopt;
}

std::optional<Counterexample> Search::among(std::span<const std::pair<Case, Condition>> doubts) {
  const Limits limits(solver_, time_left(solver_), std::chrono::milliseconds(100));
  std::optional<Counterexample> found;
  for (auto doubt = doubts.begin(); doubt != doubts.end() && !found; ++doubt) {
    const Solver::Answer answer = solver_.smallest(doubt->second);
    try {
      if (answer.verdict == Satisfiable::yes) found = at(restricted(doubt->first.completed(answer.model)), input_kinds);
    } catch (const Overflow&) {
      continue;
    }
  }
  return found;
}

std::optional<Counterexample> Search::widely() {
  std::vector<Bindings> candidates = draw(24, 4);
  std::ranges::copy(draw(16, symbols_.size() > 4 ? 6 : 12), std::back_inserter(candidates));
  std::vector<Int> limits = constants();
  if (limits.size() > max_constants) limits.erase(limits.begin(), limits.end() - max_constants);
  const Bindings base = candidates.empty() ? Bindings() : candidates.front();
  for (const Int limit : limits) {
    for (const auto& [name, small] : base) {
      for (const Int value : {limit, limit + 1, 2 * limit + 1}) {
        Bindings twos = each([&](const std::string&) { return 2; });
        Bindings sizes = base;
        sizes[name] = twos[name] = value;
        candidates.push_back(fits(twos) ? twos : sizes);
      }
    }
  }
  for (const Bindings& sizes : candidates) {
    if (auto found = at(sizes, input_kinds)) return found;
  }
  return std::nullopt;
}

std::optional<Counterexample> Search::least_below(const Bindings& limit) {
  const auto least = [&](const std::string& name) {
    return problem_.before.sizes.contains(name) ? problem_.least_size : 0;
  };
  Int excess = 0;
  for (const auto& [name, value] : limit) excess = checked_add(excess, checked_abs(value - least(name)));
  std::optional<Counterexample> found;
  Bindings sizes = limit;
  int points = max_points_below;
  int replays = max_replays_below;
  // Shares `left` out among the symbols from `next` on, in every way.
  const std::function<void(Bindings::iterator, Int)> share = [&](Bindings::iterator next, Int left) {
    if (next == sizes.end()) {
      if (--points >= 0 && fits(sizes) && --replays >= 0) found = at(sizes, 1);
      return;
    }
    for (Int part = std::next(next) == sizes.end() ? left : 0; part <= left && !found && points > 0 && replays > 0;
         ++part) {
      for (const Int sign : {1, -1}) {
        next->second = least(next->first) + sign * part;
        if (!found && (sign == 1 || (part > 0 && problem_.before.integers.contains(next->first))))
          share(std::next(next), left - part);
      }
    }
  };
  for (Int total = 0; total < excess && !found && points > 0 && replays > 0; ++total) share(sizes.begin(), total);
  return found;
}

Counterexample Search::shrunk(Counterexample found) {
  // Lowers the named symbols together toward 0, by steps that halve.
  const auto lower = [&](const std::vector<std::string>& names) {
    bool lowered = false;
    const auto magnitude = [&] { return static_cast<std::uint64_t>(checked_abs(found.sizes.at(names[0]))); };
    // A large size is most often just past a threshold, and then halving would only confirm that.
    const bool large = magnitude() > large_size;
    for (std::uint64_t step = large ? 1 : std::bit_floor(magnitude()); step > 0;) {
      const Int value = found.sizes.at(names[0]);
      const bool first_large_step = large && !lowered;
      // The least values come first: a fault may show at 1 and at 5, but not between.
      for (const Int smaller : {Int{0}, Int{1}, Int{2}, value - (value > 0 ? 1 : -1) * static_cast<Int>(step)}) {
        Bindings sizes = found.sizes;
        for (const std::string& name : names) sizes[name] = smaller;
        if (static_cast<std::uint64_t>(std::abs(smaller)) >= magnitude() || !fits(sizes)) continue;
        if (std::optional<Counterexample> next =
                at(sizes, std::max(found.input_kind + 1, found.sizes.at(names[0]) > 8 ? plain_input_kinds : 2))) {
          found = std::move(*next);
          lowered = true;
          break;
        }
      }
      step = first_large_step && lowered ? std::bit_floor(magnitude()) : step / 2;
    }
    return lowered;
  };
  try {
    for (bool lowered = true; lowered;) {
      lowered = false;
      for (const std::string& name : symbols_) {
        lowered |= lower({name});
        for (const std::string& other : symbols_) {
          if (other > name && found.sizes.at(other) == found.sizes.at(name)) lowered |= lower({name, other});
        }
      }
    }
    if (std::optional<Counterexample> least = least_below(found.sizes)) return std::move(*least);
  } catch (const Undecided&) {
    return found;  // Out of time. It is a counterexample all the same.
  }
  return found;
}

}  // namespace stridewise
