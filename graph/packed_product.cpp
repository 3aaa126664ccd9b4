// The interpreter's way through a large contraction: pack both factors densely, and let BLAS multiply them.
#include <algorithm>
#include <climits>

#include <cblas.h>
#include <stridewise/graph/evaluator.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

constexpr Int least_products = 1 << 12;
/// How many multiplications in BLAS take the time of one interpreted step.
constexpr Int products_per_step = 256;

using Loops = std::vector<Loop>;

Int points(const Loops& loops) {
  Int count = 1;
  for (const Loop& loop : loops) count = checked_mul(count, std::max<Int>(loop.extent.constant().value_or(0), 0));
  return count;
}

Loops chained(Loops first, const Loops& second, const Loops& third) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

}  // namespace

std::optional<std::vector<Number>> Evaluator::multiply_matrices(const Scalar& term, std::span<const Loop> loops) {
  if (precision_ != Precision::f64 || !is_float(term->type) || term->kind != Term::Kind::reduce ||
      term->function != Function::add || !term->condition.is_true()) {
    return std::nullopt;
  }
  const Term& body = *term->operands[0];
  if (body.kind != Term::Kind::apply || body.function != Function::multiply) return std::nullopt;
  const Symbols in_left = free_symbols(body.operands[0]);
  const Symbols in_right = free_symbols(body.operands[1]);
  Loops batch;
  Loops rows;
  Loops columns;
  for (const Loop& loop : loops) {
    (!in_right.contains(loop.name()) ? rows : in_left.contains(loop.name()) ? batch : columns).push_back(loop);
  }
  const Loops result_loops = chained(batch, rows, columns);
  const Int m = points(rows);
  const Int n = points(columns);
  const Int k = points(term->loops);
  const Int products = checked_mul(points(result_loops), k);
  if (products < least_products || std::max({m, n, k}) > INT_MAX) return std::nullopt;
  budget_.spend(products / products_per_step + points(result_loops));

  const auto packed = [&](const Scalar& factor, const Loops& order) {
    const std::vector<Number> values = tabulate(factor, order);
    return std::vector<double>(values.begin(), values.end());
  };
  const std::vector<double> left = packed(body.operands[0], chained(batch, rows, term->loops));
  const std::vector<double> right = packed(body.operands[1], chained(batch, term->loops, columns));
  std::vector<double> result(points(result_loops));
  for (Int matrix = 0; matrix < points(batch); ++matrix) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, static_cast<int>(m), static_cast<int>(n),
                static_cast<int>(k), 1, &left[matrix * m * k], static_cast<int>(k), &right[matrix * k * n],
                static_cast<int>(n), 0, &result[matrix * m * n], static_cast<int>(n));
  }

  // The products are in the order batch, rows, columns. Reading them through `loops` restores the caller's order.
  const Array products_array{term->type, {std::ssize(result)}, {result.begin(), result.end()}};
  Sizes extents(result_loops.size());
  std::ranges::transform(result_loops, extents.begin(), &Loop::extent);
  Evaluator reorder([&](const std::string&) -> const Array& { return products_array; }, precision_, budget_);
  return reorder.tabulate(make_read(term->type, "", {flat_position(variables_of(result_loops), extents)}, {}), loops);
}

}  // namespace stridewise
