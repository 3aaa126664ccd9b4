// How the command starts and ends under `ulimit -v`.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include <gmp.h>
#include <malloc.h>
#include <sched.h>
#include <stridewise/graph/memory_cap.hpp>

namespace stridewise::cli {
namespace {

/// A thread of OpenBLAS takes an eighth of this as the library is loaded, and a caller beside it another.
constexpr std::size_t bytes_a_thread = std::size_t{1} << 30;

constexpr int status_unknown = 3;

cpu_set_t allowed_cores;
std::terminate_handler usual_end = nullptr;

/// OpenBLAS starts a thread for each core that it sees. This runs before any library starts, so before the environment
/// can be set.
void hide_cores() {
  const std::optional<std::size_t> cap = memory_cap();
  if (!cap || sched_getaffinity(0, sizeof allowed_cores, &allowed_cores) != 0) return;
  cpu_set_t cores = allowed_cores;
  const std::size_t wanted = std::max<std::size_t>(1, *cap / bytes_a_thread);
  for (int core = 0; static_cast<std::size_t>(CPU_COUNT(&cores)) > wanted; ++core) CPU_CLR(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

[[gnu::used, gnu::section(".preinit_array")]] void (*const before_libraries)() = hide_cores;

[[noreturn]] void exit_for_memory() {
  std::fputs("unknown: out of memory\n", stderr);
  std::_Exit(status_unknown);
}

void end_without_handler() {
  try {
    check_memory(bytes_a_thread / 4);
  } catch (const std::bad_alloc&) {
    exit_for_memory();
  }
  usual_end();
}

void* granted(void* memory) {
  if (memory == nullptr) exit_for_memory();
  return memory;
}

/// Memory may run out where nothing can be thrown: in GMP, in a destructor or on another thread.
[[gnu::constructor]] void after_libraries() {
  if (CPU_COUNT(&allowed_cores) == 0) return;
  sched_setaffinity(0, sizeof allowed_cores, &allowed_cores);
  // Each arena after the first reserves 64 MiB.
  mallopt(M_ARENA_MAX, static_cast<int>(1 + memory_cap().value_or(0) / bytes_a_thread));
  mp_set_memory_functions([](std::size_t bytes) { return granted(std::malloc(bytes)); },
                          [](void* old, std::size_t, std::size_t bytes) { return granted(std::realloc(old, bytes)); },
                          nullptr);
  usual_end = std::set_terminate(end_without_handler);
}

}  // namespace
}  // namespace stridewise::cli
