#include <map>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/foreign_call.hpp>
#include <stridewise/lowering/map_sizes.hpp>
#include <stridewise/lowering/planner/programs.hpp>
#include <stridewise/lowering/planner/symbolic.hpp>
#include <stridewise/lowering/run/trial.hpp>
#include <stridewise/proptests/plan_generators.hpp>
#include <stridewise/proptests/strict_library.hpp>

namespace stridewise::proptests {
namespace {

using namespace lowering;

Int below(Int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Int>(0, count)); }

/// The six targets, and one whose limits are so low that small problems must be split.
const Target& any_target() {
  static const std::vector<Target> all = [] {
    std::vector<Target> list(targets().begin(), targets().end());
    list.push_back(find_target("rocblas"));
    list.back().limits = {.m = 3, .n = 5, .k = 4, .batch = 3, .leading = 400};
    return list;
  }();
  return all[static_cast<std::size_t>(below(std::ssize(all)))];
}

/// Visits the three addresses of each product, from the letters of the equation alone.
void for_each_product(const Contraction& contraction, const std::function<void(const PerOperand<Int>&)>& visit) {
  const std::string& text = contraction.equation;
  const std::size_t comma = text.find(',');
  const std::size_t arrow = text.find("->");
  const PerOperand<std::string> terms{text.substr(0, comma), text.substr(comma + 1, arrow - comma - 1),
                                      text.substr(arrow + 2)};
  Shape<Int> extents(6, 1);
  for (const Operand operand : all_operands) {
    for (std::size_t axis = 0; axis < terms[operand].size(); ++axis) {
      if (const Int size = contraction.layouts[operand].shape[axis]; size != 1)
        extents[terms[operand][axis] - 'i'] = size;
    }
  }
  for (Int position = 0; position < element_count(extents); ++position) {
    const Shape<Int> point = index_at(extents, position);
    PerOperand<Int> addresses{};
    for (const Operand operand : all_operands) {
      Shape<Int> index = contraction.layouts[operand].shape;
      for (std::size_t axis = 0; axis < index.size(); ++axis)
        index[axis] = point[terms[operand][axis] - 'i'] % index[axis];
      addresses[operand] = address(contraction.layouts[operand], index);
    }
    visit(addresses);
  }
}

void run_fast(const ProvedPlan& proved, const Memory& memory) { run_on_cpu(proved, memory); }

/// Runs plans of one contraction on small integers, whose sums are exact.
class NaiveLoop {
 public:
  explicit NaiveLoop(const Contraction& contraction) : trial_(contraction, Values::small_integers, 1) {
    for_each_product(contraction, [&](const PerOperand<Int>& at) {
      sums_[at[result]] += load(left, at[left]) * load(right, at[right]);
    });
  }

  bool agrees_with(const ProvedPlan& proved, const PlanRunner& run) {
    trial_.tensors[result].poison();
    run(proved, trial_.memory());
    const Layout<Int>& layout = trial_.contraction.layouts[result];
    for (Int position = 0; position < element_count(layout.shape); ++position) {
      const Int place = address(layout, index_at(layout.shape, position));
      std::array<std::byte, 8> rounded{};
      store_element(trial_.contraction.result_dtype, rounded.data(), sums_[place]);
      if (load(result, place) != load_element(trial_.contraction.result_dtype, rounded.data())) return false;
    }
    return trial_.tensors[result].count_poison().missing_elsewhere == 0;
  }

 private:
  [[nodiscard]] double load(Operand operand, Int place) const {
    const DType type = trial_.contraction.type_of(operand);
    return load_element(type, trial_.tensors[operand].zero() + place * info(type).bytes);
  }

