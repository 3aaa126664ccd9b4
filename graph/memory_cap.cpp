#include <algorithm>
#include <mutex>
#include <new>

#include <cblas.h>
#include <stridewise/graph/memory_cap.hpp>
#include <sys/mman.h>
#include <sys/resource.h>

namespace stridewise {
namespace {

/// OpenBLAS takes one for each call in progress, and keeps it for later calls.
constexpr std::size_t blas_buffer_bytes = std::size_t{129} << 20;

std::mutex counting;
std::size_t calls_in_progress = 0;
bool has_blas_buffer = false;

/// Asked once, since a small GEMM takes less time than the asking.
bool is_capped() {
  static const bool capped = memory_cap().has_value();
  return capped;
}

/// Unlike a GEMM, this routine takes the buffer at any size.
void take_blas_buffer() {
  const double factor = 0;
  double square = 0;
  cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, 1, 1, 1, &factor, 1, 0, &square, 1);
}

}  // namespace

std::optional<std::size_t> memory_cap() {
  rlim_t least = RLIM_INFINITY;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) least = std::min(least, limit.rlim_cur);
  }
  return least == RLIM_INFINITY ? std::nullopt : std::optional<std::size_t>(least);
}

void check_memory(std::size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  munmap(start, bytes);
}

BlasMemory::BlasMemory() {
  if (!is_capped()) return;
  const std::scoped_lock lock(counting);
  if (!has_blas_buffer) {
    check_memory(blas_buffer_bytes);
    take_blas_buffer();
    has_blas_buffer = true;
  }
  if (calls_in_progress > 0) check_memory(calls_in_progress * blas_buffer_bytes);
  ++calls_in_progress;
}

BlasMemory::~BlasMemory() {
  if (!is_capped()) return;
  const std::scoped_lock lock(counting);
  --calls_in_progress;
}

}  // namespace stridewise
