#include <algorithm>

#include <fmt/format.h>
#include <stridewise/verifier/problem.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_loops_at_corners = 4;

bool has_symbol(const Graph& graph, const std::string& name) {
  return graph.sizes.contains(name) || graph.integers.contains(name);
}

std::string described(const Node& input) { return std::string(info(input.type).name) + to_string(input.shape); }

}  // namespace

Condition at_corners(const Requirement& requirement) {
  const std::size_t varied = std::min(requirement.loops.size(), max_loops_at_corners);
  Condition result;
  for (std::size_t corner = 0; corner < std::size_t{1} << varied; ++corner) {
    Substitution point;
    for (const Loop& loop : requirement.loops) {
      const bool last = (corner >> (point.size() % varied) & 1U) != 0;
      const Size value = last ? substitute(loop.extent, point) - 1 : 0;
      point[loop.name()] = value;
    }
    result = result && substitute(implies(ranges_of(requirement.loops), requirement.condition), point);
  }
  return result;
}

Problem::Problem(Solver& solver, Graph before_graph, Graph after_graph, std::span<const Condition> assumptions,
                 bool allow_empty)
    : before(std::move(before_graph)), after(std::move(after_graph)), least_size(allow_empty ? 0 : 1) {
  std::vector<Condition> facts = before.assumptions;
  for (const std::string& size : before.sizes) facts.push_back(ge(Size::symbol(size), least_size));

  std::vector<Requirement> entry;
  for (const NodeId id : after.inputs) {
    const Node& input = after[id];
    const auto twin =
        std::ranges::find_if(before.inputs, [&](NodeId other) { return before[other].name == input.name; });
    if (twin == before.inputs.end()) {
      std::vector<std::string> names;
      names.reserve(before.inputs.size());
      for (const NodeId other : before.inputs) names.push_back("'" + before[other].name + "'");
      throw PlacedError(input.place,
                        fmt::format("{} has no input '{}'. Inputs are matched by name, and it has {}", before.file,
                                    input.name, names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))))
          .in(after.file);
    }
    const Node& given = before[*twin];
    const std::string misfit = fmt::format("the input '{}' is {} here, and {} in {}", input.name, described(input),
                                           described(given), before.file);
    if (given.type != input.type || given.shape.size() != input.shape.size())
      throw PlacedError(input.place, misfit).in(after.file);
    for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
      const Condition fits = eq(input.shape[axis], given.shape[axis]);
      const Atom* own = input.shape[axis].atom();
      if (fits.is_false()) throw PlacedError(input.place, misfit).in(after.file);
      if (own != nullptr && own->kind() == Atom::Kind::symbol && !has_symbol(before, own->name())) {
        before.integers.insert(own->name());  // Another name for the extent.
        facts.push_back(fits);
        // A model's shapes were simplified for sizes of at least 1.
        if (!after.origins.empty())
          entry.push_back(
              {.condition = ge(given.shape[axis], 1), .failure = misfit, .place = input.place, .is_limit = true});
      } else if (!fits.is_true()) {
        entry.push_back({fits, {}, misfit, input.place});
      }
    }
  }
  for (const Symbols* symbols : {&after.sizes, &after.integers}) {
    for (const std::string& name : *symbols) {
      if (!has_symbol(before, name))
        throw Error(fmt::format("{}: nothing in {} gives '{}' a value", after.file, before.file, name));
    }
  }
  for (const Condition& assumption : after.assumptions) {
    if (std::ranges::count(before.assumptions, assumption) == 0)
      entry.push_back({assumption, {}, "it requires " + to_string(assumption), {}});
  }
  after.requirements.insert(after.requirements.begin(), entry.begin(), entry.end());

  for (const Condition& assumption : assumptions) {
    for (const std::string& name : symbols_of(assumption)) {
      if (!has_symbol(before, name))
        throw Error(fmt::format("the assumption {} speaks of '{}', which is no symbol of {}", to_string(assumption),
                                name, before.file));
    }
    facts.push_back(assumption);
  }
  assumed = all(std::move(facts));

  Bounds bounds;
  bounds.assume(assumed);
  for (const Requirement& requirement : before.requirements) {
    Evidence unused;  // Leaving a fact out needs no proof.
    if (requirement.is_limit) after.requirements.push_back(requirement);
    if (!requirement.is_fact() || requirement.needs_values() || bounds.shows(requirement.condition, unused)) continue;
    if (requirement.loops.empty()) {
      defined = defined && requirement.condition;
    } else if (!solver.proves(given() && ranges_of(requirement.loops), requirement.condition, Effort::quick)) {
      defined = defined && at_corners(requirement);
    }
  }
}

Symbols Problem::symbols() const {
  Symbols all = before.sizes;
  all.insert(before.integers.begin(), before.integers.end());
  return all;
}

}  // namespace stridewise
