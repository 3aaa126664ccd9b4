#include <algorithm>

#include <fmt/core.h>
#include <stridewise/lowering/check/guarded.hpp>
#include <stridewise/lowering/check/hypotheses.hpp>
#include <stridewise/lowering/map_sizes.hpp>

namespace stridewise::lowering {
namespace {

/// The same condition, wherever the facts hold.
Condition without_implied_parts(const Condition& condition, const Facts& facts) {
  std::vector<Condition> parts(conjuncts(condition).begin(), conjuncts(condition).end());
  for (Condition& part : parts) {
    const Condition doubted = std::exchange(part, true);
    if (!facts.with(all(parts)).proves(doubted)) part = doubted;
  }
  return all(parts);
}

}  // namespace

void SizeSpace::require_symbol(const std::string& name) const {
  if (std::ranges::count(symbols, name) == 0)
    throw Error("a value is given for " + name + ", which is no symbol of the layouts");
}

std::vector<Int> SizeSpace::values_of(const Bindings& sizes) const {
  std::vector<Int> values;
  for (const std::string& name : symbols) {
    if (!sizes.contains(name)) throw Error(fmt::format("the size {0} needs a value, such as {0}=8", name));
    values.push_back(sizes.at(name));
  }
  for (const auto& [name, value] : sizes) require_symbol(name);
  return values;
}

Bindings SizeSpace::bindings_of(std::span<const Int> sizes) const {
  Bindings bindings;
  for (std::size_t number = 0; number < sizes.size(); ++number) bindings[symbols.at(number)] = sizes[number];
  return bindings;
}

void SizeSpace::refuse(std::span<const Int> sizes, const Condition& needed) const {
  for (const Condition& whole : {facts.stated(), needed}) {
    for (const Condition& part : conjuncts(whole)) {
      if (!evaluate(part, bindings_of(sizes))) throw Error("the plan needs sizes with " + to_string(part));
    }
  }
  throw Error("the plan has no case for these sizes");
}

SizeSpace space_of(std::span<const Layout<Size>> layouts, Facts facts) {
  Symbols symbols = symbols_of(facts.stated());
  for (const Layout<Size>& layout : layouts) {
    if (constant(layout)) continue;
    facts.declare(layout, 0);
    map_sizes(layout, [&](const Size& size) { return collect_symbols(size, symbols), size; });
  }
  return {{symbols.begin(), symbols.end()}, std::move(facts)};
}

std::vector<Layout<Size>> layouts_of(const ContractionOf<Size>& contraction) {
  std::vector<Layout<Size>> layouts(contraction.layouts.begin(), contraction.layouts.end());
  for (const auto& addend : contraction.epilogue.addends) {
    if (addend) layouts.push_back(*addend);
  }
  return layouts;
}

GuardedPlan::GuardedPlan(ContractionOf<Size> contraction, const Target& target, SizeSpace space)
    : contraction_(std::move(contraction)), target_(&target), space_(std::move(space)) {
  for (const std::string& name : space_.symbols) require_plain(Size::symbol(name));
}

void GuardedPlan::add(PlanOf<Size> plan, const Condition& when, const Substitution& equal) {
  // Compiling comes first, since it lets no symbol through but the caller's.
  Formulas values(space_.symbols);
  const auto compile = [&](const Size& size) { return values.add(size); };
  Contraction numbered = map_sizes(contraction_, compile);
  Plan steps = map_sizes(plan, compile);
  for (const Layout<Size>& layout : layouts_of(contraction_)) std::ranges::for_each(measures_of(layout), compile);

  Condition given = when;
  for (const auto& [name, value] : equal) given = given && eq(Size::symbol(name), value);
  Formulas test(space_.symbols);
  const ContractionOf<Size> special =
      map_sizes(contraction_, [&](const Size& size) { return substitute(size, equal); });
  Hypotheses sizes(space_.facts);
  sizes.demand(given, "some sizes satisfy the guard");
  const Condition needed = check_plan(special, *target_, plan, space_.facts.with(given));
  const Int passes = test.add(space_.facts.stated() && given && needed);
  cases_.push_back({without_implied_parts(sizes.guard() && needed, space_.facts), std::move(plan)});
  compiled_.push_back({std::move(test), passes, std::move(values), std::move(numbered), std::move(steps)});
}

ProvedPlan GuardedPlan::instantiate(std::span<const Int> sizes) const {
  Formulas::Registers registers;
  for (const Compiled& option : compiled_) {
    option.test.evaluate(sizes, registers);
    if (registers[static_cast<std::size_t>(option.passes)] == 0) continue;
    option.values.evaluate(sizes, registers);
    const auto value = [values = registers.begin()](Int number) { return values[number]; };
    return {map_sizes(option.contraction, value), *target_, map_sizes(option.plan, value)};
  }
  space_.refuse(sizes, cases_.empty() ? Condition(true) : cases_.back().guard);
}

}  // namespace stridewise::lowering
