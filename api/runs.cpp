#include <chrono>
#include <limits>

#include <fmt/core.h>
#include <stridewise/api/outputs.hpp>
#include <stridewise/api/plans.hpp>
#include <stridewise/api/runs.hpp>
#include <stridewise/gpu/measure.hpp>
#include <stridewise/graph/formats/input.hpp>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/planner/programs.hpp>

namespace stridewise::api {
namespace {

using namespace lowering;

constexpr Int every_product = std::numeric_limits<Int>::max();

/// A pipe has no extension, but no layout begins with a slash.
bool names_array(const std::string& operand) { return has_extension(operand, ".npy") || operand.starts_with('/'); }

/// A request's tensors, of which any may be a .npy file. The first two may be a layout with its values in one.
class Operands {
 public:
  explicit Operands(Json given) : request(std::move(given)) {
    for (std::size_t slot = input_slots; Json & layout : request.at("operands")) {
      const std::size_t input = slot - input_slots;
      read(slot++, layout, input < 2 ? request.value(buffer_name(input) + "_values", "") : "");
    }
    if (!request.contains("dtype") && !files.empty()) request["dtype"] = info(common_type()).name;
    for (std::size_t slot = addend_slots; slot < one_slot; ++slot) {
      if (request.contains(slot_name(slot, 0))) read(slot, request[slot_name(slot, 0)], "");
    }
  }

  [[nodiscard]] Trial trial(const Contraction& contraction) const {
    Trial trial(contraction, Values::random, seed());
    for (const auto& [slot, file] : files) {
      assign(slot < input_slots ? trial.addends.at(slot - addend_slots) : trial.tensors.at(slot - input_slots),
             arrays_.at(slot), file);
    }
    return trial;
  }

  [[nodiscard]] ProgramTrial trial(const ProvedProgram& proved, const Bindings& sizes) const {
    ProgramTrial trial(proved, sizes, Values::random, seed());
    for (const auto& [slot, file] : files) assign(trial.tensors.at(slot), arrays_.at(slot), file);
    return trial;
  }

  static void assign(HostTensor& tensor, const NpyArray& array, const std::string& file) {
    try {
      tensor.assign(array);
    } catch (const Error& error) {
      throw Error(file + ": " + error.what());
    }
  }

  Json request;
  std::map<std::size_t, std::string> files;  ///< By slot

 private:
  [[nodiscard]] std::uint64_t seed() const { return request.value("seed", std::uint64_t{1}); }

  void read(std::size_t slot, Json& layout, const std::string& values) {
    const bool is_file = layout.is_string() && names_array(layout.get<std::string>());
    if (!is_file && values.empty()) return;
    const NpyArray& array = arrays_[slot] = read_npy(files[slot] = is_file ? layout.get<std::string>() : values);
    if (is_file) layout = layout_of(array);
  }

  [[nodiscard]] DType common_type() const {
    const auto& [first, name] = *files.begin();
    for (const auto& [slot, file] : files) {
      if (arrays_.at(slot).dtype == arrays_.at(first).dtype) continue;
      throw Error(fmt::format("{} and {} differ in type, so name the one to compute in", name, file));
    }
    return arrays_.at(first).dtype;
  }

  static Json layout_of(const NpyArray& array) {
    Axes order;
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis)
      order.insert(array.column_major ? order.begin() : order.end(), axis);
    const Shape<Int> strides = dense(Shape<Int>(array.shape), order).strides;
    return {{"shape", array.shape}, {"strides", std::vector<Int>(strides.begin(), strides.end())}};
  }

