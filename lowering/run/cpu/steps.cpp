#include <algorithm>

#include <cblas.h>
#include <stridewise/algebra/stop.hpp>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/memory_cap.hpp>
#include <stridewise/lowering/planner/loops.hpp>
#include <stridewise/lowering/run/cpu.hpp>
#include <stridewise/lowering/run/cpu/product.hpp>
#include <stridewise/lowering/run/cpu/steps.hpp>
#include <stridewise/lowering/run/cpu/threads.hpp>

namespace stridewise::lowering {
namespace cpu {
namespace {

double real(Int value) { return static_cast<double>(value); }

/// Takes the last loop out, to be run without a call for each point.
Loop take_last(Loops& loops) {
  if (loops.empty()) return {};
  Loop last = loops.back();
  loops.pop_back();
  return last;
}

/// Integers are summed with wrapping, and floats in f64.
void run_products(const Nest& nest, DType inputs, DType results, const Bytes& firsts, bool accumulate) {
  const Int input_bytes = info(inputs).bytes;
  const Int result_bytes = info(results).bytes;
  Loops summed = nest.summed;
  const Loop inner = take_last(summed);
  double sum = 0;
  std::uint32_t whole = 0;
  const auto add = [&](double a, double b) {
    if (is_float(inputs)) sum += a * b;
    if (!is_float(inputs)) whole += static_cast<std::uint32_t>(static_cast<Int>(a) * static_cast<Int>(b));
  };
  const std::function<void(const PerOperand<Int>&)> add_row = [&](const PerOperand<Int>& at) {
    Stoppable::check();
    if (inputs == DType::i32) {
      const auto* const a = reinterpret_cast<const std::uint32_t*>(firsts[left]) + at[left];
      const auto* const b = reinterpret_cast<const std::uint32_t*>(firsts[right]) + at[right];
      std::uint32_t row = 0;
      for (Int term = 0; term < inner.extent; ++term)
        row += a[term * inner.strides[left]] * b[term * inner.strides[right]];
      whole += row;
      return;
    }
    for (Int term = 0; term < inner.extent; ++term) {
      add(load_element(inputs, firsts[left] + (at[left] + term * inner.strides[left]) * input_bytes),
          load_element(inputs, firsts[right] + (at[right] + term * inner.strides[right]) * input_bytes));
    }
  };
  for_each_point(nest.kept, {}, [&](const PerOperand<Int>& at) {
    std::byte* const element = firsts[result] + at[result] * result_bytes;
    sum = whole = 0;
    if (accumulate) add(load_element(results, element), 1);
    for_each_point(summed, at, add_row);
    store_element(results, element, is_float(inputs) ? sum : whole);
  });
}

void run_conversion(const Nest& nest, DType from, DType to, const Bytes& firsts) {
  Loops outer = nest.kept;
  const Loop inner = take_last(outer);
  const Int from_bytes = info(from).bytes;
  const Int to_bytes = info(to).bytes;
  for_each_point(outer, {}, [&](const PerOperand<Int>& at) {
    Stoppable::check();
    for (Int place = 0; place < inner.extent; ++place) {
      store_element(to, firsts[result] + (at[result] + place * inner.strides[result]) * to_bytes,
                    load_element(from, firsts[left] + (at[left] + place * inner.strides[left]) * from_bytes));
    }
  });
}

/// Products of narrow floats on the vector kernel, between dense copies in f32.
struct WidenedProducts {
  /// Nothing where the copies would cost more than they save.
  static std::optional<WidenedProducts> of(Nest nest, DType inputs, DType results, const Machine& machine) {
    constexpr double least_products_an_element = 2;
    constexpr double most_elements = 1 << 29;
    if (nest.copy || !is_float(inputs) || compute_type(inputs) != DType::f32) return std::nullopt;
    PerOperand<Nest> conversions;
    double elements = 0;
    for (const Operand operand : all_operands) {
      conversions[operand] = made_dense(nest, operand);
      elements += real(count(conversions[operand].kept));
    }
    const double products = real(count(nest.kept)) * real(count(nest.summed));
    if (products == 0 || products < least_products_an_element * elements || elements > most_elements)
      return std::nullopt;
    const Product product(best_tiling(normalize(nest), sizeof(float), machine), sizeof(float), *machine.kernels);
    return WidenedProducts{conversions, product, inputs, results};
  }

  void operator()(const Bytes& firsts) const {
    PerOperand<std::vector<float>> copies;
    Bytes wide;
    for (const Operand operand : all_operands) {
      copies[operand].resize(static_cast<std::size_t>(count(conversions[operand].kept)));
      wide[operand] = reinterpret_cast<std::byte*>(copies[operand].data());
    }
    for (const Operand input : {left, right})
      run_conversion(conversions[input], inputs, DType::f32, {firsts[input], nullptr, wide[input]});
    product.run(wide);
    run_conversion(conversions[result], DType::f32, results, {wide[result], nullptr, firsts[result]});
  }

  PerOperand<Nest> conversions;
  Product product;
  DType inputs, results;

