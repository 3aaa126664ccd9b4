// Each thread of a block is a coroutine that runs until its next barrier, so a missing barrier shows as stale data.
// An asynchronous copy lands only when it is waited for. The matrix instructions follow the PTX manual's fragments.
#include "emulation.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <deque>

#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/run/cpu.hpp>
#include <stridewise/lowering/run/finish.hpp>
#include <ucontext.h>

namespace stridewise::gpu {
namespace {

using kernels::Vector;

constexpr std::size_t stack_bytes = 128 << 10;
constexpr char poison = -1;

struct PendingCopy {
  unsigned place;
  int bytes;
  Vector value;
};

struct Thread {
  ucontext_t context;
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(stack_bytes);
  enum { running, at_barrier, done } state = running;
  std::deque<std::vector<PendingCopy>> groups;
  /// What it offers to its warp. Instructions alternate between two places, as a lane may be one ahead of the next.
  std::array<std::array<unsigned, 6>, 2> offers{};
  std::size_t turn = 0;
};

struct Block {
  unsigned number = 0;
  unsigned current = 0;
  std::vector<char> shared;
  std::deque<Thread> threads;
  std::function<void()> body;
  ucontext_t scheduler;
  std::string fault;
} block;

void expect(bool holds, const char* rule) {
  if (!holds) block.fault = rule;
}

float half_at(unsigned word, unsigned half, bool bfloat) {
  const unsigned bits = word >> (16 * half);
  if (bfloat) return std::bit_cast<float>(bits << 16U);
  return static_cast<float>(load_element(DType::f16, reinterpret_cast<const std::byte*>(&bits)));
}

struct Emulation {
  static Thread& self() { return gpu::block.threads[thread()]; }
  static void pause() { swapcontext(&self().context, &gpu::block.scheduler); }

  /// Returns a function that gives each lane's offer, once all have made theirs.
  static auto exchange(const std::array<unsigned, 6>& offer) {
    const std::size_t turn = self().turn++ % 2;
    self().offers[turn] = offer;
    pause();
    return [turn](unsigned lane) -> const auto& { return gpu::block.threads[thread() / 32 * 32 + lane].offers[turn]; };
  }

  static bool accessible(const char* place, int bytes) {
    // Shared memory has a margin behind it, so an overrun is told from an access to global memory.
    const std::vector<char>& memory = gpu::block.shared;
    const bool overrun = place + bytes > memory.data() + memory.size() && place < memory.data() + memory.capacity();
    expect(!overrun, "an access lies past the end of shared memory");
    expect(reinterpret_cast<std::uintptr_t>(place) % bytes == 0, "an access is misaligned");
    return !overrun;
  }

  static unsigned thread() { return gpu::block.current; }
  static unsigned block() { return gpu::block.number; }
  static char* shared() { return gpu::block.shared.data(); }
  static unsigned bits_of(float value) { return std::bit_cast<unsigned>(value); }
  static float float_of(unsigned bits) { return std::bit_cast<float>(bits); }
  static double double_of(kernels::Word bits) { return std::bit_cast<double>(bits); }
  static auto error_function(auto value) { return std::erf(value); }
  static auto hyperbolic_tangent(auto value) { return std::tanh(value); }
  static float widen(unsigned half) { return half_at(half, 0, false); }

  static void barrier() {
    self().state = Thread::at_barrier;
    pause();
  }

  static Vector load(const char* from, int bytes) {
    Vector value{};
    if (accessible(from, bytes)) std::memcpy(&value, from, bytes);
    return value;
  }

  static void store(char* to, int bytes, const Vector& value) {
    if (accessible(to, bytes)) std::memcpy(to, &value, bytes);
  }