  std::map<std::size_t, NpyArray> arrays_;
};

Report with_judgement(Json report, const Judgement& judgement) {
  report["agrees"] = judgement.right();
  report["largest_error"] = judgement.largest_error;
  report["error_over_bound"] = judgement.worst_ratio;
  report["elements"] = judgement.elements;
  report["elements_compared"] = judgement.compared;
  report["comparison"] = to_string(judgement);
  return {report, judgement.right() ? Status::done : Status::refuted};
}

/// The host runs any target's plan, and cutlass has every type.
std::string default_target(bool on_gpu, DType dtype) {
  const Target& usual = find_target(on_gpu ? "cublas" : "cblas");
  if (std::ranges::count(usual.types, dtype, &TypeRule::inputs) > 0) return usual.name;
  return on_gpu ? "cublaslt" : "cutlass";
}

/// Saves the result if that is asked for, and judges it.
Report concluded(const Json& report, const Json& request, const auto& trial, const HostTensor& output) {
  if (const std::string saved = request.value("save", ""); !saved.empty()) write_npy(saved, output.to_array());
  return with_judgement(report, request.value("compare_all", false) ? trial.judge(every_product) : trial.judge());
}

Report run_on_host(const OperationRequest& asked, const Operands& operands) {
  const ProvedProgram proved = lower(asked.operation, asked.target, asked.preferences, asked.sizes);
  const ProgramTrial trial = operands.trial(proved, asked.sizes);
  const auto start = std::chrono::steady_clock::now();
  run_on_cpu(trial.bound, trial.memory());
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return concluded({{"plan", to_json(proved)}, {"device", "the CPU"}, {"seconds", elapsed.count()}}, operands.request,
                   trial, trial.tensors[output_slot]);
}

Report run_on_gpu(const PlanRequest& asked, const Operands& operands) {
  const auto& [target, contraction, preferences] = asked;
  check_valid(contraction, target);
  const std::unique_ptr<gpu::Device> device = gpu::open_device();
  Trial trial = operands.trial(contraction);
  gpu::DeviceTrial copies(*device, trial);
  const gpu::Executable executable = operands.request.value("tune", false)
                                         ? gpu::tune(*device, copies, gpu::variants(contraction, target, preferences))
                                         : gpu::Executable(*device, lower(contraction, target, preferences));
  copies.run(executable);
  return concluded({{"plan", to_json(executable.proved())},
                    {"device", device->name()},
                    {"seconds", copies.seconds(executable)},
                    {"kernels", executable.describe()}},
                   operands.request, trial, trial.tensors[result]);
}

Report run_program_on_gpu(const OperationRequest& asked, const Operands& operands) {
  if (operands.request.value("tune", false)) throw Error("only an einsum of two operands is tuned");
  const ProvedProgram proved = lower(asked.operation, asked.target, asked.preferences, asked.sizes);
  const std::unique_ptr<gpu::Device> device = gpu::open_device();
  ProgramTrial trial = operands.trial(proved, asked.sizes);
  gpu::DeviceTrial copies(*device, trial);
  const gpu::ProgramExecutable executable(*device, trial.bound);
  copies.run(executable);
  return concluded({{"plan", to_json(proved)},
                    {"device", device->name()},
                    {"seconds", copies.seconds(executable)},
                    {"kernels", executable.describe()}},
                   operands.request, trial, trial.tensors[output_slot]);
}

}  // namespace

Report run(const Json& request) {
  const std::string device_name = request.value("device", "cpu");
  if (device_name != "cpu" && device_name != "cuda") throw Error("the device must be cpu or cuda");
  const bool on_gpu = device_name == "cuda";
  if (request.value("tune", false) && !on_gpu) throw Error("only plans for a GPU are tuned");
  const Operands operands(request);
  if (request.contains("save")) {
    Paths inputs;
    for (const auto& [slot, file] : operands.files) inputs.emplace_back(file);
    check_outputs(request, inputs, {request.at("save").get<std::string>()});
  }
  const OperationRequest asked(operands.request,
                               default_target(on_gpu, parse_dtype(operands.request.value("dtype", "f32"))));
  if (!on_gpu) return run_on_host(asked, operands);
  const bool one_contraction = contraction_of(at_sizes(asked.operation, asked.sizes)).has_value();
  return one_contraction ? run_on_gpu(PlanRequest(asked), operands) : run_program_on_gpu(asked, operands);
}

Report judge_result(const Json& request) {
  const Operands operands(request);
  if (!operands.files.contains(input_slots) || !operands.files.contains(input_slots + 1))
    throw Error("a result is judged against inputs from .npy files");
  // No plan is made, so the target only says which types go together. This one has them all.
  const PlanRequest asked(operands.request, "cutlass");
  check_valid(asked.contraction, asked.target);
  Trial trial = operands.trial(asked.contraction);
  const std::string file = request.value("result", "");
  Operands::assign(trial.tensors[result], read_npy(file), file);
  return with_judgement(Json::object(), trial.judge(every_product));
}

}  // namespace stridewise::api
