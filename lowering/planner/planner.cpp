#include <algorithm>
#include <bitset>
#include <limits>

#include <stridewise/lowering/check/contract.hpp>
#include <stridewise/lowering/planner/epilogues.hpp>
#include <stridewise/lowering/planner/loops.hpp>
#include <stridewise/lowering/planner/planner.hpp>

namespace stridewise::lowering {
namespace {

/// Of the chains for each of m, n and k, the longest are tried.
constexpr std::size_t chains_tried = 4;
constexpr Int few_calls = 32;
constexpr Int long_sum = 4096;
/// An input is laid out anew for our kernel only if another operand is this many times its size.
constexpr Int small_share = 8;

using Copied = std::bitset<3>;
/// Numbers of loops, the fastest first, that act as one.
using Chain = SmallVector<std::size_t>;

bool is_summed(const Loop& loop) { return loop.strides[result] == 0; }

Loop fused(const Loops& loops, const Chain& chain) {
  if (chain.empty()) return {};
  Loop whole = loops[chain[0]];
  for (std::size_t link = 1; link < chain.size(); ++link) whole = fuse(loops[chain[link]], whole);
  return whole;
}

Extent in_pieces(const Loop& loop, Int limit) {
  return {loop.extent, loop.extent <= limit ? loop.extent : longest_piece(limit), loop.position};
}

/// A GEMM before its operands are put in order and its batch is chosen.
struct Product {
  Nest outer;
  Loop m, n, k;
  DType result_dtype;

  /// The transpose of a product is the product of the transposes, in the other order.
  void exchange_operands() {
    outer = with_inputs_exchanged(std::move(outer));
    std::swap(m, n);
    for (Loop* loop : {&m, &n, &k}) std::swap(loop->strides[left], loop->strides[right]);
  }
};

class Search {
 public:
  Search(const Contraction& contraction, const Target& target, const Nest& whole)
      : contraction_(contraction),
        target_(target),
        rule_(target.rule_for(contraction.dtype)),
        k_contiguous_(rule_.k_contiguous || info(contraction.dtype).bytes == 1),
        starts_(whole.starts),
        loops_(all_loops(whole)) {}

  /// With `short_sums`, k is one loop at most.
  void try_copying(Copied copied, bool short_sums) {
    const auto ms = chains(copied, result, left, [](const Loop& loop) { return loop.strides[right] == 0; });
    const auto ns = chains(copied, result, right,
                           [](const Loop& loop) { return loop.strides[left] == 0 && loop.strides[right] != 0; });
    auto ks = chains(copied, left, right, [](const Loop&) { return true; });
    for (Chain& k : ks) {
      if (short_sums && !k.empty()) k = {k[0]};
    }
    for (const Chain& m : ms) {
      for (const Chain& n : ns) {
        for (const Chain& k : ks) try_chains(copied, m, n, k);
      }
    }
  }

  /// Our kernel, after the inputs in `copied` are laid out in the result's order.
  void try_kernel(Copied copied) {
    Plan plan;
    Loops loops = loops_;
    Product product{.outer = {.starts = starts_}};
    for (const Operand input : {left, right}) {
      if (!copied[input]) continue;
      Chain side;
      Chain terms;
      Chain batch;
      for (std::size_t number = loops_.size(); number-- > 0;) {
        const Loop& loop = loops_[number];
        if (loop.strides[input] == 0) continue;
        (is_summed(loop) ? terms : loop.strides[input == left ? right : left] == 0 ? side : batch).push_back(number);
      }
      if (side.empty() || size_of(input) > std::max({size_of(left), size_of(right), size_of(result)}) / small_share)
        return;
      plan.steps.emplace_back(move_to_scratch(plan, product, loops, input, terms, side, batch));
    }
    for (Loop& loop : loops) (is_summed(loop) ? product.outer.summed : product.outer.kept).push_back(std::move(loop));
    plan.steps.emplace_back(normalize(product.outer));
    offer(std::move(plan));
  }

  void offer(Plan plan) {
    const Cost cost = cost_of(plan, contraction_, target_);
    found.push_back({std::move(plan), cost});
  }

  std::vector<Candidate> found;

