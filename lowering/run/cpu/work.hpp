// The CPU's cost model: counts of the things that take time, and a fitted price for each.
#pragma once

#include <array>
#include <string_view>

namespace stridewise::lowering::cpu {

/// Along the longest path: work that threads share is counted for one of them.
struct Work {
  enum Item : std::size_t {
    step,
    wake_up,  ///< Of the other threads.
    kernel_start,
    box,
    register_tile,
    vector_product,
    vector_load,   ///< By a product.
    vector_store,  ///< Of a sum.
    lane_sum,      ///< Adding up the lanes of a vector.
    plane,
    vector_move,
    vector_transposed,
    element_move,
    cached_byte,   ///< Of a tensor that fits the last cache.
    read_byte,     ///< From memory.
    read_run,      ///< Starting a run of neighbouring bytes.
    fetched_byte,  ///< From memory, during products.
    fetched_run,
    written_byte,
    written_run,
    fresh_byte,  ///< Of scratch that the system must clear.
    library_call,
    library_product,  ///< Of vectors.
    library_input,    ///< An element of the inputs of a call.
    library_packed,   ///< The same, in a call so large that OpenBLAS copies it.
    packed_product,
    library_result,
    library_wake_up,
    plain_product,  ///< In a type that has no vector kernel.
    item_count,
  };

  std::array<double, item_count> counts{};

  double& operator[](Item item) { return counts[item]; }
  void add(const Work& other, double times = 1) {
    for (std::size_t item = 0; item < item_count; ++item) counts[item] += times * other.counts[item];
  }
  [[nodiscard]] double seconds() const;
};

struct Price {
  std::string_view name;
  double nanoseconds;
};

/// From `./dev bench einsum-cpu --fit`, on the machine that docs/cpu.md names.
inline constexpr std::array<Price, Work::item_count> prices{{
    {"step", 13.3},           {"wake_up", 15000},        {"kernel_start", 29.8},    {"box", 16},
    {"register_tile", 11.2},  {"vector_product", 0.318}, {"vector_load", 0.0285},   {"vector_store", 0.972},
    {"lane_sum", 1.63},       {"plane", 2.62},           {"vector_move", 1.4},      {"vector_transposed", 2.35},
    {"element_move", 0.527},  {"cached_byte", 0.00961},  {"read_byte", 0.0863},     {"read_run", 10.5},
    {"fetched_byte", 0.0343}, {"fetched_run", 9.38},     {"written_byte", 0.0449},  {"written_run", 3.16},
    {"fresh_byte", 0.026},    {"library_call", 131},     {"library_product", 0.24}, {"library_input", 0.0313},
    {"library_packed", 0.19}, {"packed_product", 0.287}, {"library_result", 0.102}, {"library_wake_up", 10000},
    {"plain_product", 4},
}};

inline double Work::seconds() const {
  double nanoseconds = 0;
  for (std::size_t item = 0; item < item_count; ++item) nanoseconds += counts[item] * prices[item].nanoseconds;
  return nanoseconds * 1e-9;
}

}  // namespace stridewise::lowering::cpu
