// The CPU's vector kernels, for whichever instruction set the including file is compiled for. See kernels.hpp.
#pragma once

#include <utility>

#include <stridewise/lowering/run/cpu/kernels.hpp>

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace stridewise::lowering::cpu {
namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class Real>
struct VectorOf {
  using Type [[gnu::vector_size(vector_bytes)]] = Real;
};
template <class Real>
using Vector = typename VectorOf<Real>::Type;
template <class Real>
constexpr Index width = vector_bytes / sizeof(Real);

constexpr Index least(Index a, Index b) { return a < b ? a : b; }

/// Moves the first `bytes` of a vector, a multiple of 4, and touches no memory beyond them. Other lanes load as 0.
#if defined(__AVX512F__)
inline __mmask16 mask_of(Index bytes) { return static_cast<__mmask16>((1U << (bytes / 4)) - 1); }
inline Vector<float> load_bytes(const void* from, Index bytes) { return _mm512_maskz_loadu_ps(mask_of(bytes), from); }
inline void store_bytes(void* to, Vector<float> value, Index bytes) {
  _mm512_mask_storeu_ps(to, mask_of(bytes), value);
}
#elif defined(__AVX2__)
inline __m256i mask_of(Index bytes) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(bytes)), _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
}
inline Vector<float> load_bytes(const void* from, Index bytes) {
  return _mm256_maskload_ps(static_cast<const float*>(from), mask_of(bytes));
}
inline void store_bytes(void* to, Vector<float> value, Index bytes) {
  _mm256_maskstore_ps(static_cast<float*>(to), mask_of(bytes), value);
}
#else
[[gnu::noinline]] Vector<float> load_bytes(const void* from, Index bytes) {
  Vector<float> value{};
  __builtin_memcpy(&value, from, static_cast<std::size_t>(bytes));
  return value;
}
[[gnu::noinline]] void store_bytes(void* to, Vector<float> value, Index bytes) {
  __builtin_memcpy(to, &value, static_cast<std::size_t>(bytes));
}
#endif

