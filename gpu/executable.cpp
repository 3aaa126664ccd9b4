#include <atomic>
#include <future>
#include <map>
#include <numeric>
#include <thread>

#include <stridewise/gpu/executable.hpp>
#include <stridewise/lowering/run/finish.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

TypedNest typed_nest(const Contraction& contraction, const Plan& plan, const Step& step) {
  const Nest nest = meaning(step);
  const auto type = [&](Operand operand) { return buffer_type(contraction, plan, nest.starts[operand].buffer); };
  return {nest, type(left), type(result), contraction.alignment};
}

/// The one kernel of ours that a step launches, if any.
std::optional<Kernel> kernel_of(TypedNest typed, const Step& step, std::size_t tiling) {
  if (const Finish* finish = std::get_if<Finish>(&step)) return finish_kernel(typed, finish->epilogue);
  const Gemm* gemm = std::get_if<Gemm>(&step);
  if (gemm == nullptr) return kernel_for(typed, tiling);
  if (gemm->pointer_array.empty()) return std::nullopt;
  typed.nest = {.kept = gemm->pointer_array};
  return pointer_kernel(typed);
}

Launch compile(Device& device, const Kernel& kernel) { return device.compile(kernel, source_of(kernel)); }

/// The epilogue, with the alignment in bytes that each addend has in every call.
Epilogue<Int> aligned_epilogue(Gemm gemm, const TypedNest& typed) {
  const Int bytes = info(typed.results).bytes;
  return gemm.epilogue.placed([&](Addend addend, Int offset) {
    const Int piece = gemm.n.per_call < gemm.n.total ? gemm.n.per_call : 0;
    if (addend == bias) return std::gcd(typed.alignment, std::gcd(offset, piece) * bytes);
    gemm.matrices[result].start.offset = offset;
    return start_alignment(gemm, result, bytes, typed.alignment);
  });
}

/// The calls of a Gemm step. Empty if the library has no kernel for one of them.
Launch library_calls(Device& device, const Target& target, const TypedNest& typed, const Gemm& gemm,
                     const Launch& fill_table) {
  const PerOperand<Int> bytes{info(typed.inputs).bytes, info(typed.inputs).bytes, info(typed.results).bytes};
  LibraryCall shape{.light = target.name == "cublaslt",
                    .inputs = typed.inputs,
                    .results = typed.results,
                    .compute = target.rule_for(typed.inputs).compute,
                    .matrices = gemm.matrices,
                    .pointer_array = !gemm.pointer_array.empty(),
                    .epilogue = aligned_epilogue(gemm, typed)};
  for (const Operand operand : all_operands) {
    shape.alignments[operand] = start_alignment(gemm, operand, bytes[operand], typed.alignment);
  }
  const auto key = [](const Call& call) {
    return std::array<Int, 5>{call.m, call.n, call.k, call.batch, call.accumulate};
  };
  std::map<std::array<Int, 5>, Launch> launches;
  bool supported = true;
  Gemm unrepeated = gemm;
  unrepeated.repeats.clear();
  for_each_call(unrepeated, [&](const Call& call) {
    if (launches.contains(key(call))) return;
    shape.call = call;
    if (shape.pointer_array) shape.call.batch = count(gemm.pointer_array);
    supported &= static_cast<bool>(launches[key(call)] = device.prepare(shape));
  });
  if (!supported) return {};

  const auto table =
      shape.pointer_array ? device.allocate(count(gemm.pointer_array) * Int{3 * sizeof(char*)}) : nullptr;
  return [=](const kernels::Arguments& starts, Stream stream) {
    for_each_call(gemm, [&](const Call& call) {
      kernels::Arguments arguments{{}, reinterpret_cast<char**>(table.get())};
      for (const Operand operand : all_operands) {
        const Int moved = call.offsets[operand] - gemm.matrices[operand].start.offset;
        arguments.operands[operand] = starts.operands[operand] + moved * bytes[operand];
      }
      for (const Addend addend : all_addends) {
        const std::optional<Int>& first = gemm.epilogue.addends[addend];
        if (first)
          arguments.addends[addend] = starts.addends[addend] + (call.addend_offsets[addend] - *first) * bytes[result];
      }
      if (table) fill_table(arguments, stream);
      launches.at(key(call))(arguments, stream);
    });
  };
}

}  // namespace