 private:
  /// The longest chains of eligible loops that are one axis in both `first` and `second`, and the empty chain.
  /// Any order is one axis in an operand that is copied.
  std::vector<Chain> chains(Copied copied, Operand first, Operand second, bool (*eligible)(const Loop&)) const {
    Chain members;
    for (std::size_t number = 0; number < loops_.size(); ++number) {
      const Loop& loop = loops_[number];
      const bool forward = (copied[first] || loop.strides[first] > 0) && (copied[second] || loop.strides[second] > 0);
      if (is_summed(loop) == (first != result) && eligible(loop) && forward) members.push_back(number);
    }
    const bool free = copied[first] && copied[second];
    const Operand guide = free ? (size_of(first) >= size_of(second) ? first : second) : copied[first] ? second : first;
    std::ranges::stable_sort(members, {}, [&](std::size_t number) { return std::abs(loops_[number].strides[guide]); });
    if (free) return {members};

    std::vector<Chain> found_chains;
    for (const std::size_t number : members) {
      const auto extended = std::ranges::find_if(found_chains, [&](const Chain& chain) {
        const Loop& last = loops_[chain.back()];
        return (copied[first] || continues(loops_[number], last, first)) &&
               (copied[second] || continues(loops_[number], last, second));
      });
      (extended == found_chains.end() ? found_chains.emplace_back() : *extended).push_back(number);
    }
    // The first chain stays, since it alone can have stride 1.
    if (found_chains.size() > chains_tried) {
      std::ranges::stable_sort(found_chains.begin() + 1, found_chains.end(), std::greater(),
                               [&](const Chain& chain) { return fused(loops_, chain).extent; });
      found_chains.resize(chains_tried);
    }
    found_chains.emplace_back();
    return found_chains;
  }

  [[nodiscard]] Int size_of(Operand operand) const { return element_count(contraction_.layouts[operand].shape); }

  /// Whether an operand that stays in place has stride 1 along one of its two chains, or is a vector.
  [[nodiscard]] bool is_matrix(Operand operand, const Chain& rows, const Chain& columns) const {
    return rows.empty() || columns.empty() || loops_[rows[0]].strides[operand] == 1 ||
           loops_[columns[0]].strides[operand] == 1;
  }

  /// Whether scratch should be contiguous along `rows`, and not `columns`. It follows the operand, for long runs on
  /// both sides of the copy, unless only the other way gives rows of an aligned length, which a GPU's fast kernels
  /// need.
  [[nodiscard]] bool along_rows(Operand operand, const Chain& rows, const Chain& columns) const {
    const auto demerit = [&](const Chain& chain) {
      Int least = std::numeric_limits<Int>::max();
      Int length = 1;
      for (const std::size_t number : chain) {
        least = std::min(least, std::abs(loops_[number].strides[operand]));
        length = checked_mul(length, loops_[number].extent);
      }
      const bool ragged = length % (padded_row_bytes / info(contraction_.dtype).bytes) != 0;
      return std::tuple(chain.empty(), target_.on_gpu && ragged, least);
    };
    return !(k_contiguous_ && operand != result) && demerit(rows) < demerit(columns);
  }

  /// Gives `operand` the strides of a dense batch of matrices in new scratch, and returns the copy to or from there.
  Nest move_to_scratch(Plan& plan, Product& product, Loops& loops, Operand operand, const Chain& rows,
                       const Chain& columns, const Chain& outer) const {
    const DType dtype = operand == result ? product.result_dtype : contraction_.dtype;
    const Pointer scratch{first_scratch + plan.scratch.size(), 0};
    Nest copy{.copy = true};
    copy.starts[left] = operand == result ? scratch : starts_[operand];
    copy.starts[result] = operand == result ? starts_[result] : scratch;
    Int elements = 1;
    const auto place = [&](std::size_t number) {
      Loop& loop = loops[number];
      const Int own = std::exchange(loop.strides[operand], elements);
      copy.kept.push_back({loop.extent, {own, 0, elements}, loop.position});
      if (operand == result) std::swap(copy.kept.back().strides[left], copy.kept.back().strides[result]);
      elements = checked_mul(elements, loop.extent);
    };
    std::ranges::for_each(columns, place);
    if (target_.on_gpu) elements = round_up(elements, padded_row_bytes / info(dtype).bytes);
    std::ranges::for_each(rows, place);
    for (const std::size_t number : outer) {
      if (loops[number].strides[operand] != 0) place(number);
    }
    copy.kept = coalesce(std::move(copy.kept), result);
    product.outer.starts[operand] = scratch;
    plan.scratch.push_back({dtype, elements});
    return copy;
  }

