// Running under `ulimit -v`. OpenBLAS waits for ever for memory that it cannot get, and Z3 starts without checking.
#pragma once

#include <cstddef>
#include <optional>

namespace stridewise {

/// In bytes: the lower of the limits on the process's address space and on its data.
std::optional<std::size_t> memory_cap();

/// Throws std::bad_alloc if that much cannot be had now.
void check_memory(std::size_t bytes);

/// Lives around a call of OpenBLAS. Throws std::bad_alloc where that call might not get its buffer.
class BlasMemory {
 public:
  BlasMemory();
  BlasMemory(const BlasMemory&) = delete;
  BlasMemory& operator=(const BlasMemory&) = delete;
  ~BlasMemory();
};

}  // namespace stridewise
