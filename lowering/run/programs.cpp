#include <cstdlib>

#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/run/finish.hpp>
#include <stridewise/lowering/run/programs.hpp>

namespace stridewise::lowering {
namespace {

/// The greatest that a contraction may state.
constexpr Int any_alignment = 256;

using Storage = std::unique_ptr<std::byte, decltype(&std::free)>;

Storage allocate(DType dtype, Int elements) {
  const Int bytes = round_up(checked_mul(std::max<Int>(elements, 1), info(dtype).bytes), any_alignment);
  Storage storage(static_cast<std::byte*>(std::aligned_alloc(any_alignment, static_cast<std::size_t>(bytes))),
                  &std::free);
  if (!storage) throw std::bad_alloc();
  return storage;
}

/// A matrix in memory.
struct Tile {
  DType dtype;
  std::byte* first;
  Shape<Int> shape;
  Shape<Int> strides;

  [[nodiscard]] Tile part(std::size_t axis, std::pair<Int, Int> piece) const {
    Tile smaller = *this;
    if (first != nullptr) smaller.first += piece.first * strides[axis] * info(dtype).bytes;
    smaller.shape[axis] = piece.second;
    return smaller;
  }

  [[nodiscard]] bool suits_blas(std::size_t unit_axis) const {
    const Int leading = strides[1 - unit_axis];
    return dtype == compute_type(dtype) && strides[unit_axis] == 1 && leading >= std::max<Int>(shape[unit_axis], 1) &&
           leading <= std::numeric_limits<int>::max();
  }
};

void convert(const Tile& from, const Tile& to, const Epilogue<Tile>& epilogue = {}) {
  Finish finish{{.copy = true},
                epilogue.placed([](Addend, const Tile& tile) { return Layout<Int>{tile.shape, tile.strides}; })};
  for (const std::size_t axis : {0U, 1U})
    finish.copy.kept.push_back({to.shape[axis], {from.strides[axis], 0, to.strides[axis]}});
  const auto first = [&](Addend addend) { return epilogue.addends[addend].value_or(Tile{}).first; };
  PreparedFinish{finish, from.dtype, to.dtype}.run({from.first, nullptr, to.first}, {first(bias), first(residual)});
}

/// `between(a @ b) @ c`, tile by tile, so that the first product stays in the cache.
class FusedStep {
 public:
  FusedStep(const BoundProgram& bound, const TileSchedule& schedule, const std::vector<std::byte*>& zeros)
      : bound_(bound),
        operation_(bound.proved().operation()),
        schedule_(schedule),
        zeros_(zeros),
        compute_(compute_type(operation_.dtype)) {}

  void run() {
    const Shape<Int>& shape = bound_.buffers()[output_slot].layout.shape;
    batch_ = Shape<Int>(shape.begin(), shape.end() - 2);
    for (Int number = 0; number < element_count(batch_); ++number) {
      index_ = index_at(batch_, number);
      run_matrix();
    }
  }

 private:
  enum Room : std::size_t { for_a, for_b, for_c, for_products, for_rounded, for_sums, rooms };

  /// The matrix of a tensor at this point of the batch, stretched to a shape if it is an addend.
  [[nodiscard]] Tile matrix(std::size_t slot, Shape<Int> shape = {}) const {
    const auto& [dtype, layout] = bound_.buffers()[slot];
    if (shape.empty()) shape = Shape<Int>(layout.shape.end() - 2, layout.shape.end());
    Shape<Int> whole = batch_;
    Shape<Int> corner = index_;
    for (const Int size : shape) whole.push_back(size), corner.push_back(0);
    const Layout<Int> all = broadcast(layout, whole).value();
    return {dtype,
            zeros_[slot] + address(all, corner) * info(dtype).bytes,
            shape,
            {all.strides.end() - 2, all.strides.end()}};
  }

  [[nodiscard]] Epilogue<Tile> epilogue(const Epilogue<Layout<Size>>& asked, std::size_t slots, const Shape<Int>& shape,
                                        std::pair<Int, Int> rows, std::pair<Int, Int> columns) const {
    return asked.placed([&](Addend addend, const Layout<Size>&) {
      return matrix(slots + addend, shape).part(0, rows).part(1, columns);
    });
  }

  Tile room(Room which, DType dtype, const Shape<Int>& shape) {
    auto& [storage, elements] = rooms_.at(which);
    if (elements < element_count(shape)) storage = allocate(dtype, elements = element_count(shape));
    return {dtype, storage.get(), shape, {std::max<Int>(shape[1], 1), 1}};
  }

  Tile for_blas(Room which, const Tile& tile) {
    if (tile.suits_blas(0) || tile.suits_blas(1)) return tile;
    Tile packed = room(which, compute_, tile.shape);
    convert(tile, packed);
    return packed;
  }