  void try_chains(Copied copied, const Chain& m, const Chain& n, const Chain& k) {
    const PerOperand<std::pair<const Chain*, const Chain*>> sides{{{&m, &k}, {&n, &k}, {&m, &n}}};
    for (const Operand operand : all_operands) {
      if (!copied[operand] && !is_matrix(operand, *sides[operand].first, *sides[operand].second)) return;
    }
    Chain outer;
    bool adds = fused(loops_, k).extent > target_.limits.k;
    for (std::size_t number = 0; number < loops_.size(); ++number) {
      const auto holds = [&](const Chain& chain) { return std::ranges::find(chain, number) != chain.end(); };
      if (holds(m) || holds(n) || holds(k)) continue;
      outer.push_back(number);
      adds |= is_summed(loops_[number]);
    }
    if (adds && !copied[result] && contraction_.result_dtype != rule_.compute) return;
    // Scratch follows an operand that stays, so that outer loops which fuse there fuse everywhere.
    const Operand guide = !copied[result] || copied.all() ? result : copied[left] ? right : left;
    std::ranges::stable_sort(outer, {}, [&](std::size_t number) {
      return std::pair(is_summed(loops_[number]), std::abs(loops_[number].strides[guide]));
    });

    Plan plan;
    Loops loops = loops_;
    Product product{.outer = {.starts = starts_}, .result_dtype = adds ? rule_.compute : contraction_.result_dtype};
    std::size_t place = 0;
    for (const Operand operand : all_operands) {
      if (!copied[operand]) continue;
      auto [rows, columns] = sides[operand];
      if (along_rows(operand, *rows, *columns)) std::swap(rows, columns);
      plan.steps.emplace_back(move_to_scratch(plan, product, loops, operand, *rows, *columns, outer));
      if (operand != result) ++place;
    }
    product.m = fused(loops, m);
    product.n = fused(loops, n);
    product.k = fused(loops, k);
    for (const std::size_t number : outer) {
      (is_summed(loops_[number]) ? product.outer.summed : product.outer.kept).push_back(loops[number]);
    }
    product.outer.kept = coalesce(std::move(product.outer.kept), result);
    product.outer.summed = coalesce(std::move(product.outer.summed), left);
    try_product(plan, place, product);
    if (m.empty() && n.empty()) return;
    product.exchange_operands();
    try_product(plan, place, product);
  }

  /// An axis of extent 1 never supplies a stride: any legal one is made up for it.
  [[nodiscard]] std::optional<Matrix> as_matrix(const Product& product, Operand operand, const Loop& rows,
                                                const Loop& columns) const {
    const bool prefer_transposed = operand == right && k_contiguous_;
    for (const bool transposed : {prefer_transposed, !prefer_transposed}) {
      const Loop& along = transposed ? rows : columns;
      const Loop& between = transposed ? columns : rows;
      if ((transposed && operand == result) || (along.extent > 1 && along.strides[operand] != 1)) continue;
      const Int made_up = round_up(std::min(along.extent, target_.limits.leading - 255), padded_row_bytes);
      return Matrix{product.outer.starts[operand], between.extent > 1 ? between.strides[operand] : made_up, 0,
                    transposed};
    }
    return std::nullopt;
  }

  void try_product(const Plan& copies, std::size_t place, const Product& product) {
    const auto a = as_matrix(product, left, product.m, product.k);
    const auto b = as_matrix(product, right, product.k, product.n);
    const auto c = as_matrix(product, result, product.m, product.n);
    if (!a || !b || !c) return;
    const Target::Limits& limits = target_.limits;
    const Gemm looped{.m = in_pieces(product.m, limits.m),
                      .n = in_pieces(product.n, limits.n),
                      .k = in_pieces(product.k, limits.k),
                      .matrices = {*a, *b, *c},
                      .repeats = product.outer.kept,
                      .accumulations = product.outer.summed};
    const auto try_gemm = [&](Gemm gemm) {
      if (broken_rule(gemm, target_, contraction_.dtype, product.result_dtype, contraction_.alignment)) return;
      Plan plan = copies;
      plan.steps.emplace(plan.steps.begin() + static_cast<std::ptrdiff_t>(place), std::move(gemm));
      offer(std::move(plan));
    };
    const Gemm strided = limits.batch > 1 ? with_strided_batch(looped) : looped;
    try_gemm(strided);
    // A library splits a long sum among its blocks only in a call without a batch.
    if (strided.batch.total > 1 && count(looped.repeats) <= few_calls && product.k.extent >= long_sum) try_gemm(looped);
    if (!strided.repeats.empty() && target_.pointer_arrays != PointerArrays::none) try_gemm(with_pointer_array(looped));
  }

  /// The longest repeat that moves no operand backwards becomes the batch.
  [[nodiscard]] Gemm with_strided_batch(Gemm gemm) const {
    const auto length = [](const Loop& loop) { return std::ranges::min(loop.strides) < 0 ? 0 : loop.extent; };
    const auto longest = std::ranges::max_element(gemm.repeats, {}, length);
    if (longest == gemm.repeats.end() || length(*longest) == 0) return gemm;
    gemm.batch = in_pieces(*longest, target_.limits.batch);
    for (const Operand operand : all_operands) gemm.matrices[operand].batch_stride = longest->strides[operand];
    gemm.repeats.erase(longest);
    return gemm;
  }

