// First each step alone: its buffers, types, bounds and contract, and that it writes no address twice. Then the values:
// starting from an arbitrary element of the result, each buffer's element is replaced by what its one writer puts
// there, down to the inputs, and the sum that this gives is proved equal to the einsum's definition, term by term.
#include <algorithm>
#include <bit>
#include <cstdint>

#include <fmt/core.h>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/graph/expander.hpp>
#include <stridewise/lowering/check/checker.hpp>
#include <stridewise/lowering/check/contract.hpp>
#include <stridewise/verifier/prover.hpp>

namespace stridewise::lowering {
namespace {

void require(bool holds, std::string_view obligation) {
  if (!holds) throw Refused(fmt::format("the plan is not proved: it is not shown that {}", obligation));
}

/// Values are reasoned about as reals, whatever their types. What may be rounded is checked apart.
Scalar read_memory(std::size_t buffer, const Size& address) {
  return make_read(DType::f64, std::to_string(buffer), {address}, {Size::symbol("memory")});
}

/// The graph's definition of an element, with the inputs read from memory through their layouts.
class Definition : public Expander {
 public:
  Definition(const Graph& graph, const Contraction& contraction) : Expander(graph), contraction_(contraction) {}

 protected:
  Scalar element(NodeId id, const Sizes& index) override {
    const auto operand = static_cast<std::size_t>(id);
    if (operand == result) return Expander::element(id, index);
    return read_memory(operand, address(symbolic(contraction_.layouts.at(operand)), index));
  }

 private:
  const Contraction& contraction_;
};

class Checker {
 public:
  Checker(const Contraction& contraction, const Target& target, const Plan& plan)
      : contraction_(contraction), target_(target), plan_(plan), writers_(first_scratch + plan.scratch.size()) {}

  void check_step(const Step& step) {
    const Nest nest = meaning(step);
    const std::size_t written = nest.starts[result].buffer;
    require(written >= result && written < writers_.size() && !writers_[written], "a step writes a buffer of its own");
    for (const Loops* loops : {&nest.kept, &nest.summed}) {
      for (const Loop& loop : *loops) require(loop.extent >= 0, "no extent is negative");
    }
    require(!nest.copy || nest.summed.empty(), "a copy has no sum");
    for (const Operand operand : all_operands) {
      if (nest.copy && operand == right) continue;
      const std::size_t buffer = nest.starts[operand].buffer;
      require(operand == result || buffer < result || (buffer > result && buffer < writers_.size() && writers_[buffer]),
              "a step reads only inputs and what earlier steps wrote");
      const bool touched = count(nest.kept) > 0 && (operand == result || count(nest.summed) > 0);
      require(!touched || in_bounds(reach(nest, operand), buffer), "every address is in bounds");
    }
    require(!find_overlap(kept_layout(nest, result)), "no element is initialised twice");
    check_types(nest);
    if (const Gemm* gemm = std::get_if<Gemm>(&step)) {
      const auto broken =
          broken_rule(*gemm, target_, contraction_.dtype, type_of(nest, result), contraction_.alignment);
      require(!broken, fmt::format("{} accepts the calls: {}", target_.name, broken.value_or("")));
    }
    writers_[written] = nest;
  }

  /// Every element's address is written, by the obligations of `value`. There are no other writes, by their number.
  void check_values() {
    const Layout<Int>& layout = contraction_.layouts[result];
    const Int writes = writers_[result] ? count(writers_[result]->kept) : 0;
    require(writes == element_count(layout.shape), "the result's elements, and no others, are written");
    if (writes == 0) return;

    Graph graph;
    Arguments inputs;
    for (const Operand operand : {left, right}) {
      const Shape<Int>& shape = contraction_.layouts[operand].shape;
      inputs.emplace_back(graph.add_input(std::to_string(operand), DType::f64, Sizes(shape.begin(), shape.end())));
    }
    const NodeId einsum = graph.add("einsum", {contraction_.equation, inputs});
    graph.check_requirements();
    require(graph[einsum].shape == Sizes(layout.shape.begin(), layout.shape.end()), "the result has its shape");
    std::vector<stridewise::Loop> element;
    for (const Size& extent : graph[einsum].shape) element.push_back({graph.new_variable(), extent});
    const Sizes index = variables_of(element);
    const Scalar defined = Definition(graph, contraction_).read(einsum, index);
    require(defined->kind == Term::Kind::reduce && defined->function == Function::add && defined->condition.is_true(),
            "the contraction is a plain sum");
    terms_ = defined->loops;

    const Condition given = ranges_of(element);
    const Scalar computed = value(result, address(symbolic(layout), index), given);
    const int variables = graph.variable_count() + static_cast<int>(terms_.size());
    require(multiplied_ && prove_equal(solver_, given && ranges_of(terms_), variables, defined->operands[0], computed),
            "the steps compute the contraction");
  }

