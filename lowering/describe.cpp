#include <algorithm>

#include <fmt/format.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/lowering/describe.hpp>

namespace stridewise::lowering {
namespace {

/// With no pieces, or with their length as it is for a large size.
GemmOf<Size> with_pieces(GemmOf<Size> gemm, bool symbolic_too) {
  for (ExtentOf<Size>* extent : {&gemm.m, &gemm.n, &gemm.k, &gemm.batch}) {
    extent->per_call =
        symbolic_too || extent->total.constant() ? piece_of(*extent).value_or(extent->total) : extent->total;
  }
  return gemm;
}

std::string form(const GemmOf<Size>& gemm) {
  const Size calls = count_calls(with_pieces(gemm, false));
  const bool array = !gemm.pointer_array.empty();
  const bool strided = !le(min(gemm.batch.total, gemm.batch.per_call), 1).is_true();
  if (calls == 1) return array ? "a pointer array" : strided ? "a strided batch" : "one GEMM";
  return fmt::format("a loop of {} {}{}", to_string(calls), accumulates(gemm).is_false() ? "" : "accumulating ",
                     array     ? "pointer arrays"
                     : strided ? "strided batches"
                               : "GEMMs");
}

std::string form(const NestOf<Size>& nest) {
  if (!nest.copy) return "our contraction kernel";
  const std::size_t from = nest.starts[left].buffer;
  return "copy " + buffer_name(from < first_scratch ? from : nest.starts[result].buffer);
}

std::string form(const FinishOf<Size>& /*finish*/) { return "the epilogue"; }

std::string place(const PointerOf<Size>& pointer) {
  const std::string offset = to_string(pointer.offset);
  return buffer_name(pointer.buffer) + (pointer.offset == 0 ? "" : offset.starts_with('-') ? offset : "+" + offset);
}

class Words {
 public:
  explicit Words(const ContractionOf<Size>& contraction) : names_(indices_of(contraction).names) {}

  std::string operator()(const GemmOf<Size>& gemm) const {
    std::string text = fmt::format("{}: {} {} {}", form(gemm), size("m", gemm.m), size("n", gemm.n), size("k", gemm.k));
    const bool batched = !le(gemm.batch.total, 1).is_true();
    if (batched) text += " " + size("batch", gemm.batch);
    for (const Operand operand : all_operands) {
      const MatrixOf<Size>& matrix = gemm.matrices[operand];
      text += fmt::format("; {}={}{} ld={}", "ABC"[operand], place(matrix.start),
                          matrix.transposed ? " transposed" : "", to_string(matrix.leading));
      if (batched) text += " stride=" + to_string(matrix.batch_stride);
    }
    return text + over("; pointers over", gemm.pointer_array) + over("; repeated over", gemm.repeats) +
           over("; accumulated over", gemm.accumulations) +
           (gemm.epilogue.empty() ? "" : "; the call applies " + formula(gemm.epilogue));
  }

  std::string operator()(const NestOf<Size>& nest) const {
    const auto& [a, b, c] = nest.starts;
    if (nest.copy) return fmt::format("copy {} to {}{}", place(a), place(c), over(" over", nest.kept, true));
    return fmt::format("{}: {} = {} * {}{}{}", form(nest), place(c), place(a), place(b), over(" over", nest.kept),
                       over("; summed over", nest.summed));
  }

  std::string operator()(const FinishOf<Size>& finish) const {
    const auto& [sums, unused, written] = finish.copy.starts;
    return fmt::format("{}: {} from {} to {}{}", form(finish), formula(finish.epilogue), place(sums), place(written),
                       over(" over", finish.copy.kept, true));
  }

 private:
  /// `24 (b, h)`
  [[nodiscard]] std::string size(const Size& extent, const Size& position, std::string_view role = "") const {
    std::vector<Monomial> terms(position.monomials().begin(), position.monomials().end());
    std::ranges::sort(terms, std::greater(),
                      [](const Monomial& term) { return std::pair(term.factors.size(), std::abs(term.coefficient)); });
    std::vector<std::string> covered;
    for (const Monomial& term : terms) {
      const auto index = static_cast<std::size_t>(latest_variable(Size(term)));
      if (index < names_.size() && std::ranges::count(covered, names_[index]) == 0) covered.push_back(names_[index]);
    }
    const bool plain = covered.empty() || (covered.size() == 1 && covered[0] == role);
    return plain ? to_string(extent) : fmt::format("{} ({})", to_string(extent), fmt::join(covered, ", "));
  }

  [[nodiscard]] std::string size(std::string_view role, const ExtentOf<Size>& extent) const {
    const std::optional<Size> piece = piece_of(extent);
    return fmt::format("{}={}{}", role, size(extent.total, extent.position, role),
                       piece ? " in pieces of " + to_string(*piece) : "");
  }

