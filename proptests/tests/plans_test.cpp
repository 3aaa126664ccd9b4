#include <map>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/foreign_call.hpp>
#include <stridewise/lowering/planner/planner.hpp>
#include <stridewise/lowering/run/trial.hpp>
#include <stridewise/proptests/plan_generators.hpp>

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

/// Runs plans of one contraction on small integers, whose sums are exact.
class NaiveLoop {
 public:
  explicit NaiveLoop(const Contraction& contraction) : trial_(contraction, Values::small_integers, 1) {
    for_each_product(contraction, [&](const PerOperand<Int>& at) {
      sums_[at[result]] += load(left, at[left]) * load(right, at[right]);
    });
  }

  bool agrees_with(const ProvedPlan& proved) {
    trial_.tensors[result].poison();
    run_on_cpu(proved, trial_.memory());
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

bool calls_are_within_limits(const ProvedPlan& proved) {
  const Target::Limits& limits = proved.target().limits;
  bool within = true;
  for (const Step& step : proved.plan().steps) {
    const Gemm* gemm = std::get_if<Gemm>(&step);
    if (gemm == nullptr) continue;
    for_each_call(*gemm, [&](const Call& call) {
      within &= call.m <= limits.m && call.n <= limits.n && call.k <= limits.k;
      within &= call.batch * count(gemm->pointer_array) <= limits.batch;
      within &= gemm->matrices[left].leading >= (gemm->matrices[left].transposed ? call.m : call.k);
      within &= gemm->matrices[right].leading >= (gemm->matrices[right].transposed ? call.k : call.n);
      within &= gemm->matrices[result].leading >= call.n;
    });
  }
  return within;
}

RC_GTEST_PROP(Plans, EveryCandidateIsProvedAndAgreesWithANaiveLoop, ()) {
  const Target& target = any_target();
  const Contraction contraction = *contractions(target, 2000);
  NaiveLoop naive(contraction);
  for (const Candidate& candidate : candidates(contraction, target)) {
    const ProvedPlan proved = prove(contraction, target, candidate.plan);
    RC_ASSERT(calls_are_within_limits(proved));
    RC_ASSERT(naive.agrees_with(proved));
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
      RC_ASSERT(calls_are_within_limits(proved));
      RC_ASSERT(naive.agrees_with(proved));
    } catch (const Refused&) {
      continue;
    }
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
      return contraction.layouts[operand].offset + point[0] * call.batch_strides[operand] +
             row * call.leading[operand] + column;
    };
    const Int written = at(result, point[1], point[2], false);
    if (point[3] == 0 && !started.insert(written).second) return false;
    made.insert(
        {at(left, point[1], point[3], call.transpose_a), at(right, point[3], point[2], call.transpose_b), written});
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