 private:
  /// Gives the operand dense strides in the order of its own. The result is the copy to those, or for the result back.
  static Nest made_dense(Nest& nest, Operand operand) {
    std::vector<Loop*> moving;
    for (Loops* loops : {&nest.kept, &nest.summed}) {
      for (Loop& loop : *loops) {
        if (loop.strides[operand] != 0) moving.push_back(&loop);
      }
    }
    std::ranges::sort(moving, {}, [&](const Loop* loop) { return std::abs(loop->strides[operand]); });
    Nest conversion{.copy = true};
    for (Int stride = 1; Loop* const loop : moving) {
      PerOperand<Int> strides{std::exchange(loop->strides[operand], stride), 0, stride};
      if (operand == result) std::swap(strides[left], strides[result]);
      if (loop->extent != 1) conversion.kept.insert(conversion.kept.begin(), {loop->extent, strides});
      stride = checked_mul(stride, loop->extent);
    }
    return conversion;
  }
};

template <class Real, class Routine>
void call_blas(Routine routine, const Call& call, const PerOperand<Matrix>& matrices, const Bytes& firsts) {
  const auto& [a, b, c] = matrices;
  const auto narrow = [](Int value) { return static_cast<blasint>(value); };
  const BlasMemory memory;
  routine(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans, b.transposed ? CblasTrans : CblasNoTrans,
          narrow(call.m), narrow(call.n), narrow(call.k), Real{1}, reinterpret_cast<const Real*>(firsts[left]),
          narrow(a.leading), reinterpret_cast<const Real*>(firsts[right]), narrow(b.leading),
          call.accumulate ? Real{1} : Real{0}, reinterpret_cast<Real*>(firsts[result]), narrow(c.leading));
}

bool is_blas_type(DType type) { return type == DType::f32 || type == DType::f64; }

bool has_vector_kernel(const Nest& nest, DType inputs, DType results) {
  return inputs == results && count(nest.kept) > 0 && (nest.copy || (is_blas_type(inputs) && count(nest.summed) > 0));
}

/// The loops whose points are matrices that can be made at the same time.
Loops independent_loops(const Gemm& gemm) {
  Loops loops = gemm.repeats;
  loops.insert(loops.end(), gemm.pointer_array.begin(), gemm.pointer_array.end());
  loops.push_back(loops_of(gemm).batch);
  return loops;
}

Work plain_work(const Nest& nest, const Machine& machine) {
  Work work;
  work[Work::plain_product] = real(count(nest.kept)) * (real(count(nest.summed)) + 2);
  return shared_among_threads(work, 1, machine).first;
}

/// OpenBLAS shares a large call among its own threads. Smaller calls are shared among ours, if this says so.
std::pair<Work, bool> library_work(const Gemm& gemm, const Nest& nest, DType inputs, const Machine& machine) {
  // With AVX-512 it has kernels for small matrices, which neither copy them nor use threads.
  const double most_small_products = machine.kernels->vector_bytes == 64 ? 1e6 : 1 << 18;
  if (!is_blas_type(inputs)) return {plain_work(nest, machine), false};
  const Int bytes = info(inputs).bytes;
  const Int width = machine.kernels->vector_bytes / bytes;
  const auto longest = [](const Extent& extent) { return std::clamp<Int>(extent.total, 1, extent.per_call); };
  const Int m = longest(gemm.m);
  const Int n = longest(gemm.n);
  const Int k = longest(gemm.k);
  const double calls = real(count_calls(gemm)) * real(longest(gemm.batch)) * real(count(gemm.pointer_array));
  const double products = real(m) * real(n) * real(k);
  const bool threaded = machine.threads > 1 && products > most_small_products;

  PerOperand<double> whole{real(bytes), real(bytes), real(bytes)};
  for (const Loops* loops : {&nest.kept, &nest.summed}) {
    for (const Loop& loop : *loops) {
      for (const Operand operand : all_operands) whole[operand] *= loop.strides[operand] == 0 ? 1 : real(loop.extent);
    }
  }
  Work work;
  work[Work::library_call] = calls;
  work[products > most_small_products ? Work::packed_product : Work::library_product] =
      calls * real(std::max<Int>(m, 4)) * real(std::max(n, width)) / real(width) * real(k);
  for (const Operand operand : all_operands) {
    const Matrix& matrix = gemm.matrices[operand];
    const Int rows = operand == right ? k : m;
    const Int columns = operand == left ? k : n;
    const double elements = real(rows) * real(columns);
    const Int along = matrix.transposed ? rows : columns;
    const double resident = std::min(whole[left] + whole[right] + whole[result], 4 * whole[operand]);
    work[operand == result                ? Work::library_result
         : products > most_small_products ? Work::library_packed
                                          : Work::library_input] += calls * elements;
    work.add(traffic(operand, calls * elements, along == matrix.leading ? elements : real(along), bytes, resident));
  }
  if (!threaded) return shared_among_threads(work, real(count(independent_loops(gemm))), machine);
  Work share;
  // Its threads take rows and columns, and never a share of the terms.
  share.add(work, 1 / real(std::min(machine.threads, ceil_div(std::max(m, n), 32))));
  // They wait for each other's packing, and for the clearing of the result.
  for (const Work::Item item : {Work::library_packed, Work::library_result}) share[item] = work[item];
  share[Work::library_wake_up] = calls;
  share[Work::step] = 1;
  return {share, false};
}

class LibraryCalls {
 public:
  LibraryCalls(const Gemm& gemm, DType inputs, DType results, const Machine& machine)
      : one_(gemm),
        inputs_(inputs),
        results_(results),
        shared_(library_work(gemm, meaning(gemm), inputs, machine).second) {
    BoxAxes axes;
    for (const Loop& loop : independent_loops(gemm)) axes.push_back({loop.extent, loop.strides});
    matrices_ = BoxWalk(axes);
    one_.repeats = one_.pointer_array = {};
    one_.batch = {};
    for (Matrix& matrix : one_.matrices) matrix.start.offset = 0;
    if (real(gemm.m.total) * real(gemm.n.total) * real(gemm.k.total) > machine.most_call_products) {
      for (Extent* side : {&one_.m, &one_.n}) side->per_call = std::min(side->per_call, machine.cut_call_side);
    }
    if (count_calls(one_) == 1) for_each_call(one_, [&](const Call& call) { only_call_ = call; });
  }