  static void copy_async(unsigned place, const char* from, int bytes, bool real, bool /*reused*/) {
    self().groups.back().push_back({place, bytes, real ? load(from, bytes) : Vector{}});
    store(shared() + place, bytes, {{~0U, ~0U, ~0U, ~0U}});
  }
  static void commit() { self().groups.emplace_back(); }
  static void wait(int pending) {
    for (auto& groups = self().groups; std::ssize(groups) > pending + 1; groups.pop_front()) {
      for (const auto& [place, bytes, value] : groups.front()) store(shared() + place, bytes, value);
    }
  }

  static Vector load_matrices(unsigned place, bool transposed) {
    const Vector line = load(shared() + place, 16);
    const auto lines = exchange({line.words[0], line.words[1], line.words[2], line.words[3]});
    const unsigned lane = thread() % 32;
    Vector out{};
    for (unsigned matrix = 0; matrix < 4; ++matrix) {
      for (unsigned half = 0; half < 2; ++half) {
        const unsigned row = transposed ? lane % 4 * 2 + half : lane / 4;
        const unsigned column = transposed ? lane / 4 : lane % 4 * 2 + half;
        out.words[matrix] |= (lines(8 * matrix + row)[column / 2] >> (column % 2 * 16) & 0xffffU) << (16 * half);
      }
    }
    return out;
  }

  static void multiply_add(float (&sums)[4], const Vector& a, unsigned b0, unsigned b1, bool bfloat) {
    const auto lanes = exchange({a.words[0], a.words[1], a.words[2], a.words[3], b0, b1});
    const unsigned lane = thread() % 32;
    for (unsigned sum = 0; sum < 4; ++sum) {
      const unsigned column = lane % 4 * 2 + sum % 2;
      for (unsigned pair = 0; pair < 8; ++pair) {
        const unsigned lefts = lanes(lane / 4 * 4 + pair % 4)[sum / 2 + pair / 4 * 2];
        const unsigned rights = lanes(column * 4 + pair % 4)[4 + pair / 4];
        for (const unsigned half : {0U, 1U}) sums[sum] += half_at(lefts, half, bfloat) * half_at(rights, half, bfloat);
      }
    }
  }