  [[nodiscard]] Gemm with_pointer_array(Gemm gemm) const {
    Int room = std::min(longest_pointer_array, target_.limits.batch);
    for (std::size_t number = gemm.repeats.size(); number-- > 0;) {
      const auto loop = gemm.repeats.begin() + static_cast<std::ptrdiff_t>(number);
      if (loop->extent > room) continue;
      room /= loop->extent;
      gemm.pointer_array.insert(gemm.pointer_array.begin(), *loop);
      gemm.repeats.erase(loop);
    }
    return gemm;
  }

  const Contraction& contraction_;
  const Target& target_;
  const TypeRule& rule_;
  /// Where the library does not demand it of 8-bit inputs, its fast kernels still do.
  bool k_contiguous_;
  PerOperand<Pointer> starts_;
  Loops loops_;
};

/// Plans for the products and their sums, in no order.
std::vector<Candidate> sums(const Contraction& contraction, const Target& target, Preferences preferences) {
  const Nest written = indices_of(contraction).nest;
  const Nest whole = normalize(written);
  if (whole.copy || !target.has(contraction.dtype, contraction.result_dtype)) {
    const Plan plan{.steps = {whole}};
    return {{plan, cost_of(plan, contraction, target)}};
  }
  Search search(contraction, target, whole);
  // Windows that overlap are the rows of a matrix only if k stops short of the next tap.
  std::optional<Search> by_tap;
  if (preferences.left_in_place) by_tap.emplace(contraction, target, with_sums_apart(written));
  const auto allowed = [&](Copied copied) { return !preferences.left_in_place || !copied[left]; };
  for (unsigned copied = 0; copied < 8 && count(whole.summed) > 0; ++copied) {
    try {
      if (allowed(copied)) search.try_copying(copied, false);
      if (allowed(copied) && by_tap) by_tap->try_copying(copied, true);
    } catch (const Overflow&) {  // Such scratch, or so many calls, could not be had.
      continue;
    }
  }
  if (by_tap) std::ranges::move(by_tap->found, std::back_inserter(search.found));
  const bool ours = target.own_kernel && !preferences.library_only;
  if (ours || search.found.empty()) search.try_kernel(0);
  if (ours && target.on_gpu && runs_in_tiles(whole, contraction.dtype, contraction.result_dtype)) {
    for (const unsigned copied : {1U, 2U, 3U}) {
      if (allowed(copied)) search.try_kernel(copied);
    }
  }
  return std::move(search.found);
}

/// Each plan for the sums with the epilogue in its calls, where they can apply it, and with it after them.
std::vector<Candidate> with_epilogue(const Contraction& contraction, const Target& target, Preferences preferences) {
  const Indices indices = indices_of(contraction);
  std::vector<Candidate> found;
  const auto offer = [&](const Plan& plan) { found.push_back({plan, cost_of(plan, contraction, target)}); };
  std::vector<Candidate> plain = sums(contraction, target, preferences);
  for (const Candidate& candidate : plain) {
    if (const auto fused = with_fused_epilogue(candidate.plan, contraction, indices, target)) offer(*fused);
  }
  const std::optional<Contraction> wide = unrounded(contraction);
  if (wide) plain = sums(*wide, target, preferences);
  for (Candidate& candidate : plain) offer(with_finish(std::move(candidate.plan), indices, wide));
  return found;
}

}  // namespace

std::vector<Candidate> search(const Contraction& contraction, const Target& target, Preferences preferences) {
  if (is_empty(contraction.layouts[result].shape)) return {{}};
  std::vector<Candidate> found =
      (contraction.epilogue.empty() ? sums : with_epilogue)(contraction, target, preferences);
  std::ranges::stable_sort(found, {}, [&](const Candidate& candidate) {
    return std::pair(preferences.no_copy ? candidate.cost.copied_bytes : 0, candidate.cost.seconds);
  });
  return found;
}

std::vector<Candidate> candidates(const Contraction& contraction, const Target& target, Preferences preferences) {
  check_valid(contraction, target);
  return search(contraction, target, preferences);
}

ProvedPlan lower(const Contraction& contraction, const Target& target, Preferences preferences) {
  return prove(contraction, target, std::move(candidates(contraction, target, preferences).front().plan));
}

}  // namespace stridewise::lowering
