#include <algorithm>

#include <fmt/format.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/lowering/describe.hpp>

namespace stridewise::lowering {
namespace {

std::string form(const Gemm& gemm) {
  const Int calls = count_calls(gemm);
  const bool array = !gemm.pointer_array.empty();
  const bool strided = gemm.batch.per_call > 1;
  if (calls == 1) return array ? "a pointer array" : strided ? "a strided batch" : "one GEMM";
  return fmt::format("a loop of {} {}{}", calls, accumulates(gemm) ? "accumulating " : "",
                     array     ? "pointer arrays"
                     : strided ? "strided batches"
                               : "GEMMs");
}

std::string form(const Nest& nest) {
  if (!nest.copy) return "our contraction kernel";
  const std::size_t from = nest.starts[left].buffer;
  return "copy " + buffer_name(from < first_scratch ? from : nest.starts[result].buffer);
}

std::string form(const Finish& /*finish*/) { return "the epilogue"; }

std::string place(const Pointer& pointer) {
  return buffer_name(pointer.buffer) + (pointer.offset == 0 ? "" : fmt::format("{:+}", pointer.offset));
}

class Words {
 public:
  explicit Words(const Contraction& contraction) : names_(indices_of(contraction).names) {}

  std::string operator()(const Gemm& gemm) const {
    std::string text = fmt::format("{}: {} {} {}", form(gemm), size("m", gemm.m), size("n", gemm.n), size("k", gemm.k));
    if (gemm.batch.total > 1) text += " " + size("batch", gemm.batch);
    for (const Operand operand : all_operands) {
      const Matrix& matrix = gemm.matrices[operand];
      text += fmt::format("; {}={}{} ld={}", "ABC"[operand], place(matrix.start),
                          matrix.transposed ? " transposed" : "", matrix.leading);
      if (gemm.batch.total > 1) text += fmt::format(" stride={}", matrix.batch_stride);
    }
    return text + over("; pointers over", gemm.pointer_array) + over("; repeated over", gemm.repeats) +
           over("; accumulated over", gemm.accumulations);
  }

  std::string operator()(const Nest& nest) const {
    const auto& [a, b, c] = nest.starts;
    if (nest.copy) return fmt::format("copy {} to {}{}", place(a), place(c), over(" over", nest.kept, true));
    return fmt::format("{}: {} = {} * {}{}{}", form(nest), place(c), place(a), place(b), over(" over", nest.kept),
                       over("; summed over", nest.summed));
  }

  std::string operator()(const Finish& finish) const { return form(finish); }

 private:
  /// `24 (b, h)`
  [[nodiscard]] std::string size(Int extent, const Size& position, std::string_view role = "") const {
    std::vector<Monomial> terms(position.monomials().begin(), position.monomials().end());
    std::ranges::sort(terms, std::greater(), [](const Monomial& term) { return std::abs(term.coefficient); });
    std::vector<std::string> covered;
    for (const Monomial& term : terms) {
      const auto index = static_cast<std::size_t>(latest_variable(term.factors[0]));
      if (index < names_.size()) covered.push_back(names_[index]);
    }
    const bool plain = covered.empty() || (covered.size() == 1 && covered[0] == role);
    return plain ? std::to_string(extent) : fmt::format("{} ({})", extent, fmt::join(covered, ", "));
  }

  [[nodiscard]] std::string size(std::string_view role, const Extent& extent) const {
    const bool split = extent.per_call < extent.total;
    return fmt::format("{}={}{}", role, size(extent.total, extent.position, role),
                       split ? fmt::format(" in pieces of {}", extent.per_call) : "");
  }

  [[nodiscard]] std::string over(std::string_view words, const Loops& loops, bool copy = false) const {
    std::vector<std::string> parts;
    for (const Loop& loop : loops) {
      const auto [a, b, c] = loop.strides;
      parts.push_back(size(loop.extent, loop.position) + (copy ? fmt::format(" with strides {}/{}", a, c)
                                                               : fmt::format(" with strides {}/{}/{}", a, b, c)));
    }
    return parts.empty() ? "" : fmt::format("{} {}", words, fmt::join(parts, ", "));
  }

  std::vector<std::string> names_;
};

}  // namespace

std::string summary(const Plan& plan) {
  std::vector<std::string> forms;
  forms.reserve(plan.steps.size());
  for (const Step& step : plan.steps) forms.push_back(std::visit([](const auto& kind) { return form(kind); }, step));
  return forms.empty() ? "nothing, since the result is empty" : fmt::format("{}", fmt::join(forms, ", then "));
}

std::vector<std::string> describe_steps(const ProvedPlan& proved) {
  const Words words(proved.contraction());
  std::vector<std::string> lines;
  for (const Step& step : proved.plan().steps) lines.push_back(std::visit(words, step));
  return lines;
}

std::string buffer_name(std::size_t buffer) {
  return buffer < first_scratch ? std::string(1, "abc"[buffer]) : fmt::format("scratch{}", buffer - first_scratch);
}

}  // namespace stridewise::lowering