template <class Real>
[[gnu::always_inline]] inline Vector<Real> load(const Real* from, Index lanes = width<Real>) {
  Vector<Real> value;
  if (lanes < width<Real>) return reinterpret_cast<Vector<Real>>(load_bytes(from, lanes * Index{sizeof(Real)}));
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class Real>
[[gnu::always_inline]] inline void store(Real* to, Vector<Real> value, Index lanes = width<Real>) {
  if (lanes < width<Real>) return store_bytes(to, reinterpret_cast<Vector<float>>(value), lanes * Index{sizeof(Real)});
  __builtin_memcpy(to, &value, sizeof value);
}

/// Of two rows that are `distance` apart, exchanges the off-diagonal blocks of that size.
template <int distance, class Row, int... lane>
[[gnu::always_inline]] inline void exchange_blocks(Row& upper, Row& lower, std::integer_sequence<int, lane...>) {
  constexpr int lanes = sizeof...(lane);
  const Row first = __builtin_shufflevector(upper, lower, ((lane & distance) != 0 ? lanes + lane - distance : lane)...);
  lower = __builtin_shufflevector(upper, lower, ((lane & distance) != 0 ? lanes + lane : lane + distance)...);
  upper = first;
}

template <class Real, int distance = width<Real> / 2>
[[gnu::always_inline]] inline void transpose(Vector<Real>* rows) {
#pragma GCC unroll 16
  for (int row = 0; row < width<Real>; ++row) {
    if ((row & distance) != 0) continue;
    exchange_blocks<distance>(rows[row], rows[row + distance], std::make_integer_sequence<int, width<Real>>());
  }
  if constexpr (distance > 1) transpose<Real, distance / 2>(rows);
}

template <class Real, int distance = width<Real> / 2>
[[gnu::always_inline]] inline Real sum_of_lanes(Vector<Real> value) {
  Vector<Real> other = value;
  exchange_blocks<distance>(value, other, std::make_integer_sequence<int, width<Real>>());
  if constexpr (distance > 1) return sum_of_lanes<Real, distance / 2>(value + other);
  return value[0] + other[0];
}

template <class Real>
[[gnu::always_inline]] inline void transpose_block(const Real* from, Index from_step, Real* to, Index to_step,
                                                   Index rows, Index columns) {
  Vector<Real> block[width<Real>];
#pragma GCC unroll 16
  for (int column = 0; column < width<Real>; ++column) {
    block[column] = load(from, rows);
    if (column + 1 < columns) from += from_step;
  }
  transpose<Real>(block);
#pragma GCC unroll 16
  for (int row = 0; row < width<Real>; ++row) {
    if (row < rows) store(to + row * to_step, block[row], columns);
  }
}

template <class Real>
void copy_transposed(const Planes planes, const Real* from, Real* to) {
  constexpr Index side = width<Real>;
  for (Index column = 0; column < planes.columns; column += side) {
    for (Index row = 0; row < planes.rows; row += side) {
      const Real* source = from + column * planes.column.from + row;
      Real* destination = to + row * planes.row.to + column;
      if (row + side <= planes.rows && column + side <= planes.columns) {
        transpose_block(source, planes.column.from, destination, planes.row.to, side, side);
      } else {
        transpose_block(source, planes.column.from, destination, planes.row.to, least(side, planes.rows - row),
                        least(side, planes.columns - column));
      }
    }
  }
}

template <class Element>
void copy_planes(const Planes& given, const void* from_zero, void* to_zero) {
  const Planes planes = given;
  for (const Hop* origin = planes.origins; origin < planes.origins + planes.origin_count; ++origin) {
    const Element* from = static_cast<const Element*>(from_zero) + origin->from;
    Element* to = static_cast<Element*>(to_zero) + origin->to;
    if constexpr (sizeof(Element) >= 4) {
      if (planes.kind == Planes::Kind::transposed) {
        copy_transposed(planes, from, to);
        continue;
      }
    }
    for (Index row = 0; row < planes.rows; ++row, from += planes.row.from, to += planes.row.to) {
      if (planes.kind != Planes::Kind::runs) {
        for (Index column = 0; column < planes.columns; ++column)
          __builtin_memcpy(to + column * planes.column.to, from + column * planes.column.from, sizeof(Element));
      } else if constexpr (sizeof(Element) < 4) {
        __builtin_memcpy(to, from, static_cast<std::size_t>(planes.columns) * sizeof(Element));
      } else {
        for (Index column = 0; column < planes.columns; column += width<Element>)
          store(to + column, load(from + column, planes.columns - column), planes.columns - column);
      }
    }
  }
}

/// Steps of a sum between two requests for cache lines.
constexpr Index steps_per_request = 8;

/// The products of one matrix, a register tile at a time.
template <class Real, Lanes lanes>
struct Multiplier {
  static constexpr RegisterTile most = register_tile(lanes, vector_bytes);
  static constexpr Index terms_per_step = lanes == Lanes::terms ? width<Real> : 1;

  Products products;
  Index lines_per_request = 0;
  const Real* left = nullptr;
  const Real* right = nullptr;
  Real* result = nullptr;
  Index batch_lanes = 0;

  [[gnu::always_inline]] void request_lines() {
    Lines& lines = products.ahead[products.ahead[0].next == products.ahead[0].end ? 1 : 0];
    const Index* const end = lines.next + least(lines_per_request, lines.end - lines.next);
    for (const Index* line = lines.next; line < end; ++line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the line may lie outside the operand.
      __builtin_prefetch(reinterpret_cast<const void*>(lines.base + static_cast<std::uintptr_t>(*line)), 0, 2);
    }
    lines.next = end;
  }

  template <int rows, int columns>
  [[gnu::noinline]] void tile(const Place* row_places, const Place* column_places) {
    Vector<Real> sums[rows][columns];
    const Real* lefts[rows];
    const Real* rights[columns];
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      lefts[row] = left + row_places[row].left;
#pragma GCC unroll 8
      for (int column = 0; column < columns; ++column) {
        sums[row][column] = Vector<Real>{};
        rights[column] = right + column_places[column].right;
        if (lanes != Lanes::terms)
          __builtin_prefetch(result + row_places[row].result + column_places[column].result, 1);
      }
    }
    const Index left_step = products.left_step * terms_per_step;
    const Index right_step = products.right_step * terms_per_step;
    Index left_at = 0;
    Index right_at = 0;
    const auto step = [&](Index used) __attribute__((always_inline)) {
      Vector<Real> factors[columns];
#pragma GCC unroll 8
      for (int column = 0; column < columns; ++column) factors[column] = load(rights[column] + right_at, used);
#pragma GCC unroll 8
      for (int row = 0; row < rows; ++row) {
        const Vector<Real> factor =
            lanes == Lanes::columns ? lefts[row][left_at] - Vector<Real>{} : load(lefts[row] + left_at, used);
#pragma GCC unroll 8
        for (int column = 0; column < columns; ++column) sums[row][column] += factor * factors[column];
      }
      left_at += left_step;
      right_at += right_step;
    };
    Index steps = products.terms / terms_per_step;
    if (lanes == Lanes::batch && batch_lanes < width<Real>) {
      for (; steps > 0; --steps) step(batch_lanes);
    }
    if (lines_per_request > 0) request_lines();
    while (steps > 0) {
      const Index stretch = lines_per_request > 0 ? least(steps, steps_per_request) : steps;
      for (Index count = stretch; count > 0; --count) step(width<Real>);
      steps -= stretch;
      if (steps > 0) request_lines();
    }
    if (products.terms % terms_per_step != 0) step(products.terms % terms_per_step);

    const bool accumulate = products.accumulate;
    Real* const corner = result;
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      Real* const line = corner + row_places[row].result;
#pragma GCC unroll 8
      for (int column = 0; column < columns; ++column) {
        Real* const to = line + column_places[column].result;
        if constexpr (lanes == Lanes::terms) {
          *to = sum_of_lanes<Real>(sums[row][column]) + (accumulate ? *to : 0);
        } else {
          const Index used = lanes == Lanes::batch ? batch_lanes : column_places[column].lanes;
          store(to, accumulate ? sums[row][column] + load(to, used) : sums[row][column], used);
        }
      }
    }
  }

  /// Few sizes of tile keep the build short: those of the remainders are powers of two.
  static constexpr int smaller(int size) { return size == 6 ? 4 : size / 2; }

  template <int rows, int columns = most.columns>
  void tiles_of_row(const Place* row_places, Index column = 0) {
    for (; column + columns <= products.columns.count; column += columns)
      tile<rows, columns>(row_places, products.columns.first + column);
    if constexpr (columns > 1) tiles_of_row<rows, smaller(columns)>(row_places, column);
  }

  template <int rows = most.rows>
  void tiles_of_matrix(Index row = 0) {
    for (; row + rows <= products.rows.count; row += rows) tiles_of_row<rows>(products.rows.first + row);
    if constexpr (rows > 1) tiles_of_matrix<smaller(rows)>(row);
  }

  void stream() const {
    const Products given = products;
    for (const Place* place = given.matrices.first; place < given.matrices.first + given.matrices.count; ++place) {
      const Real* const a = static_cast<const Real*>(given.left) + place->left;
      const Real* const b = static_cast<const Real*>(given.right) + place->right;
      Real* const c = static_cast<Real*>(given.result) + place->result;
      Vector<Real> sum = given.accumulate ? load(c, place->lanes) : Vector<Real>{};
      for (Index term = 0; term < given.terms; ++term)
        sum += load(a + term * given.left_step, place->lanes) * load(b + term * given.right_step, place->lanes);
      store(c, sum, place->lanes);
    }
  }

  void run() {
    if (lanes == Lanes::batch && products.rows.count * products.columns.count == 1 &&
        products.terms <= most_streamed_terms)
      return stream();
    const auto pieces = [](Index count, Index each) { return (count + each - 1) / each; };
    const Index lines =
        (products.ahead[0].end - products.ahead[0].next) + (products.ahead[1].end - products.ahead[1].next);
    if (lines > 0) {
      lines_per_request = pieces(lines, products.matrices.count * pieces(products.rows.count, most.rows) *
                                            pieces(products.columns.count, most.columns) *
                                            pieces(products.terms, terms_per_step * steps_per_request));
    }
    for (Index number = 0; number < products.matrices.count; ++number) {
      const Place& matrix = products.matrices.first[number];
      left = static_cast<const Real*>(products.left) + matrix.left;
      right = static_cast<const Real*>(products.right) + matrix.right;
      result = static_cast<Real*>(products.result) + matrix.result;
      batch_lanes = matrix.lanes;
      tiles_of_matrix();
    }
  }
};

template <class Real>
void multiply(const Products& products) {
  if (products.lanes == Lanes::columns) return Multiplier<Real, Lanes::columns>{products}.run();
  if (products.lanes == Lanes::batch) return Multiplier<Real, Lanes::batch>{products}.run();
  Multiplier<Real, Lanes::terms>{products}.run();
}

constexpr Kernels kernels_named(const char* name) {
  return {name,
          vector_bytes,
          {copy_planes<std::uint8_t>, copy_planes<std::uint16_t>, copy_planes<float>, copy_planes<double>},
          {multiply<float>, multiply<double>}};
}

}  // namespace
}  // namespace stridewise::lowering::cpu
