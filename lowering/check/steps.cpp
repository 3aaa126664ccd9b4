// First each step alone: its buffers, types, bounds and contract, and that it writes no address twice. Then the values:
// starting from an arbitrary element of the result, each buffer's element is replaced by what its one writer puts
// there, down to the inputs, and the sum that this gives is proved equal to the einsum's definition, term by term.
#include <algorithm>
#include <ranges>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/expander.hpp>
#include <stridewise/lowering/check/contract.hpp>
#include <stridewise/lowering/check/hypotheses.hpp>
#include <stridewise/lowering/labels.hpp>

namespace stridewise::lowering {
namespace {

/// The graph's definition of an element, with the inputs read from memory through their layouts.
class Definition : public Expander {
 public:
  Definition(const Graph& graph, const ContractionOf<Size>& contraction) : Expander(graph), contraction_(contraction) {}

 protected:
  Scalar element(NodeId id, const Sizes& index) override {
    if (graph_[id].element) return Expander::element(id, index);
    const auto operand = static_cast<std::size_t>(id);
    return read_memory(operand, address(contraction_.layouts.at(operand), index));
  }

 private:
  const ContractionOf<Size>& contraction_;
};

class Checker {
 public:
  Checker(const ContractionOf<Size>& contraction, const Target& target, const PlanOf<Size>& plan, const Facts& facts)
      : sizes(facts),
        contraction_(contraction),
        target_(target),
        plan_(plan),
        latest_(first_scratch + plan.scratch.size()) {
    for (const Layout<Size>& layout : contraction.layouts) demand_extents(layout.shape);
    for (const ScratchOf<Size>& scratch : plan.scratch) demand_extents({scratch.elements});
    sizes.demand_one_to_one(contraction.layouts[result], "the result's elements lie apart");
  }

  void check_step(const StepOf<Size>& step) {
    Writer writer{meaning(step), epilogue_of(step)};
    const NestOf<Size>& nest = writer.nest;
    const bool finishes = std::holds_alternative<FinishOf<Size>>(step);
    const std::size_t written = nest.starts[result].buffer;
    const bool in_place = finishes && nest.starts[left].buffer == result;
    require(written >= result && written < latest_.size() && latest_[written].has_value() == in_place,
            "a step writes a buffer of its own");
    require(!finishes || (nest.copy && written == result && &step == &plan_.steps.back()), "an epilogue comes last");
    require(!nest.copy || nest.summed.empty(), "a copy has no sum");
    for (const Operand operand : all_operands) {
      if (!nest.copy || operand != right) check_access(writer, operand, in_place);
    }
    // Of the result it follows from the count of writes, and with symbols it would only lengthen the guard.
    if (const Layout<Size> writes = kept_layout(nest, result); written != result || constant(writes)) {
      sizes.demand_one_to_one(writes, "no element is initialised twice");
    }
    if (in_place) {
      require(kept_layout(nest, left) == kept_layout(nest, result), "a step in place reads only what it replaces");
      demand_all_elements_written();
    }
    check_addends(writer);
    check_types(nest, finishes);
    if (const auto* gemm = std::get_if<GemmOf<Size>>(&step)) check_calls(*gemm, nest);
    latest_[written] = writers_.size();
    writers_.push_back(std::move(writer));
  }

  /// Every element's address is written, by the obligations of `value`. There are no other writes, by their number.
  void check_values() {
    const Layout<Size>& layout = contraction_.layouts[result];
    demand_all_elements_written();
    if (!latest_[result] || is_empty(layout.shape).is_true()) return;

    Graph graph;
    Arguments inputs;
    for (const Operand operand : {left, right}) {
      const Shape<Size>& shape = contraction_.layouts[operand].shape;
      if (!contraction_.has(operand)) continue;
      inputs.emplace_back(graph.add_input(std::to_string(operand), DType::f64, Sizes(shape.begin(), shape.end())));
    }
    const NodeId einsum = graph.add("einsum", {contraction_.equation, inputs});
    for (const Requirement& needed : graph.requirements) sizes.rely_on(needed.condition, "the operands fit");
    sizes.rely_on(same_shape(graph[einsum].shape, layout.shape), "the result has its shape");
    std::vector<stridewise::Loop> element;
    for (const Size& extent : layout.shape) element.push_back({graph.new_variable(), extent});
    index_ = variables_of(element);
    Scalar defined = Definition(graph, contraction_).read(einsum, index_);
    if (contraction_.has(right)) {
      require(defined->kind == Term::Kind::reduce && defined->function == Function::add && defined->condition.is_true(),
              "the contraction is a plain sum");
      terms_ = defined->loops;
      defined = Scalar(defined->operands[0]);
    }

    indices_ = element;
    indices_.insert(indices_.end(), terms_.begin(), terms_.end());
    const Condition given = ranges_of(element);
    const Scalar computed = value(result, latest_[result], address(layout, index_), given);
    const int variables = graph.variable_count() + static_cast<int>(terms_.size());
    require(multiplied_ == contraction_.has(right) &&
                sizes.prove_equal(given && ranges_of(terms_), variables, defined, computed),
            "the steps compute the contraction");
    require(finished_ || contraction_.epilogue.empty(), "the epilogue is applied");
  }

