#include <stridewise/lowering/check/hypotheses.hpp>
#include <stridewise/lowering/check/schedule.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise::lowering {
namespace {

constexpr Int longest_tile = 4096;

Size at(const Size& size, const Size& number) { return substitute(size, {{"tile", number}}); }

/// Law consecutive-tiles: such tiles are a partition of the length.
Condition covers(const TileWalk& walk) {
  const auto& [longest, count, begin, end] = walk;
  require(longest >= 1 && longest <= longest_tile, "a tile fits its buffer");
  require(!mentions(count, "tile"), "the number of tiles is fixed");
  for (const Size& size : {count, begin, end}) {
    require_plain(size);
    for (const std::string& name : symbols_of(size))
      require(name == "tile" || name == "length", "a walk depends on its length alone");
  }
  const Size length = TileWalk::length();
  const Size tile = TileWalk::tile();
  return ge(count, 0) && implies(eq(count, 0), eq(length, 0)) &&
         implies(ge(count, 1), eq(at(begin, 0), 0) && eq(at(end, count - 1), length)) &&
         implies(in_range(tile, count), in_range(end - begin - 1, longest)) &&
         implies(in_range(tile, count - 1), eq(end, at(begin, tile + 1)));
}

void demand(const Condition& lengths, const Condition& claim, const std::string& obligation) {
  const Solver::Answer answer = thread_solver().smallest(lengths && ge(TileWalk::length(), 0) && !claim);
  const auto found = answer.model.find("length");
  require(
      answer.verdict == Satisfiable::no,
      found == answer.model.end() ? obligation : obligation + ": it fails at length " + std::to_string(found->second));
}

}  // namespace

TileWalk TileWalk::partial_tile_last(Int longest) {
  return {longest, ceil_div(length(), longest), tile() * longest, min(length(), (tile() + 1) * longest)};
}

TileWalk TileWalk::partial_tile_first(Int longest) {
  const Size count = ceil_div(length(), longest);
  const Size end = length() - (count - 1 - tile()) * longest;
  return {longest, count, max(end - longest, 0), end};
}

Int TileWalk::count_for(Int total) const { return evaluate(count, {{"length", total}}); }

std::pair<Int, Int> TileWalk::piece(Int total, Int number) const {
  const Bindings sizes{{"length", total}, {"tile", number}};
  return {evaluate(begin, sizes), evaluate(end - begin, sizes)};
}

void check_schedule(const TileSchedule& schedule, const Condition& lengths) {
  const auto& [rows, produced, consumed] = schedule;
  for (const TileWalk* walk : {&rows, &produced, &consumed})
    demand(lengths, covers(*walk), "the tiles cover their axis");
  const Condition same_tile = eq(produced.begin, consumed.begin) && eq(produced.end, consumed.end);
  demand(lengths, eq(produced.count, consumed.count) && implies(in_range(TileWalk::tile(), produced.count), same_tile),
         "each tile of the first product meets its own rows of the third operand");
}

}  // namespace stridewise::lowering
