#include <algorithm>
#include <bit>

#include <fmt/format.h>
#include <stridewise/gpu/tiling/tiling.hpp>
#include <stridewise/lowering/planner/cost.hpp>
#include <stridewise/lowering/planner/loops.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

static_assert(kernels::max_axes == max_tiled_loops);
static_assert(kernels::bf16 == static_cast<Int>(DType::bf16) && kernels::i32 == static_cast<Int>(DType::i32));

static_assert(kernels::gelu_erf == static_cast<Int>(Activation::gelu_erf) &&
              kernels::gelu_tanh == static_cast<Int>(Activation::gelu_tanh));

constexpr Int most_plain_blocks = Int{1} << 20;

Kernel plain(const TypedNest& typed, kernels::Job job) {
  kernels::PlainNest nest{.job = job, .points = count(typed.nest.kept), .terms = count(typed.nest.summed)};
  for (const Operand operand : all_operands) {
    const DType type = operand == result ? typed.results : typed.inputs;
    nest.types[operand] = static_cast<Int>(type);
    nest.element_bytes[operand] = info(type).bytes;
  }
  const auto append = [&](const Loops& loops) {
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      if (loop->extent > 1) nest.loops[nest.rank++] = axis_of(*loop, 1);
    }
  };
  if (nest.points > 0) append(typed.nest.kept);
  nest.kept_rank = nest.rank;
  if (nest.terms > 0) append(typed.nest.summed);
  const Int blocks = std::clamp<Int>(ceil_div(nest.points, kernels::plain_threads), 1, most_plain_blocks);
  nest.threads = blocks * kernels::plain_threads;
  return {nest, blocks, kernels::plain_threads, 0, std::max(nest.points, nest.terms) > std::numeric_limits<int>::max()};
}

template <class Description>
std::string flat_list(const Description& description) {
  const auto words = std::bit_cast<std::array<kernels::Word, sizeof description / sizeof(kernels::Word)>>(description);
  const auto last = std::find_if(words.rbegin(), words.rend(), [](kernels::Word word) { return word != 0; });
  return fmt::format("{}", fmt::join(words.begin(), last.base(), ","));
}

std::string tile_words(const kernels::Space& space) {
  std::vector<std::string> parts;
  for (const kernels::Axis& axis : std::span(space.axes, static_cast<std::size_t>(space.rank))) {
    parts.push_back(fmt::format("{}/{}", axis.tile, axis.extent));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace

Kernel plain_kernel(const TypedNest& typed) {
  return plain(typed, !typed.nest.copy                ? kernels::contract
                      : typed.inputs == typed.results ? kernels::move
                                                      : kernels::convert);
}

Kernel pointer_kernel(const TypedNest& typed) { return plain(typed, kernels::fill_table); }

Kernel finish_kernel(const TypedNest& typed, const Epilogue<Layout<Int>>& epilogue) {
  TypedNest addends{typed.nest, typed.results, typed.results};
  for (std::size_t axis = 0; Loop & loop : addends.nest.kept) {
    const auto stride = [&](Addend addend) {
      return epilogue.addends[addend] ? epilogue.addends[addend]->strides[axis] : 0;
    };
    loop.strides = {stride(bias), stride(residual), 0};
    ++axis;
  }
  Kernel kernel = plain_kernel(typed);
  kernel.description =
      kernels::Finishing{ending_of(epilogue, typed.results), std::get<kernels::PlainNest>(kernel.description),
                         std::get<kernels::PlainNest>(plain_kernel(addends).description)};
  return kernel;
}

Kernel kernel_for(const TypedNest& typed, std::size_t choice) {
  if (typed.nest.kept.empty() && typed.nest.copy) return plain_kernel(typed);
  if (!runs_in_tiles(typed.nest, typed.inputs, typed.results)) return plain_kernel(typed);
  return typed.nest.copy ? tiled_copy(typed, choice) : tiled_contraction(typed, choice);
}

std::string source_of(const Kernel& kernel) {
  constexpr std::array files{"plain", "copy", "contract", "finish", "fused"};
  constexpr std::array types{"PlainNest", "TiledCopy", "TiledContraction", "Finishing", "FusedPair"};
  const std::size_t kind = kernel.description.index();
  return fmt::format(R"(#include "hardware.cuh"
#include "{0}.hpp"
using namespace stridewise::gpu::kernels;
__device__ constexpr {1} description = {{{2}}};
extern "C" __global__ void __launch_bounds__({3}) stridewise_kernel(Arguments arguments) {{
  Hardware::assume_threads<{3}>();
  run<Hardware, {4}>(description, arguments);
}}
)",
                     files.at(kind), types.at(kind),
                     std::visit([](const auto& description) { return flat_list(description); }, kernel.description),
                     kernel.threads, kernel.wide ? "long" : "int");
}

std::string to_string(const Kernel& kernel) {
  const std::string launch =
      fmt::format("{} blocks of {} threads, {} bytes shared", kernel.blocks, kernel.threads, kernel.shared_bytes);
  if (const auto* copy = std::get_if<kernels::TiledCopy>(&kernel.description)) {
    return fmt::format("copy in tiles of {}, {}", tile_words(copy->space), launch);
  }
  if (const auto* tiling = std::get_if<kernels::TiledContraction>(&kernel.description)) {
    return fmt::format("tensor cores in tiles of {} ({} x {} x {}, {} x {} warps, {} passes, {} stages), {}",
                       tile_words(tiling->space), tiling->rows.points, tiling->columns.points, tiling->terms,
                       tiling->rows.warps, tiling->columns.warps, tiling->passes, tiling->stages, launch);
  }
  if (const auto* pair = std::get_if<kernels::FusedPair>(&kernel.description)) {
    const kernels::TiledContraction& second = pair->second.tiling;
    return fmt::format("two products on tensor cores, in tiles of {} x {} x {}, {}", second.rows.points,
                       second.columns.points, second.terms, launch);
  }
  return (std::holds_alternative<kernels::Finishing>(kernel.description) ? "the epilogue, " : "plain loops, ") + launch;
}

}  // namespace stridewise::gpu