  Hypotheses sizes;

 private:
  struct Writer {
    NestOf<Size> nest;
    Epilogue<Layout<Size>> epilogue;
    /// The writers of the two buffers that it reads, unless those are inputs.
    std::array<std::optional<std::size_t>, 2> sources;
  };

  [[nodiscard]] DType type_of(const NestOf<Size>& nest, Operand operand) const {
    return buffer_type(contraction_, plan_, nest.starts[operand].buffer);
  }

  void demand_extents(const Shape<Size>& shape) {
    for (const Size& extent : shape) sizes.demand(ge(extent, 0), "no extent is negative");
  }

  void demand_all_elements_written() {
    const Size writes = latest_[result] ? count(writers_[*latest_[result]].nest.kept) : 0;
    const Shape<Size>& shape = contraction_.layouts[result].shape;
    sizes.demand(eq(writes, is_empty(shape).is_true() ? 0 : element_count(shape)),
                 "the result's elements, and no others, are written");
  }

  void demand_within(const Layout<Size>& touched, const Layout<Size>& tensor) {
    const Condition untouched = is_empty(touched.shape);
    if (untouched.is_true() || touched == tensor) return;
    require(!is_empty(tensor.shape).is_true(), "every address is in bounds");
    const AddressSpan<Size> reached = address_span(touched);
    const AddressSpan<Size> span = address_span(tensor);
    sizes.demand(
        untouched || (!is_empty(tensor.shape) && ge(reached.lowest, span.lowest) && le(reached.highest, span.highest)),
        "every address is in bounds");
  }

  void check_access(Writer& writer, Operand operand, bool in_place) {
    const std::size_t buffer = writer.nest.starts[operand].buffer;
    Layout<Size> touched = kept_layout(writer.nest, operand);
    if (operand != result) {
      require(buffer < result ? contraction_.has(static_cast<Operand>(buffer))
                              : (buffer > result || in_place) && buffer < latest_.size() && latest_[buffer],
              "a step reads only inputs and what earlier steps wrote");
      writer.sources.at(operand) = latest_[buffer];
    }
    for (const LoopOf<Size>& loop : writer.nest.summed) {
      require(loop.strides[result] == 0, "a sum's products go to one element");
      if (operand != result) touched.append(loop.extent, loop.strides[operand]);
    }
    demand_extents(touched.shape);
    demand_within(touched, buffer < first_scratch
                               ? contraction_.layouts.at(buffer)
                               : Layout<Size>{{plan_.scratch[buffer - first_scratch].elements}, {1}});
  }

  void check_addends(const Writer& writer) {
    for (const Addend addend : all_addends) {
      const std::optional<Layout<Size>>& read = writer.epilogue.addends[addend];
      if (!read) continue;
      const std::optional<Layout<Size>>& tensor = contraction_.epilogue.addends[addend];
      require(tensor && read->shape == kept_layout(writer.nest, result).shape && read->strides.size() == read->rank() &&
                  type_of(writer.nest, result) == contraction_.result_dtype,
              "an addend is one of the contraction's");
      demand_within(*read, *tensor);
    }
  }

  /// Inputs are never rounded, and a sum is rounded once, to the result's type and after the epilogue.
  void check_types(const NestOf<Size>& nest, bool finishes) const {
    const DType from = type_of(nest, left);
    const DType to = type_of(nest, result);
    const DType compute = compute_type(contraction_.dtype);
    if (nest.copy) {
      const bool exact = from == compute || (!contraction_.has(right) && nest.starts[left].buffer == left);
      require((to == from && !finishes) || (exact && nest.starts[result].buffer == result), "a copy keeps its values");
    } else {
      require(from == contraction_.dtype && type_of(nest, right) == from, "factors have the inputs' type");
      require(to == contraction_.result_dtype || to == compute, "a sum is rounded only to the result's type");
    }
  }

