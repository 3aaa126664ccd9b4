#include <cstdint>

#include <fmt/core.h>
#include <stridewise/lowering/run/cpu.hpp>
#include <stridewise/lowering/run/cpu/steps.hpp>
#include <stridewise/lowering/run/finish.hpp>
#include <sys/mman.h>

namespace stridewise::lowering {
namespace {

/// Whole pages, and huge ones where the system has them, which take a fraction of the time to touch first.
class Pages {
 public:
  Pages() = default;
  explicit Pages(Int bytes) : size_(static_cast<std::size_t>(bytes)) {
    start_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start_ == MAP_FAILED) throw Error(fmt::format("there is no memory for the plan's {} bytes of scratch", bytes));
#ifdef MADV_HUGEPAGE
    madvise(start_, size_, MADV_HUGEPAGE);
#endif
  }
  Pages(const Pages&) = delete;
  Pages& operator=(Pages&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Pages() {
    if (start_ != nullptr) munmap(start_, size_);
  }

  std::byte* at_least(Int bytes) {
    if (static_cast<Int>(size_) < bytes) *this = Pages(bytes);
    return static_cast<std::byte*>(start_);
  }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

/// A place in the caller's memory, or in scratch, which all of a plan's scratch buffers share.
struct Address {
  std::size_t buffer = 0;
  Int bytes = 0;
};

}  // namespace

struct CpuExecutable::Prepared {
  ProvedPlan proved;
  std::vector<std::pair<std::variant<cpu::PreparedStep, PreparedFinish>, PerOperand<Address>>> steps;
  Int scratch_bytes = 0;
  /// From each operand's address 0 to its first byte, and to the byte after its last.
  PerOperand<std::pair<Int, Int>> spans{};

  /// A quick test, which leaves the rest to the exact one.
  [[nodiscard]] bool is_plainly_safe(const cpu::Bytes& zeros) const {
    const auto at = [&](Operand operand) { return reinterpret_cast<std::intptr_t>(zeros[operand]); };
    const auto apart = [&](Operand input) {
      return spans[input].second - spans[result].first <= at(result) - at(input) ||
             spans[result].second - spans[input].first <= at(input) - at(result);
    };
    return ((at(left) | at(right) | at(result)) & (proved.contraction().alignment - 1)) == 0 && apart(left) &&
           apart(right);
  }
};

CpuExecutable::CpuExecutable(const ProvedPlan& proved) : CpuExecutable(proved, cpu::this_machine()) {}

CpuExecutable::CpuExecutable(const ProvedPlan& proved, const cpu::Machine& machine) {
  Prepared prepared{proved};
  for (const Operand operand : all_operands) {
    const Layout<Int>& layout = proved.contraction().layouts[operand];
    if (is_empty(layout.shape)) continue;
    const Int bytes = info(proved.contraction().type_of(operand)).bytes;
    const AddressSpan<Int> span = address_span(layout);
    prepared.spans[operand] = {checked_mul(span.lowest, bytes), checked_mul(span.highest + 1, bytes)};
  }
  const Plan plan = with_epilogues_apart(proved);
  const auto type_of = [&](const Pointer& start) { return buffer_type(proved.contraction(), plan, start.buffer); };
  std::vector<Int> starts(first_scratch);
  for (const Scratch& scratch : plan.scratch) {
    starts.push_back(prepared.scratch_bytes);
    const Int bytes = checked_mul(scratch.elements, info(scratch.dtype).bytes);
    prepared.scratch_bytes = checked_add(prepared.scratch_bytes, round_up(bytes, cpu::line_bytes));
  }
  for (const Step& step : plan.steps) {
    const Nest nest = meaning(step);
    PerOperand<Address> addresses;
    for (const Operand operand : all_operands) {
      const Pointer& start = nest.starts[nest.copy && operand == right ? left : operand];
      addresses[operand] = {std::min(start.buffer, first_scratch),
                            starts[start.buffer] + start.offset * info(type_of(start)).bytes};
    }
    const DType inputs = type_of(nest.starts[left]);
    const DType results = type_of(nest.starts[result]);
    if (const Finish* finish = std::get_if<Finish>(&step)) {
      prepared.steps.emplace_back(PreparedFinish{*finish, inputs, results}, addresses);
    } else {
      prepared.steps.emplace_back(cpu::prepare(step, inputs, results, machine), addresses);
    }
  }
  prepared_ = std::make_shared<const Prepared>(std::move(prepared));
}

const ProvedPlan& CpuExecutable::proved() const { return prepared_->proved; }

void CpuExecutable::run(const Memory& memory) const {
  // The checker has shown that no step writes an input.
  const cpu::Bytes zeros{const_cast<std::byte*>(memory.left), const_cast<std::byte*>(memory.right), memory.result};
  if (!prepared_->is_plainly_safe(zeros) || !proved().contraction().epilogue.only_scales()) {
    proved().check_memory(memory.left, memory.right, memory.result, memory.addends[bias], memory.addends[residual]);
  }
  thread_local Pages kept;
  Pages borrowed;
  const Int needed = prepared_->scratch_bytes;
  const std::array buffers{zeros[left], zeros[right], zeros[result],
                           (needed > cpu::most_kept_scratch_bytes ? borrowed : kept).at_least(needed)};
  for (const auto& [step, addresses] : prepared_->steps) {
    cpu::Bytes firsts;
    for (const Operand operand : all_operands)
      firsts[operand] = buffers[addresses[operand].buffer] + addresses[operand].bytes;
    const auto* const finish = std::get_if<PreparedFinish>(&step);
    finish != nullptr ? finish->run(firsts, memory.addends) : std::get<cpu::PreparedStep>(step)(firsts);
  }
}

void run_on_cpu(const ProvedPlan& proved, const Memory& memory) { CpuExecutable(proved).run(memory); }

}  // namespace stridewise::lowering
