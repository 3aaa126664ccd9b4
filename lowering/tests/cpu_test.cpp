#include <atomic>
#include <future>
#include <random>
#include <thread>

#include <stridewise/algebra/stop.hpp>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/planner/loops.hpp>
#include <stridewise/lowering/run/cpu/product.hpp>
#include <stridewise/lowering/run/cpu/threads.hpp>
#include <stridewise/lowering/run/samples.hpp>
#include <stridewise/lowering/run/trial.hpp>
#include <sys/wait.h>

#include "examples.hpp"

namespace stridewise::lowering {
namespace {

/// Random contractions, each with a machine whose cache is so small that it takes many boxes, on several threads.
void for_each_sample(int count, const std::function<void(Trial&, const cpu::Machine&)>& check) {
  std::mt19937_64 random(1);
  const Draw draw = [&](Int below) { return static_cast<Int>(random() % static_cast<std::uint64_t>(below)); };
  for (int number = 0; number < count; ++number) {
    Contraction contraction = sample_contraction(draw, 60'000);
    contraction.dtype = contraction.result_dtype = draw(2) == 0 ? DType::f32 : DType::f64;
    Trial trial(contraction, Values::small_integers, 1);
    for (const cpu::Kernels* kernels : cpu::usable_kernels()) {
      SCOPED_TRACE(std::to_string(number) + ": " + contraction.equation + " on " + kernels->name);
      check(trial, {.kernels = kernels,
                    .threads = 3,
                    .box_bytes = Int{512} << draw(10),
                    .shared_seconds = 0,
                    .most_call_products = 1000,
                    .cut_call_side = 7});
    }
  }
}

void expect_right(Trial& trial, const std::string& what) {
  const Judgement judgement = trial.judge();
  EXPECT_TRUE(judgement.right()) << what << ": " << to_string(judgement);
  trial.tensors[result].poison();
}

TEST(Cpu, TheContractionKernelIsExactWithAnyLoopInTheLanes) {
  for_each_sample(400, [](Trial& trial, const cpu::Machine& machine) {
    const Nest nest = normalize(indices_of(trial.contraction).nest);
    if (count(nest.kept) == 0 || count(nest.summed) == 0) return;
    const Int bytes = info(trial.contraction.dtype).bytes;
    PerOperand<std::byte*> firsts{};
    for (const Operand operand : all_operands)
      firsts[operand] = trial.tensors[operand].zero() + nest.starts[operand].offset * bytes;
    for (const cpu::Tiling& tiling : cpu::tilings(nest, bytes, machine)) {
      cpu::Product(tiling, bytes, *machine.kernels).run(firsts);
      expect_right(trial, to_string(tiling));
    }
  });
}

TEST(Cpu, CopiesAndLibraryCallsAreExactInSmallBoxesOnSeveralThreads) {
  const Target& cblas = find_target("cblas");
  for_each_sample(100, [&](Trial& trial, const cpu::Machine& machine) {
    const std::vector<Candidate> all = candidates(trial.contraction, cblas, {.library_only = true});
    const auto copied = [](const Candidate& candidate) { return candidate.cost.copied_bytes; };
    for (const Candidate& candidate : {std::ranges::min(all, {}, copied), std::ranges::max(all, {}, copied)}) {
      CpuExecutable(prove(trial.contraction, cblas, candidate.plan), machine).run(trial.memory());
      expect_right(trial, summary(candidate.plan));
    }
  });
}

TEST(Cpu, NarrowFloatsAndIntegersAreExact) {
  for_each_sample(60, [&, number = 0](Trial& sample, const cpu::Machine& machine) mutable {
    Contraction contraction = sample.contraction;
    contraction.dtype = contraction.result_dtype =
        std::array{DType::f16, DType::bf16, DType::i32, DType::f16}.at(number++ % 4);
    Trial trial(contraction, Values::small_integers, 1);
    CpuExecutable(lower(contraction, find_target("cutlass")), machine).run(trial.memory());
    expect_right(trial, std::string(info(contraction.dtype).name));
  });
}

TEST(Cpu, AStopEndsTheWorkOfEveryThread) {
  std::stop_source stop;
  const Stoppable stoppable(stop.get_token());
  std::atomic<Int> done = 0;
  const auto work = [&](Int first, Int end) {
    for (Int number = first; number < end; ++number) {
      Stoppable::check();
      if (++done == 1000) stop.request_stop();
      while (done > 1000 && !stop.stop_requested()) std::this_thread::yield();
    }
  };
  EXPECT_THROW(cpu::share_out(1'000'000, work), Undecided);
  EXPECT_LE(done, 1000 + cpu::thread_count());
}

TEST(Cpu, AnOverflowBeforeGeluIsNoWrongResultButAnUnwrittenElementIs) {
  Contraction contraction = on_dense("ij,jk", {8, 64}, {64, 8});
  contraction.epilogue = {.scale = 3e38, .activation = Activation::gelu_erf};
  Trial trial(contraction, Values::random, 1);
  run_on_cpu(lower(contraction, find_target("cblas")), trial.memory());
  expect_right(trial, "GELU of minus infinity");
  EXPECT_FALSE(trial.judge().right());
}

bool runs_right(const CpuExecutable& executable) {
  const Trial trial(executable.proved().contraction(), Values::small_integers, 2);
  for (int turn = 0; turn < 20; ++turn) executable.run(trial.memory());
  return trial.judge().right();
}

TEST(Cpu, APreparedPlanServesSeveralCallersAndAForkedChild) {
  const Contraction triangle = on_dense("ikc,jkc->ijc", {40, 24, 20}, {36, 24, 20});
  for (const bool library_only : {false, true}) {
    const CpuExecutable executable(lower(triangle, find_target("cblas"), {.library_only = library_only}),
                                   {.threads = 3, .box_bytes = 16 << 10, .shared_seconds = 0});
    std::future<bool> other = std::async(std::launch::async, runs_right, executable);
    EXPECT_TRUE(runs_right(executable));
    EXPECT_TRUE(other.get());
    const pid_t child = fork();
    if (child == 0) _exit(runs_right(executable) ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

TEST(Cpu, AResultMayLieBetweenTheRowsOfAnInput) {
  Contraction contraction = on_dense("ij,jk", {4, 4}, {4, 4});
  contraction.layouts[left].strides = contraction.layouts[result].strides = {8, 1};
  const CpuExecutable executable(lower(contraction, find_target("cblas")));
  alignas(16) std::array<float, 64> memory{};
  memory.fill(1);
  const auto at = [&](std::size_t element) { return reinterpret_cast<std::byte*>(&memory.at(element)); };
  executable.run({at(0), at(40), at(4)});
  EXPECT_EQ(memory[31], 4);
  EXPECT_THROW(executable.run({at(0), at(40), at(8)}), Error);
  EXPECT_THROW(executable.run({at(0), at(28), at(4)}), Error);
}

}  // namespace
}  // namespace stridewise::lowering