  void check_calls(const GemmOf<Size>& gemm, const NestOf<Size>& nest) {
    const auto [when, broken] =
        acceptance(gemm, target_, contraction_.dtype, type_of(nest, result), contraction_.alignment);
    sizes.demand(when, target_.name + " accepts the calls: " + broken.value_or("no sizes would do"));
  }

  /// What the witnesses of some loops add to an operand's address.
  static Size displacement(const LoopsOf<Size>& loops, Operand operand) {
    Size sum;
    for (const LoopOf<Size>& loop : loops) sum += loop.position * loop.strides[operand];
    return sum;
  }

  static Condition in_ranges(const LoopsOf<Size>& loops) {
    Condition inside;
    for (const LoopOf<Size>& loop : loops) inside = inside && in_range(loop.position, loop.extent);
    return inside;
  }

  /// The element of `buffer` at `place`. The witnesses name a point of the writer that writes there, and no other does.
  /// Where that element is a sum, this is its term at the definition's variables.
  Scalar value(std::size_t buffer, std::optional<std::size_t> source, const Size& place, const Condition& given) {
    if (!source) return read_memory(buffer, place);
    const Writer& writer = writers_[*source];
    const NestOf<Size>& nest = writer.nest;
    const auto start = [&](Operand operand) { return nest.starts[operand].offset + displacement(nest.kept, operand); };
    require(sizes.prove(given && digit_lemmas(nest.kept), in_ranges(nest.kept) && eq(start(result), place)),
            "an element that is needed is written");
    if (!writer.epilogue.empty()) check_epilogue(writer, given);
    if (nest.copy) return value(nest.starts[left].buffer, writer.sources[left], start(left), given);

    require(!std::exchange(multiplied_, true), "one step makes all the products");
    check_each_term_once(nest.summed, given);
    const auto factor = [&](Operand operand) {
      return value(nest.starts[operand].buffer, writer.sources.at(operand),
                   start(operand) + displacement(nest.summed, operand), given && ranges_of(terms_));
    };
    return make_apply(DType::f64, Function::multiply, {factor(left), factor(right)});
  }

  /// One step between the sum and the result applies the contraction's own epilogue, to this element's addends.
  void check_epilogue(const Writer& writer, const Condition& given) {
    const Epilogue<Layout<Size>>& wanted = contraction_.epilogue;
    require(!multiplied_ && !std::exchange(finished_, true), "the epilogue is applied once, to the whole sum");
    require(writer.epilogue.scale == wanted.scale && writer.epilogue.activation == wanted.activation,
            "the scale and the activation are the contraction's");
    Shape<Size> point;
    for (const LoopOf<Size>& loop : writer.nest.kept) point.push_back(loop.position);
    for (const Addend addend : all_addends) {
      const std::optional<Layout<Size>>& tensor = wanted.addends[addend];
      if (!tensor) continue;
      const Conditional<Size> stretched = broadcast_addend(addend, *tensor, contraction_.layouts[result].shape);
      sizes.rely_on(stretched.when, "an addend broadcasts to the result");
      const std::optional<Layout<Size>>& read = writer.epilogue.addends[addend];
      require(read && sizes.prove(given, eq(address(*read, point), address(stretched.layout, index_))),
              "each element gets its own " + std::string(name_of(addend)));
    }
  }

  /// The digits of a loop's position, each with its radix, the lowest first. It is a guess.
  [[nodiscard]] std::vector<std::pair<Size, Size>> digits_of(const Size& position) const {
    std::vector<std::pair<Size, Size>> digits;
    const auto factor = [&](const stridewise::Loop& index) { return coefficient_of(position, *index.variable.atom()); };
    for (Size weight = 1; digits.size() < indices_.size();) {
      const auto next = std::ranges::find_if(indices_, [&](const stridewise::Loop& index) {
        return index.extent != 1 && (factor(index) == weight || factor(index) == -weight);
      });
      if (next == indices_.end() || next->extent == 0) break;
      digits.emplace_back(factor(*next) == weight ? next->variable : next->extent - 1 - next->variable, next->extent);
      weight *= next->extent;
    }
    return digits;
  }

