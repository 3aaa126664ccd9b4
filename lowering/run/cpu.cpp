#include <algorithm>
#include <cstring>
#include <memory>

#include <cblas.h>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/planner/loops.hpp>
#include <stridewise/lowering/run/cpu.hpp>

namespace stridewise::lowering {
namespace {

using Bytes = PerOperand<std::byte*>;

/// Takes the last loop out, to be run without a call for each point.
Loop take_last(Loops& loops) {
  if (loops.empty()) return {};
  Loop last = loops.back();
  loops.pop_back();
  return last;
}

/// In square blocks, so that both the reads and the writes of a transposition stay in the cache.
template <std::size_t bytes>
void copy_plane(const Loop& rows, const Loop& columns, const std::byte* from, std::byte* to) {
  constexpr Int block = 32;
  constexpr auto width = static_cast<Int>(bytes);
  for (Int first_row = 0; first_row < rows.extent; first_row += block) {
    for (Int first_column = 0; first_column < columns.extent; first_column += block) {
      for (Int row = first_row; row < std::min(rows.extent, first_row + block); ++row) {
        for (Int column = first_column; column < std::min(columns.extent, first_column + block); ++column) {
          std::memcpy(to + (row * rows.strides[result] + column * columns.strides[result]) * width,
                      from + (row * rows.strides[left] + column * columns.strides[left]) * width, bytes);
        }
      }
    }
  }
}

void run_copy(const Nest& nest, DType from_type, DType to_type, const Bytes& firsts) {
  const Int from_bytes = info(from_type).bytes;
  const Int to_bytes = info(to_type).bytes;
  Loops outer = nest.kept;
  if (from_type != to_type) {
    return for_each_point(outer, {}, [&](const PerOperand<Int>& at) {
      store_element(to_type, firsts[result] + at[result] * to_bytes,
                    load_element(from_type, firsts[left] + at[left] * from_bytes));
    });
  }
  const Loop columns = take_last(outer);
  if (columns.strides[left] == 1 && columns.strides[result] == 1) {
    return for_each_point(outer, {}, [&](const PerOperand<Int>& at) {
      std::copy_n(firsts[left] + at[left] * to_bytes, columns.extent * to_bytes,
                  firsts[result] + at[result] * to_bytes);
    });
  }
  if (const Loop* along_source = fastest(outer, left))
    std::swap(outer[static_cast<std::size_t>(along_source - outer.data())], outer.back());
  const Loop rows = take_last(outer);
  const auto plane = to_bytes == 8   ? copy_plane<8>
                     : to_bytes == 4 ? copy_plane<4>
                     : to_bytes == 2 ? copy_plane<2>
                                     : copy_plane<1>;
  for_each_point(outer, {}, [&](const PerOperand<Int>& at) {
    plane(rows, columns, firsts[left] + at[left] * to_bytes, firsts[result] + at[result] * to_bytes);
  });
}

/// Integers are summed with wrapping, and floats in f64.
void run_products(const Nest& nest, DType inputs, DType results, const Bytes& firsts, bool accumulate) {
  const Int input_bytes = info(inputs).bytes;
  Loops summed = nest.summed;
  const Loop inner = take_last(summed);
  double sum = 0;
  std::uint32_t whole = 0;
  const auto add = [&](double a, double b) {
    if (is_float(inputs)) sum += a * b;
    if (!is_float(inputs)) whole += static_cast<std::uint32_t>(static_cast<Int>(a) * static_cast<Int>(b));
  };
  const std::function<void(const PerOperand<Int>&)> add_row = [&](const PerOperand<Int>& at) {
    for (Int term = 0; term < inner.extent; ++term) {
      add(load_element(inputs, firsts[left] + (at[left] + term * inner.strides[left]) * input_bytes),
          load_element(inputs, firsts[right] + (at[right] + term * inner.strides[right]) * input_bytes));
    }
  };
  for_each_point(nest.kept, {}, [&](const PerOperand<Int>& at) {
    std::byte* const element = firsts[result] + at[result] * info(results).bytes;
    sum = whole = 0;
    if (accumulate) add(load_element(results, element), 1);
    for_each_point(summed, at, add_row);
    store_element(results, element, is_float(inputs) ? sum : whole);
  });
}

template <class Real, class Routine>
void call_blas(Routine routine, const Call& call, const PerOperand<Matrix>& matrices, const Bytes& firsts) {
  const auto& [a, b, c] = matrices;
  const auto narrow = [](Int value) { return static_cast<blasint>(value); };
  routine(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans, b.transposed ? CblasTrans : CblasNoTrans,
          narrow(call.m), narrow(call.n), narrow(call.k), Real{1}, reinterpret_cast<const Real*>(firsts[left]),
          narrow(a.leading), reinterpret_cast<const Real*>(firsts[right]), narrow(b.leading),
          call.accumulate ? Real{1} : Real{0}, reinterpret_cast<Real*>(firsts[result]), narrow(c.leading));
}

void run_gemm(const Gemm& gemm, DType inputs, DType results, const Bytes& zeros) {
  Loops matrices = gemm.pointer_array;
  matrices.push_back(loops_of(gemm).batch);
  for_each_call(gemm, [&](const Call& call) {
    matrices.back().extent = call.batch;
    for_each_point(matrices, call.offsets, [&](const PerOperand<Int>& at) {
      multiply_matrices(call, gemm.matrices, inputs, results,
                        {zeros[left] + at[left] * info(inputs).bytes, zeros[right] + at[right] * info(inputs).bytes,
                         zeros[result] + at[result] * info(results).bytes});
    });
  });
}

}  // namespace

void multiply_matrices(const Call& call, const PerOperand<Matrix>& matrices, DType inputs, DType results,
                       const Bytes& firsts) {
  if (inputs == DType::f32) return call_blas<float>(cblas_sgemm, call, matrices, firsts);
  if (inputs == DType::f64) return call_blas<double>(cblas_dgemm, call, matrices, firsts);
  const Gemm one{.m = {call.m, call.m}, .n = {call.n, call.n}, .k = {call.k, call.k}, .matrices = matrices};
  run_products(meaning(one), inputs, results, firsts, call.accumulate);
}

void run_on_cpu(const ProvedPlan& proved, const Memory& memory) {
  proved.check_memory(memory.left, memory.right, memory.result);
  // The checker has shown that no step writes an input.
  std::vector<std::byte*> buffers{const_cast<std::byte*>(memory.left), const_cast<std::byte*>(memory.right),
                                  memory.result};
  std::vector<std::unique_ptr<std::byte[]>> scratch;
  for (const Scratch& needed : proved.plan().scratch) {
    const auto bytes = static_cast<std::size_t>(checked_mul(needed.elements, info(needed.dtype).bytes));
    buffers.push_back(scratch.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get());
  }
  for (const Step& step : proved.plan().steps) {
    const Nest nest = meaning(step);
    const DType inputs = proved.type_of(nest.starts[left]);
    const DType results = proved.type_of(nest.starts[result]);
    Bytes zeros{};
    Bytes firsts{};
    for (const Operand operand : all_operands) {
      if (nest.copy && operand == right) continue;
      zeros[operand] = buffers[nest.starts[operand].buffer];
      firsts[operand] = zeros[operand] + nest.starts[operand].offset * info(operand == result ? results : inputs).bytes;
    }
    if (const Gemm* gemm = std::get_if<Gemm>(&step)) {
      run_gemm(*gemm, inputs, results, zeros);
    } else if (nest.copy) {
      run_copy(nest, inputs, results, firsts);
    } else {
      run_products(nest, inputs, results, firsts, false);
    }
  }
}

}  // namespace stridewise::lowering