TypedNest typed_nest(const ProvedPlan& proved, const Step& step) {
  return typed_nest(proved.contraction(), proved.plan(), step);
}

void check_runs_on_cuda(const Target& target) {
  if (target.name != "cublas" && target.name != "cublaslt")
    throw Error("a CUDA device runs plans for cublas or cublaslt, not " + target.name);
}

Executable::Executable(Device& device, ProvedPlan proved, std::size_t tiling) : proved_(std::move(proved)) {
  check_runs_on_cuda(proved_.target());
  if (!prepare(device, proved_.plan(), tiling)) prepare(device, with_epilogues_apart(proved_), tiling);
}

bool Executable::prepare(Device& device, const Plan& plan, std::size_t tiling) {
  const Target& target = proved_.target();
  stages_.clear();
  for (const Step& step : plan.steps) {
    const TypedNest typed = typed_nest(proved_.contraction(), plan, step);
    const std::optional<Kernel> kernel = kernel_of(typed, step, tiling);
    const Int input_bytes = info(typed.inputs).bytes;
    Stage stage{typed.nest.starts, {input_bytes, input_bytes, info(typed.results).bytes}};
    stage.addend_offsets =
        epilogue_of(step).placed([](Addend, const Layout<Int>& layout) { return layout.offset; }).addends;
    if (typed.nest.copy) stage.starts[right] = stage.starts[left];
    if (kernel) stage.launch = compile(device, *kernel);
    stage.words = kernel ? to_string(*kernel) : "";
    if (const Gemm* gemm = std::get_if<Gemm>(&step)) {
      stage.launch = library_calls(device, target, typed, *gemm, stage.launch);
      stage.words = target.name + (gemm->epilogue.empty() ? "" : ", with its epilogue");
      if (!stage.launch && !gemm->epilogue.empty()) return false;
    }
    if (!stage.launch) {
      stage.launch = compile(device, plain_kernel(typed));
      stage.words = "plain loops, since " + target.name + " has no kernel for this call";
    }
    stages_.push_back(std::move(stage));
  }
  for (const Scratch& needed : plan.scratch) {
    scratch_.push_back(device.allocate(checked_mul(needed.elements, info(needed.dtype).bytes)));
  }
  return true;
}

void Executable::run(const Memory& memory, Stream stream) const {
  proved_.check_memory(memory.left, memory.right, memory.result, memory.addends[bias], memory.addends[residual]);
  const PerOperand<const std::byte*> given{memory.left, memory.right, memory.result};
  for (const Stage& stage : stages_) {
    kernels::Arguments arguments{};
    for (const Operand operand : all_operands) {
      const auto [buffer, offset] = stage.starts[operand];
      // The checker has shown that no step writes an input.
      char* const zero = buffer < first_scratch ? reinterpret_cast<char*>(const_cast<std::byte*>(given[buffer]))
                                                : scratch_[buffer - first_scratch].get();
      arguments.operands[operand] = zero + offset * stage.element_bytes[operand];
    }
    for (const Addend addend : all_addends) {
      if (const std::optional<Int>& offset = stage.addend_offsets[addend]) {
        arguments.addends[addend] = reinterpret_cast<char*>(const_cast<std::byte*>(memory.addends[addend])) +
                                    *offset * stage.element_bytes[result];
      }
    }
    stage.launch(arguments, stream);
  }
}

std::vector<std::string> Executable::describe() const {
  std::vector<std::string> words;
  words.reserve(stages_.size());
  for (const Stage& stage : stages_) words.push_back(stage.words);
  return words;
}

void compile_ahead(Device& device, std::span<const Variant> variants) {
  in_parallel(variants.size(), [&](std::size_t number) {
    const auto& [proved, tiling] = variants[number];
    for (const Step& step : proved.plan().steps) {
      if (const auto kernel = kernel_of(typed_nest(proved, step), step, tiling)) compile(device, *kernel);
    }
  });
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t number = next++; number < count; number = next++) work(number);
  };
  std::vector<std::future<void>> workers(std::max(1U, std::thread::hardware_concurrency()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, take_turns);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace stridewise::gpu
