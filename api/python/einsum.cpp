// `einsum` on DLPack arrays. The GIL guards the plans that are remembered, and the order of launches on a stream.
#include <bit>
#include <map>
#include <unordered_map>

#include <nanobind/stl/string_view.h>
#include <stridewise/api/einsum.hpp>

#include "bindings.hpp"

namespace stridewise::python {
namespace {

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;

constexpr std::size_t most_remembered = 1024;
/// For less work, getting the GIL back could take longer than the work.
constexpr double least_work_without_gil = 1 << 15;
/// What a GPU's widest loads need. The CPU's kernels need only whole elements.
constexpr Int device_alignment = 16;

template <class Array>
Array imported(nb::handle object, const char* what) {
  Array array;
  if (!nb::try_cast(object, array, false) || !array.is_valid()) throw Error(what);
  return array;
}

DType type_of(nb::dlpack::dtype type) {
  using enum nb::dlpack::dtype_code;
  const auto is = [&](nb::dlpack::dtype_code code, std::uint8_t bits) {
    return type == nb::dlpack::dtype{static_cast<std::uint8_t>(code), bits, 1};
  };
  if (is(Float, 32)) return DType::f32;
  if (is(Float, 64)) return DType::f64;
  if (is(Float, 16)) return DType::f16;
  if (is(Bfloat, 16)) return DType::bf16;
  throw Error("einsum takes arrays of float64, float32, float16 or bfloat16");
}

/// Each stream has a device object, and so a workspace, of its own. They outlive the CUDA runtime's own exit.
gpu::Device& device_for(std::uintptr_t stream) {
  static auto& devices = *new std::map<std::uintptr_t, std::unique_ptr<gpu::Device>>();
  std::unique_ptr<gpu::Device>& device = devices[stream];
  if (!device) device = gpu::open_device();
  return *device;
}

/// The arrays of one call, and as bytes all that its plan depends on.
class Call {
 public:
  Call(std::string_view equation, const nb::tuple& arrays, nb::handle out, std::uintptr_t stream)
      : equation_(equation), stream_(stream) {
    if (arrays.empty()) throw Error("einsum takes at least one array");
    inputs_.reserve(arrays.size());
    key_.reserve(512);
    add(equation.size());
    key_ += equation;
    add(arrays.size());
    for (const nb::handle array : arrays) {
      add_array(inputs_.emplace_back(imported<Input>(array, "DLPack cannot describe an operand of einsum")));
      zeros_.push_back(static_cast<const std::byte*>(inputs_.back().data()));
    }
    if (!out.is_none()) set_output(out);
    dtype_ = type_of(inputs_[0].dtype());
    if (alignment_ < info(dtype_).bytes) throw Error("an array does not start at a multiple of its elements' size");
    if (!on_device()) alignment_ = info(dtype_).bytes;
    add(dtype_);
    add(alignment_);
    add(stream);
  }

  void set_output(nb::handle out) {
    add_array(output_ = imported<Output>(out, "out is read-only, or DLPack cannot describe it"));
  }

  [[nodiscard]] std::shared_ptr<const api::Einsum> einsum() const {
    static auto& remembered = *new std::unordered_map<std::string, std::shared_ptr<const api::Einsum>>();
    if (const auto known = remembered.find(key_); known != remembered.end()) return known->second;
    std::shared_ptr<const api::Einsum> made = plan();
    if (remembered.size() >= most_remembered) remembered.clear();
    return remembered.emplace(key_, std::move(made)).first->second;
  }

  void run(const api::Einsum& einsum) const {
    std::optional<nb::gil_scoped_release> released;
    if (!on_device() && einsum.work() >= least_work_without_gil) released.emplace();
    einsum.run(zeros_, static_cast<std::byte*>(output_.data()), std::bit_cast<gpu::Stream>(stream_));
  }

 private:
  [[nodiscard]] bool on_device() const { return stream_ != 0; }

  void add(auto value) { key_.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void add_array(const auto& array) {
    if (array.dtype() != inputs_[0].dtype()) throw Error("the arrays of an einsum must have one element type");
    if (array.device_type() != (on_device() ? nb::device::cuda::value : nb::device::cpu::value) ||
        (on_device() && array.device_id() != 0))
      throw Error("the arrays of an einsum must all be on the CPU, or all on CUDA device 0");
    const auto address = reinterpret_cast<std::uintptr_t>(array.data());
    alignment_ = Int{1} << std::countr_zero(address | static_cast<std::uintptr_t>(alignment_));
    add(array.ndim());
    for (const std::int64_t* integers : {array.shape_ptr(), array.stride_ptr()})
      key_.append(reinterpret_cast<const char*>(integers), array.ndim() * sizeof *integers);
  }

  [[nodiscard]] std::shared_ptr<const api::Einsum> plan() const {
    api::EinsumKind kind{.equation = std::string(equation_), .dtype = dtype_, .alignment = alignment_};
    for (const Input& input : inputs_) kind.inputs.push_back(layout_of(input));
    if (output_.is_valid()) kind.output = layout_of(output_);
    if (on_device()) kind.device = &device_for(stream_);
    std::optional<nb::gil_scoped_release> released;
    if (!on_device()) released.emplace();
    return std::make_shared<const api::Einsum>(std::move(kind));
  }

  std::string_view equation_;
  std::uintptr_t stream_;
  std::vector<Input> inputs_;
  SmallVector<const std::byte*> zeros_;
  Output output_;
  DType dtype_{};
  Int alignment_ = device_alignment;
  std::string key_;
};

/// The stream is 0 for the CPU. Without `out`, `allocate(shape, dtype)` gives a dense result.
nb::object einsum(std::string_view equation, const nb::tuple& arrays, nb::object out, nb::handle allocate,
                  nb::handle dtype, std::uintptr_t stream) {
  Call call(equation, arrays, out, stream);
  const std::shared_ptr<const api::Einsum> prepared = call.einsum();
  if (out.is_none()) call.set_output(out = allocate(to_tuple(prepared->output().shape), dtype));
  call.run(*prepared);
  return out;
}

}  // namespace

void bind_einsum(nb::module_& module) {
  module.def("einsum", einsum, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace stridewise::python