  static unsigned narrow(float low, float high, bool bfloat) {
    unsigned pair = 0;
    store_element(bfloat ? DType::bf16 : DType::f16, reinterpret_cast<std::byte*>(&pair), low);
    store_element(bfloat ? DType::bf16 : DType::f16, reinterpret_cast<std::byte*>(&pair) + 2, high);
    return pair;
  }
};

void run_thread() {
  block.body();
  Emulation::self().state = Thread::done;
}

void start(Thread& thread) {
  getcontext(&thread.context);
  thread.context.uc_stack = {.ss_sp = thread.stack.get(), .ss_size = stack_bytes};
  thread.context.uc_link = &block.scheduler;
  makecontext(&thread.context, run_thread, 0);
  thread.state = Thread::running;
  thread.groups = {{}};
  thread.turn = 0;
}

/// A warp runs all the way to its next barrier before the next one starts.
void run_block(unsigned threads) {
  if (block.threads.size() < threads) block.threads.resize(threads);
  for (unsigned number = 0; number < threads; ++number) start(block.threads[number]);
  while (block.threads[0].state != Thread::done) {
    for (unsigned number = 0; number < threads; ++number) block.threads[number].state = Thread::running;
    for (unsigned first = 0; first < threads; first += 32) {
      while (block.threads[first].state == Thread::running) {
        for (block.current = first; block.current < first + 32; ++block.current) {
          swapcontext(&block.scheduler, &Emulation::self().context);
        }
      }
    }
  }
}

void run_kernel(const Kernel& kernel, const kernels::Arguments& arguments) {
  block.body = [&] {
    const auto run = [&](const auto& description) {
      kernel.wide ? kernels::run<Emulation, long>(description, arguments)
                  : kernels::run<Emulation, int>(description, arguments);
    };
    std::visit(run, kernel.description);
  };
  block.shared.reserve(1 << 20);
  for (block.number = 0; block.number < kernel.blocks; ++block.number) {
    block.shared.assign(static_cast<std::size_t>(kernel.shared_bytes), poison);
    run_block(static_cast<unsigned>(kernel.threads));
  }
  if (!block.fault.empty()) throw Undecided(std::exchange(block.fault, ""));
}

/// One matrix of a library call: the sums in the compute type, and then the epilogue.
void multiply(const LibraryCall& shape, lowering::PerOperand<std::byte*> firsts, const kernels::Arguments& arguments,
              Int matrix) {
  using namespace lowering;
  if (shape.epilogue.empty()) return multiply_matrices(shape.call, shape.matrices, shape.inputs, shape.results, firsts);
  const Int m = shape.call.m;
  const Int n = shape.call.n;
  const Matrix& written = shape.matrices[result];
  std::vector<double> sums(static_cast<std::size_t>(m * n));
  std::byte* const unrounded = reinterpret_cast<std::byte*>(sums.data());
  multiply_matrices({m, n, shape.call.k}, {shape.matrices[left], shape.matrices[right], {.leading = n}}, shape.inputs,
                    shape.compute, {firsts[left], firsts[right], unrounded});
  PerAddend<const std::byte*> addends{};
  const auto place = [&](Addend addend, Int alignment) {
    addends[addend] = reinterpret_cast<std::byte*>(arguments.addends[addend]);
    if (addend == residual) addends[addend] += matrix * written.batch_stride * info(shape.results).bytes;
    if (reinterpret_cast<std::intptr_t>(addends[addend]) % alignment != 0)
      throw Undecided("an addend is less aligned than the library was told");
    return Layout<Int>{{m, n}, {addend == bias ? 0 : written.leading, 1}};
  };
  Finish finish{{.copy = true, .kept = {{m, {n, 0, written.leading}}, {n, {1, 0, 1}}}}, shape.epilogue.placed(place)};
  if (shape.call.accumulate) {
    finish.epilogue.addends[residual] = kept_layout(finish.copy, result);
    addends[residual] = firsts[result];
  }
  PreparedFinish{finish, shape.compute, shape.results}.run({unrounded, nullptr, firsts[result]}, addends);
}

class EmulatedDevice final : public Device {
 public:
  [[nodiscard]] std::string name() const override { return "emulation"; }

  std::shared_ptr<char> allocate(Int bytes) override {
    const auto size = static_cast<std::size_t>(lowering::round_up(bytes, 256));
    return {static_cast<char*>(std::memset(std::aligned_alloc(256, size), poison, size)), std::free};
  }

  void copy(void* to, const void* from, Int bytes) override { std::memcpy(to, from, static_cast<std::size_t>(bytes)); }

  Launch compile(const Kernel& kernel, const std::string& /*source*/) override {
    return [kernel](const kernels::Arguments& arguments, Stream) { run_kernel(kernel, arguments); };
  }

  Launch prepare(const LibraryCall& shape) override {
    return [shape](const kernels::Arguments& arguments, Stream) {
      for (Int matrix = 0; matrix < shape.call.batch; ++matrix) {
        lowering::PerOperand<std::byte*> firsts{};
        for (const lowering::Operand operand : lowering::all_operands) {
          const Int bytes = info(operand == lowering::result ? shape.results : shape.inputs).bytes;
          firsts[operand] = reinterpret_cast<std::byte*>(
              shape.pointer_array
                  ? arguments.table[static_cast<Int>(operand) * shape.call.batch + matrix]
                  : arguments.operands[operand] + matrix * shape.matrices[operand].batch_stride * bytes);
          if (reinterpret_cast<std::intptr_t>(firsts[operand]) % shape.alignments[operand] != 0) {
            throw Undecided("a matrix is less aligned than the library was told");
          }
        }
        multiply(shape, firsts, arguments, matrix);
      }
    };
  }

  double time(const std::function<void(Stream)>& /*enqueue*/) override { throw Undecided("an emulation has no time"); }
};

}  // namespace

std::unique_ptr<Device> emulated_device() { return std::make_unique<EmulatedDevice>(); }

}  // namespace stridewise::gpu
