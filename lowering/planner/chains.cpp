// Einsums of any number of operands, and two matmuls back to back.
#include <algorithm>
#include <bit>
#include <limits>

#include <stridewise/lowering/labels.hpp>
#include <stridewise/lowering/planner/programs.hpp>

namespace stridewise::lowering {
namespace {

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// Up to this many, every order is weighed: 3^12 splits.
constexpr std::size_t most_exhaustive = 12;
/// Writing an element and reading it again, in multiply-adds.
constexpr double element_cost = 16;
constexpr Int fused_rows = 256;
constexpr Int fused_terms = 512;

/// A set of operands, or of indices.
using Set = std::uint64_t;

/// Which two sets of operands are multiplied to give each larger set.
class Order {
 public:
  Order(std::vector<Set> operands, Set output, std::vector<double> extents)
      : operands_(std::move(operands)), output_(output), extents_(std::move(extents)) {
    operands_.size() <= most_exhaustive ? weigh_all() : choose_greedily();
  }

  [[nodiscard]] Set all() const { return (Set{1} << operands_.size()) - 1; }

  /// The indices of a product that the other operands or the result still need.
  [[nodiscard]] Set live(Set group) const {
    Set inside = 0;
    Set outside = output_;
    for (std::size_t number = 0; number < operands_.size(); ++number) {
      ((group >> number & 1U) != 0 ? inside : outside) |= operands_[number];
    }
    return std::has_single_bit(group) ? inside : inside & outside;
  }

  std::map<Set, Set> first_part;

 private:
  [[nodiscard]] double points(Set indices) const {
    double product = 1;
    for (; indices != 0; indices &= indices - 1)
      product *= extents_[static_cast<std::size_t>(std::countr_zero(indices))];
    return product;
  }

  void weigh_all() {
    std::vector<Set> indices(all() + 1);
    std::vector<double> least(all() + 1);
    for (Set group = 1; group <= all(); ++group) {
      indices[group] = live(group);
      Set best = 0;
      for (Set part = (group - 1) & group; part != 0; part = (part - 1) & group) {
        const Set rest = group ^ part;
        if (part > rest) continue;
        const double cost = least[part] + least[rest] + points(indices[part] | indices[rest]);
        if (best == 0 || cost < least[group]) std::tie(best, least[group]) = std::pair(part, cost);
      }
      if (best == 0) continue;
      least[group] += element_cost * points(indices[group]);
      first_part[group] = best;
    }
  }

  /// Each time, the pair whose product frees the most memory, and of those the cheapest.
  void choose_greedily() {
    std::vector<Set> groups;
    groups.reserve(operands_.size());
    for (std::size_t number = 0; number < operands_.size(); ++number) groups.push_back(Set{1} << number);
    while (groups.size() > 1) {
      std::tuple<double, double, Set, Set> best{std::numeric_limits<double>::infinity(), 0, groups[0], groups[1]};
      for (const Set first : groups) {
        for (const Set second : groups) {
          if (first >= second) continue;
          const double growth = points(live(first | second)) - points(live(first)) - points(live(second));
          best = std::min(best, {growth, points(live(first) | live(second)), first, second});
        }
      }
      const auto [growth, cost, first, second] = best;
      first_part[first | second] = first;
      std::erase(groups, second);
      *std::ranges::find(groups, first) |= second;
    }
  }

  std::vector<Set> operands_;
  Set output_;
  std::vector<double> extents_;
};

/// An operand of 8 bits is widened first, since the product that it meets is wider.
std::size_t factor_slot(Builder& builder, std::size_t input) {
  const auto [dtype, layout] = builder.buffers[input_slots + input];
  const DType wide = intermediate_type(dtype);
  return wide == dtype ? input_slots + input : builder.add_copy(input_slots + input, wide, dense(layout.shape));
}

/// No library multiplies f32 into a narrower type, so that takes a stage of its own.
void add_last(Builder& builder, const std::string& equation, std::size_t first, std::size_t second) {
  const DType dtype = builder.buffers[first].dtype;
  if (holds_exactly(builder.operation.result_dtype, dtype))
    return builder.add_whole(equation, {first, second, output_slot});
  const std::size_t sums = builder.new_temporary(dtype, dense(builder.operation.output.shape));
  builder.add_whole(equation, {first, second, sums});
  builder.add_whole("...->...", {sums, one_slot, output_slot});
}

class Chain {
 public:
  Chain(Builder& builder, const Labelled& labelled) : builder_(builder), labelled_(labelled), order_(order_of()) {}

  void add_all() { add(order_.all(), 0); }

 private:
  struct Factor {
    std::size_t slot;
    std::string term;
  };