 private:
  [[nodiscard]] DType type_of(const Nest& nest, Operand operand) const {
    return buffer_type(contraction_, plan_, nest.starts[operand].buffer);
  }

  /// Inputs are never rounded, and a sum is rounded once, to the result's type.
  void check_types(const Nest& nest) const {
    const DType from = type_of(nest, left);
    const DType to = type_of(nest, result);
    const DType compute = target_.rule_for(contraction_.dtype).compute;
    if (nest.copy) {
      require(to == from || (from == compute && nest.starts[result].buffer == result), "a copy keeps its values");
    } else {
      require(from == contraction_.dtype && type_of(nest, right) == from, "factors have the inputs' type");
      require(to == contraction_.result_dtype || to == compute, "a sum is rounded only to the result's type");
    }
  }

  [[nodiscard]] bool in_bounds(std::pair<Int, Int> reached, std::size_t buffer) const {
    if (buffer >= first_scratch) {
      return reached.first >= 0 && reached.second < plan_.scratch[buffer - first_scratch].elements;
    }
    const Layout<Int>& layout = contraction_.layouts.at(buffer);
    if (is_empty(layout.shape)) return false;
    const AddressSpan<Int> span = address_span(layout);
    return reached.first >= span.lowest && reached.second <= span.highest;
  }

  /// What the witnesses of some loops add to an operand's address.
  static Size displacement(const Loops& loops, Operand operand) {
    Size sum;
    for (const Loop& loop : loops) sum += loop.position * loop.strides[operand];
    return sum;
  }

  static Condition in_ranges(const Loops& loops) {
    Condition inside;
    for (const Loop& loop : loops) inside = inside && in_range(loop.position, loop.extent);
    return inside;
  }

  /// The element of `buffer` at `place`. The witnesses name a point of the writer that writes there, and no other does.
  /// Where that element is a sum, this is its term at the definition's variables.
  Scalar value(std::size_t buffer, const Size& place, const Condition& given) {
    if (buffer < result) return read_memory(buffer, place);
    const Nest& nest = *writers_[buffer];
    const auto start = [&](Operand operand) { return nest.starts[operand].offset + displacement(nest.kept, operand); };
    require(solver_.proves(given, in_ranges(nest.kept) && eq(start(result), place)),
            "an element that is needed is written");
    if (nest.copy) return value(nest.starts[left].buffer, start(left), given);

    require(!std::exchange(multiplied_, true), "one step makes all the products");
    check_each_term_once(nest.summed, given);
    const auto factor = [&](Operand operand) {
      return value(nest.starts[operand].buffer, start(operand) + displacement(nest.summed, operand),
                   given && ranges_of(terms_));
    };
    return make_apply(DType::f64, Function::multiply, {factor(left), factor(right)});
  }