  Trial trial_;
  std::map<Int, double> sums_;
};

RC_GTEST_PROP(Plans, EveryCandidateIsProvedAndAgreesWithANaiveLoop, ()) {
  const Target& target = any_target();
  const Contraction contraction = *contractions(target, 2000);
  NaiveLoop naive(contraction);
  for (const Candidate& candidate : candidates(contraction, target)) {
    const ProvedPlan proved = prove(contraction, target, candidate.plan);
    RC_ASSERT(naive.agrees_with(proved, run_strictly));
    RC_ASSERT(naive.agrees_with(proved, run_fast));
  }
}

RC_GTEST_PROP(Plans, ACorruptedPlanIsRefusedOrStillRight, ()) {
  const Target& target = any_target();
  const Contraction contraction = *contractions(target, 600);
  NaiveLoop naive(contraction);
  const std::vector<Candidate> all = candidates(contraction, target);
  for (int attempt = 0; attempt < 30; ++attempt) {
    const Plan plan = *corruptions(all[static_cast<std::size_t>(below(std::ssize(all)))].plan);
    try {
      const ProvedPlan proved = prove(contraction, target, plan);
      RC_ASSERT(naive.agrees_with(proved, run_strictly));
    } catch (const Refused&) {
      continue;
    }
  }
}

void assert_right(const ProvedProgram& proved, const Bindings& sizes, const PlanRunner& run) {
  const ProgramTrial trial(proved, sizes, Values::small_integers, 1);
  run_stages(trial.bound, trial.memory(), run);
  const Judgement judgement = trial.judge();
  if (!judgement.right()) RC_FAIL(to_string(judgement));
}

Preferences any_preferences(const Operation& operation) {
  return {.no_copy = below(2) == 1,
          .library_only = below(2) == 1,
          .fuse = std::holds_alternative<BackToBack>(operation.kind) && below(2) == 1};
}

RC_GTEST_PROP(Programs, AreProvedAndAgreeWithANaiveLoop, ()) {
  const Target& target = any_target();
  const Operation operation = *operations(target, false);
  const ProvedProgram proved = lower(operation, target, any_preferences(operation));
  assert_right(proved, {}, run_strictly);
  assert_right(proved, {}, run_fast);
}

RC_GTEST_PROP(Programs, OneProofServesEverySize, ()) {
  constexpr std::array<Int, 8> values{2, 1, 3, 4, 5, 8, 16, 0};
  const Target& target = any_target();
  const Operation operation = *operations(target, true);
  const ProvedProgram proved = lower(operation, target, any_preferences(operation));
  for (int attempt = 0; attempt < 4; ++attempt) {
    Bindings sizes;
    for (const std::string& name : proved.space().symbols) sizes[name] = values.at(static_cast<std::size_t>(below(8)));
    assert_right(proved, sizes, run_strictly);
  }
}

/// One of the plans that the planner weighs, with one thing changed.
GuardedPlan corrupted(const GuardedPlan& good) {
  const std::vector<Candidate> all = search(at_sizes(good.contraction(), {}), good.target(), {});
  GuardedPlan changed(good.contraction(), good.target(), good.space());
  changed.add(with_symbols(*corruptions(all[static_cast<std::size_t>(below(std::min<Int>(std::ssize(all), 6)))].plan)));
  return changed;
}

/// A proved plan for a contraction with one number changed.
GuardedPlan for_another_contraction(const GuardedPlan& good) {
  ContractionOf<Size> contraction = good.contraction();
  Int fields = 0;
  map_sizes(contraction, [&](const Size& size) { return ++fields, size; });
  Int chosen = below(fields + 2);
  if (chosen == fields) contraction.epilogue.scale += 1;
  if (chosen > fields) contraction.epilogue.activation = static_cast<Activation>(below(2));
  contraction =
      map_sizes(contraction, [&](const Size& size) { return chosen-- == 0 ? size + 2 * below(2) - 1 : size; });
  return search(contraction, good.target(), good.space(), {}, {});
}

void corrupt(Program& program) {
  const auto stage = program.stages.begin() + below(std::ssize(program.stages));
  std::vector<Slice>& slices = below(2) == 0 ? stage->positions : stage->taps;
  switch (below(8)) {
    case 0: program.stages.erase(stage); break;
    case 1: *stage = Stage(program.stages[0]); break;
    case 2: stage->slots.at(static_cast<std::size_t>(below(3))) = static_cast<std::size_t>(below(12)); break;
    case 3:
      if (!slices.empty()) (below(2) == 0 ? slices[0].start : slices[0].step) += 2 * below(2) - 1;
      break;
    case 4:
    case 5: stage->plan = for_another_contraction(stage->plan); break;
    default: stage->plan = corrupted(stage->plan);
  }
}

RC_GTEST_PROP(Programs, ACorruptedProgramIsRefusedOrStillRight, ()) {
  const Target& target = any_target();
  const Operation operation = *operations(target, false);
  const Program good = lower(operation, target).program();
  for (int attempt = 0; attempt < 12 && !good.stages.empty(); ++attempt) {
    std::optional<ProvedProgram> proved;
    try {
      Program program = good;
      corrupt(program);
      proved = prove(operation, target, std::move(program));
    } catch (const Refused&) {
      continue;
    } catch (const Error&) {  // The changed contraction is none.
      continue;
    }
    assert_right(*proved, {}, run_strictly);
  }
}

/// Whether a call makes exactly the matmul's products, and starts each element once.
bool makes_the_products(const Contraction& contraction, const ForeignCall& call) {
  std::multiset<PerOperand<Int>> wanted;
  std::multiset<PerOperand<Int>> made;
  for_each_product(contraction, [&](const PerOperand<Int>& at) { wanted.insert(at); });
  std::set<Int> started;
  const Shape<Int> loops{call.batch, call.m, call.n, call.k};
  for (Int position = 0; position < element_count(loops); ++position) {
    const Shape<Int> point = index_at(loops, position);
    const auto at = [&](Operand operand, Int row, Int column, bool transposed) {
      if (transposed != call.column_major) std::swap(row, column);
      return point[0] * call.batch_strides[operand] + row * call.leading[operand] + column;
    };
    const Int written = at(result, point[1], point[2], false);
    if (point[3] == 0 && !started.insert(written).second) return false;
    PerOperand<Int> product{at(left, point[1], point[3], call.transpose_a),
                            at(right, point[3], point[2], call.transpose_b), written};
    if (call.b_first) std::swap(product[left], product[right]);
    for (const Operand operand : all_operands) product[operand] += contraction.layouts[operand].offset;
    made.insert(product);
  }
  return wanted == made;
}

/// The call that a hasty compiler would make: the strides of the last batch axis, and maybe a batch folded into m.
ForeignCall hasty_call(const Contraction& contraction) {
  const auto& [a, b, c] = contraction.layouts;
  ForeignCall call{.m = c.shape[2], .n = c.shape[3], .k = a.shape[3], .batch = c.shape[0] * c.shape[1]};
  call.column_major = c.strides[3] != 1;
  call.transpose_a = (a.strides[3] != 1) != call.column_major;
  call.transpose_b = (b.strides[3] != 1) != call.column_major;
  const bool folds = below(3) == 0;
  if (folds) call.m *= c.shape[1];
  if (folds) call.batch = c.shape[0];
  for (const Operand operand : all_operands) {
    const Layout<Int>& layout = contraction.layouts[operand];
    call.leading[operand] = layout.strides[layout.strides[3] == 1 ? 2 : 3];
    call.batch_strides[operand] = layout.strides[folds || c.shape[1] == 1 ? 0 : 1];
  }
  if (below(2) == 0) {  // The same call in the other order, or with that forgotten.
    call.b_first = true;
    call.column_major = call.column_major != (below(4) > 0);
    std::swap(call.m, call.n);
    std::swap(call.transpose_a, call.transpose_b);
    std::swap(call.leading[left], call.leading[right]);
    std::swap(call.batch_strides[left], call.batch_strides[right]);
  }
  const std::array fields{&call.m, &call.n, &call.k, &call.batch, &call.leading[left], &call.batch_strides[result]};
  if (below(4) == 0) *fields.at(static_cast<std::size_t>(below(std::ssize(fields)))) += 2 * below(2) - 1;
  return call;
}

RC_GTEST_PROP(ForeignCalls, TheVerdictIsThatOfEnumeration, ()) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const Shape<Int> sizes{1 + below(2), 1 + below(3), 1 + below(3), 1 + below(3), 1 + below(3)};
    const auto view = [&](Int rows, Int columns, bool may_repeat) {
      const std::array orders{Axes{0, 1, 2, 3}, Axes{0, 1, 2, 3}, Axes{0, 1, 3, 2}, Axes{0, 2, 1, 3}, Axes{2, 0, 1, 3}};
      Layout<Int> layout = dense({sizes[0], sizes[1], rows, columns}, orders.at(static_cast<std::size_t>(below(5))));
      if (may_repeat && below(3) == 0) layout.strides[0] = layout.strides[1] = 0;
      layout.offset = below(2);
      return layout;
    };
    const Contraction contraction{
        "ijkm,ijml->ijkl",
        {view(sizes[2], sizes[4], true), view(sizes[4], sizes[3], true), view(sizes[2], sizes[3], false)}};
    const ForeignCall call = hasty_call(contraction);
    const std::optional<CallFault> fault = find_fault(contraction, find_target("cublas"), call);
    if (fault && fault->reason.starts_with("cublas does not accept")) continue;
    RC_ASSERT(!fault.has_value() == makes_the_products(contraction, call));
  }
}

}  // namespace
}  // namespace stridewise::proptests