  /// An ellipsis gets letters that are not in use.
  Order order_of() {
    if (labelled_.order.size() > letters.size()) throw Error("an einsum of several operands has at most 52 indices");
    std::vector<double> extents(letters.size());
    std::size_t spare = 0;
    for (const auto& [label, extent] : labelled_.extents) {
      while (label < 0 && labelled_.extents.contains(letters[spare])) ++spare;
      const char letter = letter_of_[label] = label < 0 ? letters[spare++] : static_cast<char>(label);
      extents[letters.find(letter)] = static_cast<double>(evaluate(extent, builder_.typical));
    }
    std::vector<Set> operands;
    operands.reserve(labelled_.labels.operands.size());
    for (const std::vector<int>& labels : labelled_.labels.operands) operands.push_back(set_of(term_of(labels)));
    return {operands, set_of(term_of(labelled_.labels.output)), extents};
  }

  [[nodiscard]] std::string term_of(const std::vector<int>& labels) const {
    std::string term;
    for (const int label : labels) term += letter_of_.at(label);
    return term;
  }

  static Set set_of(std::string_view term) {
    Set set = 0;
    for (const char letter : term) set |= Set{1} << letters.find(letter);
    return set;
  }

  /// `next` has the indices that the product's consumer keeps.
  Factor add(Set group, Set next) {
    if (std::has_single_bit(group)) {
      const auto input = static_cast<std::size_t>(std::countr_zero(group));
      return {factor_slot(builder_, input), term_of(labelled_.labels.operands[input])};
    }
    const Set part = order_.first_part.at(group);
    const Set live = order_.live(group);
    const Factor first = add(part, live);
    const Factor second = add(group ^ part, live);
    const std::string inputs = first.term + "," + second.term + "->";
    if (group == order_.all()) {
      add_last(builder_, inputs + term_of(labelled_.labels.output), first.slot, second.slot);
      return {};
    }
    std::string term;
    for (const char letter : first.term + second.term) {
      if ((set_of({&letter, 1}) & live & ~set_of(term)) != 0) term += letter;
    }
    // Batch, rows and columns, so that this product needs no copy. What the next one sums lies together within each.
    std::ranges::stable_sort(term, {}, [&](char letter) {
      const Set index = set_of({&letter, 1});
      const bool in_first = (index & set_of(first.term)) != 0;
      return std::tuple(!in_first, (index & set_of(second.term)) == 0, (index & next) == 0);
    });
    const std::array shapes{builder_.buffers[first.slot].layout.shape, builder_.buffers[second.slot].layout.shape};
    const std::size_t slot =
        builder_.new_temporary(builder_.buffers[first.slot].dtype, dense(Labelled(inputs + term, shapes).shape));
    builder_.add_whole(inputs + term, {first.slot, second.slot, slot});
    return {slot, term};
  }

  Builder& builder_;
  const Labelled& labelled_;
  std::map<int, char> letter_of_;
  Order order_;
};

}  // namespace

void add_products(Builder& builder, const Einsum& einsum) {
  std::vector<Shape<Size>> shapes;
  shapes.reserve(builder.operation.inputs.size());
  for (const Layout<Size>& input : builder.operation.inputs) shapes.push_back(input.shape);
  if (shapes.size() == 2) return builder.add_whole(einsum.equation, {input_slots, input_slots + 1, output_slot});
  const Labelled labelled(einsum.equation, shapes);
  if (shapes.size() > 2) return Chain(builder, labelled).add_all();
  std::string equation = einsum.equation;
  std::erase(equation, ' ');
  if (labelled.order.size() > labelled.shape.size())
    equation.insert(std::min(equation.find("->"), equation.size()), ",");
  builder.add_whole(equation, {input_slots, one_slot, output_slot});
}

void add_products(Builder& builder, const BackToBack& pair) {
  const std::vector<Layout<Size>>& inputs = builder.operation.inputs;
  if (builder.preferences.fuse) {
    if (std::ranges::any_of(inputs, [](const Layout<Size>& input) { return input.rank() < 2; })) {
      throw Error("a fused step takes matrices, and no vectors");
    }
    const bool our_gpu_kernel = builder.target().on_gpu && builder.target().own_kernel;
    const TileWalk along_k = TileWalk::partial_tile_last(our_gpu_kernel ? gpu_fused_tile : fused_terms);
    builder.program.fused = {TileWalk::partial_tile_last(our_gpu_kernel ? gpu_fused_tile : fused_rows), along_k,
                             along_k};
    return;
  }
  const Shape<Size> shape = matmul_shape(inputs[0].shape, inputs[1].shape);
  const PerOperand<std::size_t> slots{factor_slot(builder, 0), factor_slot(builder, 1),
                                      builder.new_temporary(intermediate_type(builder.operation.dtype), dense(shape))};
  builder.add_whole(symbolic_matmul_equation(inputs[0].shape, inputs[1].shape), slots, pair.between);
  add_last(builder, symbolic_matmul_equation(shape, inputs[2].shape), slots[result], factor_slot(builder, 2));
}

}  // namespace stridewise::lowering
