#include <algorithm>

#include <fmt/core.h>
#include <stridewise/lowering/check/contract.hpp>

namespace stridewise::lowering {
namespace {

/// No library states less, and PyTorch promises this much when it passes a bias.
constexpr Int bias_alignment = 16;

template <class Value>
Value shown(Value value) {
  return value;
}
std::string shown(const Size& size) { return to_string(size); }

template <class S>
class Rules {
 public:
  Rules(const GemmOf<S>& gemm, const Target& target, DType inputs, DType results, Int buffer_alignment,
        bool b_first = false)
      : gemm_(gemm),
        target_(target),
        rule_(target.rule_for(inputs)),
        results_(results),
        buffer_alignment_(buffer_alignment),
        type_(info(inputs).name),
        exchanged_((gemm.matrices[left].start.buffer == right) != b_first) {
    need(std::ranges::count(rule_.results, results) > 0, "{} inputs give no {} result", type_, info(results).name);
    check_sizes();
    for (const Operand operand : all_operands) {
      if (!broken) check_strides(operand);
      if (!broken) check_alignment(operand);
    }
    if (!broken) check_type();
    if (!broken && !gemm.epilogue.empty()) check_epilogue();
  }

  Truth<S> holds = true;
  std::optional<std::string> broken;

 private:
  template <class... Values>
  void need(const Truth<S>& condition, std::string_view words, const Values&... values) {
    holds = holds && condition;
    if (!broken && is_false(holds)) broken = fmt::format(fmt::runtime(words), shown(values)...);
  }

  /// A column-major call is the row-major one with its operands exchanged. Messages keep the caller's names.
  [[nodiscard]] char letter_of(Operand operand) const { return (exchanged_ ? "bac" : "abc")[operand]; }
  [[nodiscard]] Int bytes_of(Operand operand) const { return info(operand == result ? results_ : rule_.inputs).bytes; }

  static S longest(const ExtentOf<S>& extent) { return lesser(extent.total, extent.per_call); }
  static Truth<S> is_multiple(const S& size, Int of) { return eq(floor_mod(size, S(of)), 0); }

  [[nodiscard]] Truth<S> is_aligned(const S& offset, Operand operand, Int alignment) const {
    return Truth<S>(buffer_alignment_ >= alignment) && is_multiple(offset, ceil_div(alignment, bytes_of(operand)));
  }

  void check_size(std::string_view name, const ExtentOf<S>& extent, Int limit) {
    need(ge(extent.total, 0) && ge(extent.per_call, 1), "{} is negative", name);
    need(ge(S(limit), longest(extent)), "{} is {}, above the limit of {}", name, longest(extent), limit);
  }

  void check_sizes() {
    const Target::Limits& limits = target_.limits;
    check_size(exchanged_ ? "n" : "m", gemm_.m, limits.m);
    check_size(exchanged_ ? "m" : "n", gemm_.n, limits.n);
    check_size("k", gemm_.k, limits.k);
    check_size("batch", gemm_.batch, limits.batch);
    need(ge(gemm_.batch.total, target_.least_batch), "batch must be at least {}", target_.least_batch);
    need(ge(count(gemm_.accumulations), 1), "no call is made");
    if (gemm_.pointer_array.empty()) return;
    need(target_.pointer_arrays != PointerArrays::none, "there is no call for pointer arrays");
    need(eq(gemm_.batch.total, 1), "a call takes a pointer array or a strided batch, not both");
    need(ge(S(limits.batch), count(gemm_.pointer_array)), "a pointer array holds at most {}", limits.batch);
  }

  void check_strides(Operand operand) {
    const MatrixOf<S>& matrix = gemm_.matrices[operand];
    const ExtentOf<S>& rows = operand == right ? gemm_.k : gemm_.m;
    const ExtentOf<S>& columns = operand == left ? gemm_.k : gemm_.n;
    const S row = longest(matrix.transposed ? rows : columns);
    const char letter = letter_of(operand);
    const Int most = target_.limits.leading;
    need(operand != result || !matrix.transposed, "c cannot be transposed");
    need(ge(matrix.leading, row) && ge(matrix.leading, target_.least_leading), "ld{} is {}, but must be at least {}",
         letter, matrix.leading, greater(row, target_.least_leading));
    need(ge(S(most), matrix.leading), "ld{} is {}, above the limit of {}", letter, matrix.leading, most);
    if (target_.negative_batch_stride == NegativeStride::accepted) return;
    const Truth<S> tolerated = target_.negative_batch_stride == NegativeStride::if_unused;
    need(ge(matrix.batch_stride, 0) || (tolerated && lt(gemm_.batch.total, 2)), "stride_{} is negative", letter);
  }