  void operator()(const Bytes& firsts) const {
    const auto make_matrices = [&](Int first, Int end) {
      for (Int number = first; number < end; ++number) {
        const Bytes corner = moved(firsts, matrices_[number].offsets);
        const auto make = [&](const Call& call) {
          Stoppable::check();
          multiply_matrices(call, one_.matrices, inputs_, results_, moved(corner, call.offsets));
        };
        only_call_ ? make(*only_call_) : for_each_call(one_, make);
      }
    };
    shared_ ? share_out(matrices_.size(), make_matrices) : make_matrices(0, matrices_.size());
  }

 private:
  [[nodiscard]] Bytes moved(Bytes places, const PerOperand<Int>& offsets) const {
    for (const Operand operand : all_operands)
      places[operand] += offsets[operand] * info(operand == result ? results_ : inputs_).bytes;
    return places;
  }

  Gemm one_;  ///< The calls for one matrix of the result.
  std::optional<Call> only_call_;
  BoxWalk matrices_;
  DType inputs_, results_;
  bool shared_;
};

Work step_work(const Step& step, const Nest& nest, DType inputs, DType results, const Machine& machine) {
  if (const Gemm* gemm = std::get_if<Gemm>(&step)) return library_work(*gemm, nest, inputs, machine).first;
  if (!has_vector_kernel(nest, inputs, results)) return plain_work(nest, machine);
  const Int bytes = info(inputs).bytes;
  return nest.copy ? copy_work(nest, bytes, machine) : best_tiling(nest, bytes, machine).work;
}

}  // namespace

Work work_of(const Plan& plan, const Contraction& contraction, const Machine& machine) {
  Work work;
  for (const Step& step : plan.steps) {
    const Nest nest = meaning(step);
    const auto type = [&](Operand operand) { return buffer_type(contraction, plan, nest.starts[operand].buffer); };
    work.add(step_work(step, nest, type(left), type(result), machine));
  }
  double scratch_bytes = 0;
  for (const Scratch& scratch : plan.scratch) scratch_bytes += real(scratch.elements) * real(info(scratch.dtype).bytes);
  if (scratch_bytes > real(most_kept_scratch_bytes)) work[Work::fresh_byte] = scratch_bytes / real(machine.threads);
  return work;
}

PreparedStep prepare(const Step& step, DType inputs, DType results, const Machine& machine) {
  const Nest nest = meaning(step);
  if (!is_blas_type(inputs)) {
    if (const auto widened = WidenedProducts::of(nest, inputs, results, machine)) return *widened;
  }
  if (const Gemm* gemm = std::get_if<Gemm>(&step)) return LibraryCalls(*gemm, inputs, results, machine);
  const Int bytes = info(inputs).bytes;
  if (!has_vector_kernel(nest, inputs, results)) {
    return [=](const Bytes& firsts) {
      nest.copy ? run_conversion(nest, inputs, results, firsts) : run_products(nest, inputs, results, firsts, false);
    };
  }
  if (nest.copy)
    return [copy = Copy(nest, bytes, machine)](const Bytes& firsts) { copy.run(firsts[left], firsts[result]); };
  return [product = Product(best_tiling(nest, bytes, machine), bytes, *machine.kernels)](const Bytes& firsts) {
    product.run(firsts);
  };
}

}  // namespace cpu

void multiply_matrices(const Call& call, const PerOperand<Matrix>& matrices, DType inputs, DType results,
                       const cpu::Bytes& firsts) {
  if (inputs == DType::f32) return cpu::call_blas<float>(cblas_sgemm, call, matrices, firsts);
  if (inputs == DType::f64) return cpu::call_blas<double>(cblas_dgemm, call, matrices, firsts);
  const Gemm one{.m = {call.m, call.m}, .n = {call.n, call.n}, .k = {call.k, call.k}, .matrices = matrices};
  cpu::run_products(meaning(one), inputs, results, firsts, call.accumulate);
}

}  // namespace stridewise::lowering