  /// Z3 finds neither that a number of many digits with symbolic radices is in range, nor that it fixes each digit. It
  /// proves both laws for two digits. These are their instances, so they hold however badly the digits are guessed.
  [[nodiscard]] Condition digit_lemmas(const LoopsOf<Size>& loops, const Substitution& twins = {}) const {
    const auto bounded = [](const Size& radix, const Size& low, const Size& high, const Size& count) {
      return implies(in_range(low, radix) && in_range(high, count), in_range(low + radix * high, radix * count));
    };
    const auto unique = [](const Size& radix, const Size& low, const Size& high, const Size& low2, const Size& high2) {
      return implies(in_range(low, radix) && in_range(low2, radix) && eq(low + radix * high, low2 + radix * high2),
                     eq(low, low2) && eq(high, high2));
    };
    Condition lemmas;
    for (const LoopOf<Size>& loop : loops) {
      // With constant radices Z3 needs no help for the range, and for the digits only where there are many.
      if (loop.extent.constant() && (twins.empty() || loop.position.monomials().size() < 6)) continue;
      const auto digits = digits_of(loop.position);
      if (digits.size() < 3) continue;
      auto [high, count] = digits.back();
      for (const auto& [low, radix] : digits | std::views::reverse | std::views::drop(1)) {
        lemmas = lemmas && bounded(radix, low, high, count);
        if (!twins.empty())
          lemmas = lemmas && unique(radix, low, high, substitute(low, twins), substitute(high, twins));
        high = low + radix * high;
        count *= radix;
      }
    }
    const auto any = [](int number) { return Size::symbol("any " + std::to_string(number)); };
    const bool hold = !lemmas.is_true() && sizes.prove(true, bounded(any(0), any(1), any(2), any(3))) &&
                      (twins.empty() || sizes.prove(true, unique(any(0), any(1), any(2), any(3), any(4))));
    return hold ? lemmas : Condition(true);
  }

  /// The witnesses map the definition's terms one to one into the loops' points, and there are as many of each.
  /// So the sum over the loops may be written as a sum over the definition's variables.
  void check_each_term_once(const LoopsOf<Size>& loops, const Condition& given) {
    LoopsOf<Size> defined;
    Substitution other;
    Condition same_term;
    for (const stridewise::Loop& term : terms_) {
      defined.push_back({term.extent});
      const Size& twin = other[term.name()] = Size::symbol("twin " + std::to_string(other.size()));
      same_term = same_term && eq(term.variable, twin);
    }
    sizes.demand(eq(count(loops), count(defined)), "there are as many products as terms");
    Condition same_point;
    for (const LoopOf<Size>& loop : loops) {
      for (const std::string& name : symbols_of(loop.position))
        require(!name.starts_with("twin "), "witnesses use indices");
      same_point = same_point && eq(loop.position, substitute(loop.position, other));
    }
    const Condition terms = ranges_of(terms_);
    require(sizes.prove(given && terms && substitute(terms, other) && digit_lemmas(loops, other),
                        in_ranges(loops) && implies(same_point, same_term)),
            "each product is added once");
  }

  const ContractionOf<Size>& contraction_;
  const Target& target_;
  const PlanOf<Size>& plan_;
  std::vector<Writer> writers_;
  /// For each buffer, the last of the writers so far that wrote it.
  std::vector<std::optional<std::size_t>> latest_;
  Sizes index_;
  std::vector<stridewise::Loop> terms_;
  std::vector<stridewise::Loop> indices_;  ///< Those of an element, and the terms
  bool multiplied_ = false;
  bool finished_ = false;
};

}  // namespace

Condition check_plan(const ContractionOf<Size>& contraction, const Target& target, const PlanOf<Size>& plan,
                     const Facts& facts) {
  check_types(contraction.dtype, contraction.result_dtype, contraction.alignment);
  check_epilogue(contraction.epilogue.scale, contraction.epilogue.activation, contraction.dtype);
  const Condition fits = indices_of(contraction).fits;
  try {
    Checker checker(contraction, target, plan, facts);
    checker.sizes.rely_on(fits, "the layouts fit the equation");
    for (const StepOf<Size>& step : plan.steps) checker.check_step(step);
    checker.check_values();
    return checker.sizes.guard();
  } catch (const Overflow&) {
    require(false, "its addresses fit 64 bits");
    throw;
  }
}

}  // namespace stridewise::lowering
