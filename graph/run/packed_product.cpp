// The interpreter's way through a large contraction. The smaller factor is packed whole, and the larger a panel at a
// time, so that a weight is never copied out of its file.
#include <algorithm>
#include <mutex>

#include <cblas.h>
#include <stridewise/graph/memory_cap.hpp>
#include <stridewise/graph/run/tables.hpp>

namespace stridewise {
namespace {

/// How many multiplications take the time of one interpreted step.
template <class Real>
constexpr Int products_per_step = std::is_same_v<Real, double> ? 256 : 8;
constexpr Int panel_elements = 1 << 15;
/// With many rows on the other side, thin panels would starve BLAS.
constexpr Int thick_panel_rows = 256;

using Axes = std::vector<std::size_t>;

template <class Real>
struct Matrix {
  Real* data;
  Int row_step;
  Int column_step;

  [[nodiscard]] Matrix transposed() const { return {data, column_step, row_step}; }
  Real& operator()(Int row, Int column) const { return data[row * row_step + column * column_step]; }
};

/// `c += a @ b`, where each matrix has a step of 1.
void accumulate(Int m, Int n, Int k, Matrix<const double> a, Matrix<const double> b, Matrix<double> c) {
  if (c.column_step != 1) return accumulate(n, m, k, b.transposed(), a.transposed(), c.transposed());
  const auto flag = [](const auto& matrix) { return matrix.column_step == 1 ? CblasNoTrans : CblasTrans; };
  const auto leading = [](const auto& matrix, Int rows, Int columns) {
    return static_cast<int>(matrix.column_step == 1 ? std::max(matrix.row_step, columns)
                                                    : std::max(matrix.column_step, rows));
  };
  const BlasMemory memory;
  cblas_dgemm(CblasRowMajor, flag(a), flag(b), static_cast<int>(m), static_cast<int>(n), static_cast<int>(k), 1, a.data,
              leading(a, m, k), b.data, leading(b, k, n), 1, c.data, leading(c, m, n));
}

/// Four sums at a time, which is what the registers for long double hold.
template <class Panel>
void accumulate(Int m, Int n, Int k, Matrix<const Number> a, Matrix<const Panel> b, Matrix<Number> c) {
  for (Int row = 0; row < m; ++row) {
    for (Int first = 0; first < n; first += 4) {
      const auto column = [&](Int offset) { return &b(0, std::min(first + offset, n - 1)); };
      const std::array columns{column(0), column(1), column(2), column(3)};
      std::array<Number, 4> sums{};
      for (Int at = 0; at < k; ++at) {
        const Number factor = a(row, at);
        sums = {sums[0] + factor * columns[0][at * b.row_step], sums[1] + factor * columns[1][at * b.row_step],
                sums[2] + factor * columns[2][at * b.row_step], sums[3] + factor * columns[3][at * b.row_step]};
      }
      for (Int offset = 0; offset < std::min<Int>(4, n - first); ++offset) c(row, first + offset) += sums[offset];
    }
  }
}

/// Keeps BLAS to the calling thread while any of these lives. Its own threads wait by spinning, which makes a product
/// many times slower wherever the cores have other work.
class SerialBlas {
 public:
  SerialBlas() {
    const std::scoped_lock lock(mutex_);
    if (users_++ > 0) return;
    threads_ = openblas_get_num_threads();
    openblas_set_num_threads(1);
  }
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas() {
    const std::scoped_lock lock(mutex_);
    if (--users_ == 0) openblas_set_num_threads(threads_);
  }

 private:
  static inline std::mutex mutex_;
  static inline int users_ = 0;
  static inline int threads_ = 1;
};

Axes chained(Axes first, const Axes& second, const Axes& third) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

Int points(const Values& table, const Axes& axes) {
  Int count = 1;
  for (const std::size_t axis : axes) count *= table.shape[axis];
  return count;
}

/// `right` is the larger factor, and `Panel` holds each of its elements exactly.
template <class Real, class Panel>
Values multiplied(const Values& left, const Values& right, std::span<const std::size_t> summed, Budget& budget) {
  Axes batch;
  Axes rows;
  Axes columns;
  Axes inner;
  Extents shape(left.shape.size(), 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (left.shape[axis] == 1 && right.shape[axis] == 1) continue;
    if (std::ranges::count(summed, axis) > 0) {
      inner.push_back(axis);
    } else {
      (right.shape[axis] == 1 ? rows : left.shape[axis] == 1 ? columns : batch).push_back(axis);
      shape[axis] = std::max(left.shape[axis], right.shape[axis]);
    }
  }
  const Int m = points(left, rows);
  const Int n = points(right, columns);
  const Int k = points(left, inner);
  const Int matrices = points(left, batch);
  budget.spend(left.count() / 8);

  // The result and the panels take the order in which they lie, or will be read.
  const bool rows_last = !rows.empty() && !columns.empty() && rows.back() > columns.back();
  const bool inner_last = inner.empty() || columns.empty() ||
                          std::abs(right.strides[inner.back()]) <= std::abs(right.strides[columns.back()]);
  auto [result, sums] = Values::allocate<Real>(shape);
  std::fill_n(sums, result.count(), 0);
  const Axes order = rows_last ? chained(batch, columns, rows) : chained(batch, rows, columns);
  const Extents strides = row_major_strides(with_axes(result, order).shape);
  for (std::size_t axis = 0; axis < order.size(); ++axis) result.strides[order[axis]] = strides[axis];

  const Values small = with_axes(left, chained(batch, rows, inner));
  const Values large = with_axes(right, inner_last ? chained(batch, columns, inner) : chained(batch, inner, columns));
  const Int width = inner_last ? k : n;
  const Int height = inner_last ? n : k;
  const Int panel_rows = std::max(panel_elements / width, std::min(4 * m, thick_panel_rows));
  std::vector<Real> packed;
  std::vector<Panel> panel;
  const SerialBlas serial;
  for (Int matrix = 0; matrix < matrices; ++matrix) {
    const Matrix<const Real> a{small.range(matrix * m * k, m * k, packed), k, 1};
    const Matrix<Real> c{sums + matrix * m * n, rows_last ? 1 : n, rows_last ? m : 1};
    for (Int first = 0; first < height; first += panel_rows) {
      const Int taken = std::min(panel_rows, height - first);
      budget.spend(taken * width * (m + 16) / products_per_step<Real>);
      const Matrix<const Panel> b{large.range((matrix * height + first) * width, taken * width, panel), width, 1};
      if (inner_last) {
        accumulate(m, taken, k, a, b.transposed(), {&c(0, first), c.row_step, c.column_step});
      } else {
        accumulate(m, n, taken, {&a(0, first), k, 1}, b, c);
      }
    }
  }
  return std::move(result);
}

}  // namespace

Values with_axes(const Values& table, std::span<const std::size_t> axes) {
  Values view = table;
  view.shape = view.strides = Extents(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    view.shape[axis] = table.shape[axes[axis]];
    view.strides[axis] = table.strides[axes[axis]];
  }
  return view;
}

template <class Real>
Values packed_product(const Values& left, const Values& right, std::span<const std::size_t> summed, Budget& budget) {
  if (left.count() > right.count()) return packed_product<Real>(right, left, summed, budget);
  return right.storage == Values::Storage::stored && is_float(right.stored_type)
             ? multiplied<Real, double>(left, right, summed, budget)
             : multiplied<Real, Real>(left, right, summed, budget);
}

template Values packed_product<double>(const Values&, const Values&, std::span<const std::size_t>, Budget&);
template Values packed_product<Number>(const Values&, const Values&, std::span<const std::size_t>, Budget&);

}  // namespace stridewise