  void check_starts(Operand operand, Int alignment, const Truth<S>& applies) {
    if (alignment <= bytes_of(operand) || is_false(applies)) return;
    for (const S& step : start_steps(gemm_, operand)) {
      need(!applies || is_aligned(step, operand, alignment),
           "with {}, each matrix of {} must start at a multiple of {} bytes", type_, letter_of(operand), alignment);
    }
  }

  void check_alignment(Operand operand) {
    const Int leading = operand == result ? rule_.result_leading_alignment : rule_.input_alignment;
    need(is_multiple(gemm_.matrices[operand].leading, ceil_div(leading, bytes_of(operand))),
         "with {}, ld{} must be a multiple of {} bytes", type_, letter_of(operand), leading);
    check_starts(operand, operand == result ? rule_.result_alignment : rule_.input_alignment, true);
    if (gemm_.pointer_array.empty() || target_.pointer_arrays != PointerArrays::aligned_by_k || bytes_of(left) != 2) {
      return;
    }
    // cuBLAS cannot see the pointers of an array, so for 16-bit types it takes their alignment from k.
    check_starts(operand, 16, lt(gemm_.k.per_call, gemm_.k.total) || is_multiple(gemm_.k.total, 8));
    check_starts(operand, 4, is_multiple(gemm_.k.total, 2));
  }

  void check_type() {
    need(gemm_.pointer_array.empty() || rule_.pointer_arrays, "with {}, there are no pointer arrays", type_);
    need(!rule_.k_contiguous || (!gemm_.matrices[left].transposed && gemm_.matrices[right].transposed),
         "with {}, a and b must both be contiguous along k", type_);
    const Int multiple = ceil_div(rule_.extent_alignment, bytes_of(left));
    for (const ExtentOf<S>* extent : {&gemm_.n, &gemm_.k}) {
      need(is_multiple(extent->total, multiple) && is_multiple(longest(*extent), multiple),
           "with {}, {} and k must be multiples of {}", type_, exchanged_ ? 'm' : 'n', multiple);
    }
    need(Truth<S>(results_ == rule_.compute) || !accumulates(gemm_), "partial sums would be rounded to {}",
         info(results_).name);
  }

  void check_epilogue() {
    const Epilogue<S>& epilogue = gemm_.epilogue;
    const auto offered = [&](std::string_view part) {
      need(std::ranges::count(rule_.epilogue, part) > 0, "with {}, the call applies no {}", type_, part);
    };
    if (epilogue.scale != 1) offered("scale");
    if (epilogue.only_scales()) return;
    if (epilogue.activation != Activation::none) offered(name_of(epilogue.activation));
    need(!accumulates(gemm_) && ge(gemm_.k.total, 1), "an epilogue needs the whole sum in one call");
    need(gemm_.pointer_array.empty(), "a pointer array takes no epilogue");
    const auto& [vector, matrix] = epilogue.addends;
    need(!vector || !matrix || !target_.one_addend, "the call takes a bias or a residual, not both");
    if (vector) {
      offered(name_of(bias));
      need(is_aligned(*vector, result, bias_alignment) &&
               (ge(gemm_.n.per_call, gemm_.n.total) || is_aligned(gemm_.n.per_call, result, bias_alignment)),
           "the bias must start at a multiple of {} bytes", bias_alignment);
    }
    if (matrix) {
      offered(name_of(residual));
      need(is_aligned(*matrix, result, rule_.result_alignment), "the residual must be aligned as c is");
    }
  }

  const GemmOf<S>& gemm_;
  const Target& target_;
  const TypeRule& rule_;
  DType results_;
  Int buffer_alignment_;
  std::string_view type_;
  bool exchanged_;
};

}  // namespace

std::optional<std::string> broken_rule(const Gemm& gemm, const Target& target, DType inputs, DType results,
                                       Int buffer_alignment, bool b_first) {
  return Rules(gemm, target, inputs, results, buffer_alignment, b_first).broken;
}

Acceptance acceptance(const GemmOf<Size>& gemm, const Target& target, DType inputs, DType results,
                      Int buffer_alignment) {
  const Rules rules(gemm, target, inputs, results, buffer_alignment);
  return {rules.holds, rules.broken};
}

}  // namespace stridewise::lowering
