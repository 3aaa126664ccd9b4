// Chooses moves, and the values to make them on.
#include <algorithm>
#include <ranges>

#include <stridewise/fuzz/moves/moves.hpp>

namespace stridewise::fuzz {
namespace {

/// With each symbol at 3. Larger values are not built on.
constexpr Int most_elements = 400;

using Chain = std::vector<const Move*>;

/// The neighbours that optimisers look for. Any other sequence arises by chance.
constexpr auto neighbours = std::to_array<std::array<std::string_view, 3>>({
    {"transpose", "transpose"},
    {"transpose", "matmul"},
    {"transpose", "gemm"},
    {"transpose", "reshape", "transpose"},
    {"transpose", "reduce"},
    {"transpose", "softmax", "transpose"},
    {"transpose", "binary", "transpose"},
    {"transpose", "slice", "transpose"},
    {"transpose", "concat", "transpose"},
    {"transpose", "pad", "transpose"},
    {"transpose", "partition"},
    {"reshape", "reshape"},
    {"reshape", "matmul", "reshape"},
    {"reshape", "shape"},
    {"flatten", "reshape"},
    {"flatten", "gemm"},
    {"unsqueeze", "unsqueeze"},
    {"unsqueeze", "squeeze", "squeeze"},
    {"expand", "binary"},
    {"slice", "slice"},
    {"concat", "slice"},
    {"concat", "concat"},
    {"shape", "gather"},
    {"shape", "slice"},
    {"pad", "conv"},
    {"pad", "pool"},
    {"pad", "pad"},
    {"conv", "batch_norm"},
    {"conv", "bias", "activation"},
    {"conv", "scale"},
    {"scale", "conv"},
    {"conv", "activation"},
    {"matmul", "bias", "activation"},
    {"matmul", "binary"},
    {"matmul", "scale"},
    {"scale", "matmul"},
    {"matmul", "transpose"},
    {"matmul", "batch_norm"},
    {"gemm", "batch_norm"},
    {"gemm", "bias"},
    {"gemm", "scale"},
    {"gemm", "transpose"},
    {"gemm", "activation"},
    {"activation", "clip"},
    {"clip", "activation"},
    {"clip", "clip"},
    {"bound", "bound"},
    {"scale", "scale"},
    {"scale", "binary"},
    {"cast", "cast"},
    {"unary", "unary"},
    {"reduce", "reduce"},
    {"reduce", "unsqueeze"},
    {"softmax", "unary"},
    {"unary", "argmax"},
    {"softmax", "argmax"},
    {"binary", "layer_norm"},
    {"layer_norm", "bias"},
    {"bias", "gelu"},
});

const std::vector<Chain>& chains() {
  static const std::vector<Move> moves = [] {
    std::vector<Move> all;
    for (const auto family : {layout_moves, slicing_moves, arithmetic_moves, layer_moves, pattern_moves})
      std::ranges::copy(family(), std::back_inserter(all));
    return all;
  }();
  static const std::vector<Chain> table = [] {
    std::vector<Chain> all;
    all.reserve(moves.size() + neighbours.size());
    std::map<std::string_view, const Move*> by_name;
    for (const Move& move : moves) all.push_back({by_name[move.name] = &move});
    for (const auto& names : neighbours) {
      Chain& chain = all.emplace_back();
      for (const std::string_view name : names) {
        if (!name.empty()) chain.push_back(by_name.at(name));
      }
    }
    return all;
  }();
  return table;
}

bool suits(const Need& need, const Value& x) {
  using enum DType;
  if (x.rank() < need.least_rank || x.rank() > need.most_rank || (x.is_empty() && !need.may_be_empty)) return false;
  if (x.type != f32 && (need.only_f32 || (x.type != f64 && x.type != i32 && x.type != i64))) return false;
  if (need.channels && !x.shape[(*need.channels + x.rank()) % x.rank()].constant()) return false;
  return size_at(product_of(x.shape), 3) <= most_elements;
}

/// What suits every move of the chain, were the moves to keep the shape.
Need need_of(const Chain& chain) {
  Need all{.may_be_empty = true};
  for (const Move* move : chain) {
    const Need& need = move->need;
    all = {std::max(all.least_rank, need.least_rank), std::min(all.most_rank, need.most_rank),
           all.only_f32 || need.only_f32, all.may_be_empty && need.may_be_empty,
           all.channels ? all.channels : need.channels};
  }
  return all;
}

Value value_for(Draft& draft, const Need& need) {
  // The latest value makes the graph deep, an earlier one gives a value several readers, and a new one makes it wide.
  for (const Value& value : std::views::reverse(draft.pool)) {
    if (draft.one_time_in(5)) break;
    if (!draft.one_time_in(3) && suits(need, value)) return value;
  }
  using enum DType;
  const Int rank = std::clamp(draft.one_of<Int>({0, 1, 2, 2, 2, 3, 3, 3, 4, 4}), need.least_rank, need.most_rank);
  Extents shape(rank);
  for (Size& size : shape) size = draft.extent(need.may_be_empty);
  if (need.channels) shape[(*need.channels + rank) % rank] = draft.fixed_extent();
  return draft.input(need.only_f32 || !draft.one_time_in(4) ? f32 : draft.one_of({f64, i32, i64}), shape);
}

}  // namespace

Specimen draw_specimen(std::uint64_t seed, std::uint64_t index, Int most_steps) {
  Draft draft(seed, index);
  for (Int steps = draft.between((most_steps + 2) / 3, most_steps); steps > 0;) {
    const Chain& chain = chains()[draft.between(0, std::ssize(chains()) - 1)];
    Value x = value_for(draft, need_of(chain));
    // A move that is made twice gives common subexpressions, and near misses of those.
    if (draft.one_time_in(8) && suits(chain[0]->need, x)) chain[0]->make(draft, x);
    for (const Move* move : chain) {
      if (suits(move->need, x)) x = move->make(draft, x);
    }
    steps -= std::ssize(chain);
  }
  return draft.finish();
}

}  // namespace stridewise::fuzz
