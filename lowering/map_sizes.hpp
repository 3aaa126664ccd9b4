// `map_sizes(value, change)` is a plan, a contraction or a part of one, with each size replaced. Witnesses stay.
#pragma once

#include <stridewise/lowering/contraction.hpp>

namespace stridewise::lowering {

template <class From, class Change>
class SizeMap {
 public:
  using To = std::invoke_result_t<const Change&, const From&>;

  explicit SizeMap(const Change& change) : change_(change) {}

  To operator()(const From& size) const { return change_(size); }

  template <class Item>
  auto operator()(const PerOperand<Item>& items) const {
    return std::array{(*this)(items[left]), (*this)(items[right]), (*this)(items[result])};
  }

  template <class Item>
  auto operator()(const std::vector<Item>& items) const {
    std::vector<decltype((*this)(items[0]))> changed;
    changed.reserve(items.size());
    for (const Item& item : items) changed.push_back((*this)(item));
    return changed;
  }

  template <class Place>
  auto operator()(const Epilogue<Place>& epilogue) const {
    return epilogue.placed([&](Addend, const Place& place) { return (*this)(place); });
  }

  Layout<To> operator()(const Layout<From>& layout) const {
    Layout<To> changed{.offset = change_(layout.offset)};
    for (const From& size : layout.shape) changed.shape.push_back(change_(size));
    for (const From& stride : layout.strides) changed.strides.push_back(change_(stride));
    return changed;
  }

  LoopOf<To> operator()(const LoopOf<From>& loop) const {
    return {change_(loop.extent), (*this)(loop.strides), loop.position};
  }

  PointerOf<To> operator()(const PointerOf<From>& pointer) const { return {pointer.buffer, change_(pointer.offset)}; }

  NestOf<To> operator()(const NestOf<From>& nest) const {
    return {nest.copy, (*this)(nest.starts), (*this)(nest.kept), (*this)(nest.summed)};
  }

  ExtentOf<To> operator()(const ExtentOf<From>& extent) const {
    return {change_(extent.total), change_(extent.per_call), extent.position};
  }

  MatrixOf<To> operator()(const MatrixOf<From>& matrix) const {
    return {(*this)(matrix.start), change_(matrix.leading), change_(matrix.batch_stride), matrix.transposed};
  }

  StepOf<To> operator()(const StepOf<From>& step) const {
    const SizeMap& map = *this;
    if (const auto* nest = std::get_if<NestOf<From>>(&step)) return map(*nest);
    if (const auto* last = std::get_if<FinishOf<From>>(&step))
      return FinishOf<To>{map(last->copy), map(last->epilogue)};
    const auto& [m, n, k, batch, matrices, array, repeats, accumulations, epilogue] = std::get<GemmOf<From>>(step);
    return GemmOf<To>{
        map(m), map(n), map(k), map(batch), map(matrices), map(array), map(repeats), map(accumulations), map(epilogue)};
  }

  ScratchOf<To> operator()(const ScratchOf<From>& scratch) const { return {scratch.dtype, change_(scratch.elements)}; }

  PlanOf<To> operator()(const PlanOf<From>& plan) const { return {(*this)(plan.scratch), (*this)(plan.steps)}; }

  ContractionOf<To> operator()(const ContractionOf<From>& contraction) const {
    const auto& [equation, layouts, dtype, result_dtype, alignment, epilogue] = contraction;
    return {equation, (*this)(layouts), dtype, result_dtype, alignment, (*this)(epilogue)};
  }

 private:
  const Change& change_;
};

template <template <class> class Kind, class From, class Change>
auto map_sizes(const Kind<From>& value, const Change& change) {
  return SizeMap<From, Change>(change)(value);
}

}  // namespace stridewise::lowering
