#include <atomic>
#include <future>
#include <map>
#include <thread>

#include <stridewise/gpu/executable.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

/// The one kernel of ours that a step launches, if any.
std::optional<Kernel> kernel_of(const ProvedPlan& proved, const Step& step, std::size_t tiling) {
  TypedNest typed = typed_nest(proved, step);
  const Gemm* gemm = std::get_if<Gemm>(&step);
  if (gemm == nullptr) return kernel_for(typed, tiling);
  if (gemm->pointer_array.empty()) return std::nullopt;
  typed.nest = {.kept = gemm->pointer_array};
  return pointer_kernel(typed);
}

Launch compile(Device& device, const Kernel& kernel) { return device.compile(kernel, source_of(kernel)); }

/// The calls of a Gemm step. Empty if the library has no kernel for one of them.
Launch library_calls(Device& device, const ProvedPlan& proved, const Gemm& gemm, const Launch& fill_table) {
  const TypedNest typed = typed_nest(proved, gemm);
  const PerOperand<Int> bytes{info(typed.inputs).bytes, info(typed.inputs).bytes, info(typed.results).bytes};
  LibraryCall shape{.light = proved.target().name == "cublaslt",
                    .inputs = typed.inputs,
                    .results = typed.results,
                    .compute = proved.target().rule_for(typed.inputs).compute,
                    .matrices = gemm.matrices,
                    .pointer_array = !gemm.pointer_array.empty()};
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
      if (table) fill_table(arguments, stream);
      launches.at(key(call))(arguments, stream);
    });
  };
}

}  // namespace

TypedNest typed_nest(const ProvedPlan& proved, const Step& step) {
  const Nest nest = meaning(step);
  return {nest, proved.type_of(nest.starts[left]), proved.type_of(nest.starts[result]), proved.contraction().alignment};
}

Executable::Executable(Device& device, ProvedPlan proved, std::size_t tiling) : proved_(std::move(proved)) {
  const std::string& target = proved_.target().name;
  if (target != "cublas" && target != "cublaslt")
    throw Error("a CUDA device runs plans for cublas or cublaslt, not " + target);
  if (!proved_.contraction().epilogue.empty()) throw Undecided("a CUDA device does not run epilogues");
  for (const Scratch& needed : proved_.plan().scratch) {
    scratch_.push_back(device.allocate(checked_mul(needed.elements, info(needed.dtype).bytes)));
  }
  for (const Step& step : proved_.plan().steps) {
    const TypedNest typed = typed_nest(proved_, step);
    const std::optional<Kernel> kernel = kernel_of(proved_, step, tiling);
    const Int input_bytes = info(typed.inputs).bytes;
    Stage stage{typed.nest.starts, {input_bytes, input_bytes, info(typed.results).bytes}};
    if (typed.nest.copy) stage.starts[right] = stage.starts[left];
    if (kernel) stage.launch = compile(device, *kernel);
    stage.words = kernel ? to_string(*kernel) : "";
    if (const Gemm* gemm = std::get_if<Gemm>(&step)) {
      stage.launch = library_calls(device, proved_, *gemm, stage.launch);
      stage.words = target;
    }
    if (!stage.launch) {
      stage.launch = compile(device, plain_kernel(typed));
      stage.words = "plain loops, since " + target + " has no kernel for this call";
    }
    stages_.push_back(std::move(stage));
  }
}

void Executable::run(const Memory& memory, Stream stream) const {
  proved_.check_memory(memory.left, memory.right, memory.result);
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
      if (const std::optional<Kernel> kernel = kernel_of(proved, step, tiling)) compile(device, *kernel);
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