  void multiply(const Tile& a, const Tile& b, const Tile& c, bool accumulate) const {
    const auto as_matrix = [](const Tile& tile) {
      return Matrix{.leading = tile.strides[tile.suits_blas(1) ? 0 : 1], .transposed = !tile.suits_blas(1)};
    };
    if (a.shape[1] == 0) return void(std::fill_n(c.first, element_count(c.shape) * info(compute_).bytes, std::byte{0}));
    multiply_matrices({c.shape[0], c.shape[1], a.shape[1], 1, {}, accumulate},
                      {as_matrix(a), as_matrix(b), as_matrix(c)}, compute_, compute_, {a.first, b.first, c.first});
  }

  void run_matrix() {
    const Tile a = matrix(input_slots);
    if (std::max({a.shape[1], matrix(input_slots + 2).shape[1], matrix(input_slots + 1).shape[1]}) >
        std::numeric_limits<int>::max()) {
      throw Error("a fused step takes matrices of fewer than 2^31 columns");
    }
    const Tile b = for_blas(for_b, matrix(input_slots + 1));
    const Tile c = for_blas(for_c, matrix(input_slots + 2));
    const Tile output = matrix(output_slot);
    const Int terms = b.shape[1];
    const auto& between = std::get<BackToBack>(operation_.kind).between;
    for (Int row_tile = 0; row_tile < schedule_.rows.count_for(a.shape[0]); ++row_tile) {
      const auto rows = schedule_.rows.piece(a.shape[0], row_tile);
      const Tile factor = for_blas(for_a, a.part(0, rows));
      const Tile written = output.part(0, rows);
      const bool direct = written.suits_blas(1) && terms > 0;
      const Tile sums = direct ? written : room(for_sums, compute_, written.shape);
      if (terms == 0) multiply(factor.part(1, {0, 0}), c, sums, false);
      for (Int step = 0; step < schedule_.produced.count_for(terms); ++step) {
        const auto columns = schedule_.produced.piece(terms, step);
        const Tile products = room(for_products, compute_, {rows.second, columns.second});
        multiply(factor, b.part(1, columns), products, false);
        const DType kept = intermediate_type(operation_.dtype);
        const Tile rounded = kept == compute_ ? products : room(for_rounded, kept, products.shape);
        if (kept != compute_ || !between.empty()) {
          convert(products, rounded, epilogue(between, inner_addend_slots, {a.shape[0], terms}, rows, columns));
        }
        if (kept != compute_) convert(rounded, products);
        multiply(products, c.part(0, schedule_.consumed.piece(terms, step)), sums, step > 0);
      }
      if (direct && operation_.epilogue.empty()) continue;
      convert(sums, written, epilogue(operation_.epilogue, addend_slots, output.shape, rows, {0, output.shape[1]}));
    }
  }

  struct Held {
    Storage storage{nullptr, &std::free};
    Int elements = 0;
  };

  const BoundProgram& bound_;
  const Operation& operation_;
  const TileSchedule& schedule_;
  const std::vector<std::byte*>& zeros_;
  DType compute_;
  Shape<Int> batch_;
  Shape<Int> index_;
  std::array<Held, rooms> rooms_;
};

}  // namespace

void run_stages(const BoundProgram& bound, const Tensors& tensors, const PlanRunner& run) {
  bound.check_memory(tensors);
  if (is_empty(bound.buffers()[output_slot].layout.shape)) return;
  const Program& program = bound.proved().program();
  std::vector<std::byte*> zeros = tensors.zeros();
  if (program.fused) return FusedStep(bound, *program.fused, zeros).run();
  alignas(any_alignment) std::array<std::byte, sizeof(double)> one{};
  store_element(bound.buffers()[one_slot].dtype, zeros[one_slot] = one.data(), 1);
  std::vector<Storage> temporaries;
  for (const auto& [dtype, layout] : bound.buffers().subspan(zeros.size())) {
    const Int elements = is_empty(layout.shape) ? 0 : address_span(layout).highest + 1;
    zeros.push_back(temporaries.emplace_back(allocate(dtype, elements)).get());
  }
  for (auto stage = program.stages.begin(); const ProvedPlan& plan : bound.plans()) {
    const auto [a, b, c] = stage->slots;
    run(plan, {zeros[a], zeros[b], zeros[c], {zeros[stage->slot_of(bias)], zeros[stage->slot_of(residual)]}});
    ++stage;
  }
}

void run_on_cpu(const BoundProgram& bound, const Tensors& tensors) {
  run_stages(bound, tensors, [](const ProvedPlan& plan, const Memory& memory) { run_on_cpu(plan, memory); });
}

}  // namespace stridewise::lowering