  /// The witnesses map the definition's terms one to one into the loops' points, and there are as many of each.
  /// So the sum over the loops may be written as a sum over the definition's variables.
  void check_each_term_once(const Loops& loops, const Condition& given) {
    Shape<Int> extents;
    Substitution other;
    Condition same_term;
    for (const stridewise::Loop& term : terms_) {
      extents.push_back(term.extent.constant().value());
      const Size& twin = other[term.name()] = Size::symbol("twin " + std::to_string(other.size()));
      same_term = same_term && eq(term.variable, twin);
    }
    require(count(loops) == element_count(extents), "there are as many products as terms");
    Condition same_point;
    for (const Loop& loop : loops) {
      require(loop.strides[result] == 0, "a sum's products go to one element");
      for (const std::string& name : symbols_of(loop.position))
        require(!name.starts_with("twin"), "witnesses use indices");
      same_point = same_point && eq(loop.position, substitute(loop.position, other));
    }
    const Condition terms = ranges_of(terms_);
    require(
        solver_.proves(given && terms && substitute(terms, other), in_ranges(loops) && implies(same_point, same_term)),
        "each product is added once");
  }

  const Contraction& contraction_;
  const Target& target_;
  const Plan& plan_;
  std::vector<std::optional<Nest>> writers_;
  std::vector<stridewise::Loop> terms_;
  bool multiplied_ = false;
  Solver& solver_ = thread_solver();
};

/// The bytes of an operand whose address 0 lies at `zero`.
Layout<Int> bytes_at(const Contraction& contraction, Operand operand, const void* zero) {
  const Int bytes = info(contraction.type_of(operand)).bytes;
  Layout<Int> layout = contraction.layouts[operand];
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) layout.strides[axis] *= layout.shape[axis] > 1 ? bytes : 0;
  layout.offset = checked_add(layout.offset * bytes, reinterpret_cast<std::intptr_t>(zero));
  layout.append(bytes, 1);
  return layout;
}

}  // namespace

Nest check_valid(const Contraction& contraction, const Target& target) {
  const TypeRule& rule = target.rule_for(contraction.dtype);
  if (std::ranges::count(rule.results, contraction.result_dtype) == 0) {
    throw Error(fmt::format("{} has no GEMM from {} to {}", target.name, info(contraction.dtype).name,
                            info(contraction.result_dtype).name));
  }
  const Int least = std::max(info(contraction.dtype).bytes, info(contraction.result_dtype).bytes);
  if (contraction.alignment < least || contraction.alignment > 256 ||
      !std::has_single_bit(static_cast<std::uint64_t>(contraction.alignment))) {
    throw Error(fmt::format("the alignment must be a power of two from {} to 256 bytes", least));
  }
  Nest nest = indices_of(contraction).nest;
  if (const std::optional<Collision> collision = find_overlap(contraction.layouts[result])) {
    throw Error(fmt::format("the result's elements {} and {} share an address", to_string(collision->first),
                            to_string(collision->second)));
  }
  return nest;
}

ProvedPlan prove(const Contraction& contraction, const Target& target, Plan plan) {
  check_valid(contraction, target);
  try {
    Checker checker(contraction, target, plan);
    for (const Step& step : plan.steps) checker.check_step(step);
    checker.check_values();
  } catch (const Overflow&) {
    require(false, "its addresses fit 64 bits");
  }
  return {contraction, target, std::move(plan)};
}

void ProvedPlan::check_memory(const void* left_zero, const void* right_zero, const void* result_zero) const {
  const PerOperand<const void*> zeros{left_zero, right_zero, result_zero};
  if (is_empty(contraction_.layouts[result].shape)) return;
  const Layout<Int> written = bytes_at(contraction_, result, result_zero);
  for (const Operand operand : all_operands) {
    if (is_empty(contraction_.layouts[operand].shape)) continue;
    if (reinterpret_cast<std::intptr_t>(zeros[operand]) % contraction_.alignment != 0) {
      throw Error(fmt::format("the plan needs {} to be aligned to {} bytes", "abc"[operand], contraction_.alignment));
    }
    if (operand == result) continue;
    const Layout<Int> read = bytes_at(contraction_, operand, zeros[operand]);
    const bool apart = address_span(read).highest < address_span(written).lowest ||
                       address_span(written).highest < address_span(read).lowest;
    if (!apart && find_overlap(read, written)) throw Error(fmt::format("the result overlaps {}", "abc"[operand]));
  }
}

}  // namespace stridewise::lowering