  [[nodiscard]] std::string over(std::string_view words, const LoopsOf<Size>& loops, bool copy = false) const {
    std::vector<std::string> parts;
    for (const LoopOf<Size>& loop : loops) {
      const auto& [a, b, c] = loop.strides;
      parts.push_back(fmt::format("{} with strides {}/{}{}", size(loop.extent, loop.position), to_string(a),
                                  copy ? "" : to_string(b) + "/", to_string(c)));
    }
    return parts.empty() ? "" : fmt::format("{} {}", words, fmt::join(parts, ", "));
  }

  std::vector<std::string> names_;
};

}  // namespace

std::optional<Size> piece_of(const ExtentOf<Size>& extent) {
  if (ge(extent.per_call, extent.total).is_true()) return std::nullopt;
  if (const Atom* atom = extent.per_call.atom(); atom != nullptr && atom->kind() == Atom::Kind::minimum) {
    for (const Size& operand : atom->operands()) {
      if (min(extent.total, operand) == extent.per_call && operand != extent.total) return operand;
    }
  }
  return extent.per_call;
}

std::string summary(const PlanOf<Size>& plan) {
  std::vector<std::string> forms;
  forms.reserve(plan.steps.size());
  for (const auto& step : plan.steps) forms.push_back(std::visit([](const auto& kind) { return form(kind); }, step));
  return forms.empty() ? "nothing, since the result is empty" : fmt::format("{}", fmt::join(forms, ", then "));
}

std::string summary(const Plan& plan) { return summary(with_symbols(plan)); }

std::string summary(const ProvedProgram& proved) {
  const auto& [temporaries, stages, fused] = proved.program();
  if (fused) return "one fused step";
  if (stages.size() < 2) return summary(stages.empty() ? PlanOf<Size>() : stages[0].plan.cases()[0].plan);
  const auto copies =
      std::ranges::count_if(stages, [](const Stage& stage) { return !stage.plan.contraction().has(right); });
  const auto products = std::ssize(stages) - copies;
  return fmt::format("{} contraction{}{}", products, products == 1 ? "" : "s",
                     copies == 0   ? ""
                     : copies == 1 ? " and a copy"
                                   : fmt::format(" and {} copies", copies));
}

std::vector<std::string> describe_steps(const ContractionOf<Size>& contraction, const PlanOf<Size>& plan) {
  const Words words(contraction);
  std::vector<std::string> lines(plan.steps.size());
  std::ranges::transform(plan.steps, lines.begin(), [&](const auto& step) { return std::visit(words, step); });
  return lines;
}

std::vector<std::string> describe_steps(const ProvedPlan& proved) {
  return describe_steps(with_symbols(proved.contraction()), with_symbols(proved.plan()));
}

std::string describe(const TileSchedule& schedule) {
  const auto& [longest, count, begin, end] = schedule.produced;
  return fmt::format(
      "one fused step: tiles of {} rows by {} columns of the first product; "
      "of any length, both products take [{}, {}) for each tile below {}",
      schedule.rows.longest, longest, to_string(begin), to_string(end), to_string(count));
}

std::string formula(double scale, PerAddend<bool> addends, Activation activation) {
  std::string sum = scale == 1 ? "sum" : fmt::format("{}*sum", scale);
  for (const Addend addend : all_addends) sum += addends[addend] ? fmt::format(" + {}", name_of(addend)) : "";
  return activation == Activation::none ? sum : fmt::format("{}({})", name_of(activation), sum);
}

std::string buffer_name(std::size_t buffer) {
  return buffer < first_scratch ? std::string(1, "abc"[buffer]) : fmt::format("scratch{}", buffer - first_scratch);
}

Counts counts_of(const ContractionOf<Size>& contraction, const PlanOf<Size>& plan) {
  Counts counts;
  for (const StepOf<Size>& step : plan.steps) {
    const NestOf<Size> nest = meaning(step);
    if (const std::size_t written = nest.starts[result].buffer; written >= first_scratch) {
      counts.copied_bytes += count(nest.kept) * info(buffer_type(contraction, plan, written)).bytes;
    }
    const auto* gemm = std::get_if<GemmOf<Size>>(&step);
    counts.launches +=
        gemm == nullptr ? 1 : count_calls(with_pieces(*gemm, true)) * (gemm->pointer_array.empty() ? 1 : 2);
  }
  return counts;
}

Counts counts_of(const ProvedProgram& proved) {
  Counts total{.launches = proved.program().fused ? 1 : 0};
  for (const Stage& stage : proved.program().stages) {
    const ContractionOf<Size>& contraction = stage.plan.contraction();
    const auto [copied_bytes, launches] = counts_of(contraction, stage.plan.cases()[0].plan);
    total = {total.copied_bytes + copied_bytes, total.launches + launches};
    if (stage.slots[result] == output_slot || contraction.has(right)) continue;
    total.copied_bytes += element_count(contraction.layouts[result].shape) * info(contraction.result_dtype).bytes;
  }
  const Facts& facts = proved.space().facts;
  return {facts.simplify(total.copied_bytes), facts.simplify(total.launches)};
}

}  // namespace stridewise::lowering
