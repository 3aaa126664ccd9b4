// `einsum` on NumPy and DLPack arrays. The GIL guards the plans that are remembered, and the order of launches on a
// stream. A small call is mostly overhead, so a call of a remembered plan allocates only its result.
#include <bit>
#include <cstring>
#include <map>
#include <unordered_map>

#include <stridewise/api/einsum.hpp>

#include "bindings.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

namespace stridewise::python {
namespace {

constexpr std::size_t most_remembered = 1024;
/// For less work, getting the GIL back could take longer than the work.
constexpr double least_work_without_gil = 1 << 18;
/// What a GPU's widest loads need. The CPU's kernels need only whole elements.
constexpr Int device_alignment = 16;

struct ElementType {
  DType dtype;
  nb::dlpack::dtype_code code;
  int numpy_number;
};

constexpr std::array element_types{
    ElementType{DType::f32, nb::dlpack::dtype_code::Float, NPY_FLOAT32},
    ElementType{DType::f64, nb::dlpack::dtype_code::Float, NPY_FLOAT64},
    ElementType{DType::f16, nb::dlpack::dtype_code::Float, NPY_FLOAT16},
    ElementType{DType::i32, nb::dlpack::dtype_code::Int, NPY_INT32},
    ElementType{DType::bf16, nb::dlpack::dtype_code::Bfloat, NPY_NOTYPE},
};

const ElementType& type_where(const auto& matches) {
  const auto* const found = std::ranges::find_if(element_types, matches);
  if (found == element_types.end()) throw Error("einsum takes arrays of float64, float32, float16, bfloat16 or int32");
  return *found;
}

/// Each stream has a device object, and so a workspace, of its own. They outlive the CUDA runtime's own exit.
gpu::Device& device_for(std::uintptr_t stream) {
  static auto& devices = *new std::map<std::uintptr_t, std::unique_ptr<gpu::Device>>();
  std::unique_ptr<gpu::Device>& device = devices[stream];
  if (!device) device = gpu::open_device();
  return *device;
}

/// All that a plan depends on: for each array its rank, shape and strides, and then what they have in common.
using Key = SmallVector<Int, 96>;

struct ByKey {
  using is_transparent = void;

  std::size_t operator()(std::span<const Int> key) const {
    std::size_t hash = 0;
    for (const Int word : key) hash = std::rotl(hash, 5) + static_cast<std::size_t>(word) * 0x9e3779b97f4a7c15U;
    return hash;
  }
  bool operator()(std::span<const Int> a, std::span<const Int> b) const { return std::ranges::equal(a, b); }
};

auto& remembered = *new std::unordered_map<std::vector<Int>, std::shared_ptr<const api::Einsum>, ByKey, ByKey>();

/// The stream is 0 for the CPU.
class Call {
 public:
  Call(nb::handle equation, std::span<PyObject* const> arrays, nb::handle out, std::uintptr_t stream)
      : stream_(stream) {
    Py_ssize_t length = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(equation.ptr(), &length);
    if (text == nullptr) throw nb::python_error();
    equation_ = {text, static_cast<std::size_t>(length)};
    if (arrays.empty()) throw Error("einsum takes at least one array");
    for (PyObject* const array : arrays) inputs_.push_back(add_array(array, false));
    if (!out.is_none()) output_ = add_array(out, true);
    has_output_ = !out.is_none();

    const Int width = info(type_->dtype).bytes;
    if (alignment_ < width) throw Error("an array does not start at a multiple of its elements' size");
    if (!on_device()) alignment_ = width;
    const std::size_t start = key_.size();
    key_.resize(start + equation_.size() / sizeof(Int) + 1, 0);
    std::memcpy(&key_[start], text, equation_.size());
    for (const Int word : {Int{length}, Int{std::ssize(arrays)}, Int{type_ - element_types.data()}, alignment_})
      key_.push_back(word);
    key_.push_back(static_cast<Int>(stream));
  }

  /// Null where there is none.
  [[nodiscard]] std::shared_ptr<const api::Einsum> known_einsum() const {
    const auto known = remembered.find(std::span<const Int>(key_));
    return known == remembered.end() ? nullptr : known->second;
  }

  [[nodiscard]] std::shared_ptr<const api::Einsum> einsum() const {
    if (std::shared_ptr<const api::Einsum> known = known_einsum()) return known;
    std::shared_ptr<const api::Einsum> made = plan();
    if (remembered.size() >= most_remembered) remembered.clear();
    return remembered.emplace(std::vector(key_.begin(), key_.end()), std::move(made)).first->second;
  }

  /// Makes the output a dense array: NumPy's, or the one that `allocate(shape)` gives.
  nb::object new_output(const Shape<Int>& shape, nb::handle allocate) {
    if (allocate.is_none() && type_->numpy_number == NPY_NOTYPE) throw Error("NumPy has no bfloat16, so give out=");
    auto made = allocate.is_none()
                    ? nb::steal(PyArray_SimpleNew(static_cast<int>(shape.size()), shape.data(), type_->numpy_number))
                    : allocate(to_tuple(shape));
    if (!made.is_valid()) throw nb::python_error();
    output_ = add_array(made, true);
    return made;
  }

  void run(const api::Einsum& einsum) const {
    const auto work = [&] { einsum.run(inputs_, output_, std::bit_cast<gpu::Stream>(stream_)); };
    on_device() || einsum.work() < least_work_without_gil ? work() : run_interruptibly(work);
  }

 private:
  [[nodiscard]] bool on_device() const { return stream_ != 0; }

  /// Gives its address 0.
  std::byte* add_array(nb::handle array, bool is_written) {
    void* const zero = PyArray_CheckExact(array.ptr()) && !on_device()
                           ? add_numpy(reinterpret_cast<PyArrayObject*>(array.ptr()), is_written)
                       : is_written ? add_dlpack<nb::ndarray<>>(array, "out is read-only, or DLPack cannot describe it")
                                    : add_dlpack<nb::ndarray<nb::ro>>(array, "DLPack cannot describe an operand");
    const auto address = reinterpret_cast<std::uintptr_t>(zero);
    alignment_ = Int{1} << std::countr_zero(address | static_cast<std::uintptr_t>(alignment_));
    return static_cast<std::byte*>(zero);
  }

  void* add_numpy(PyArrayObject* array, bool is_written) {
    if (is_written && !PyArray_ISWRITEABLE(array)) throw Error("out is read-only");
    if (!PyArray_ISNOTSWAPPED(array)) throw Error("an array's bytes are not in this machine's order");
    set_type(type_where([&](const ElementType& type) { return type.numpy_number == PyArray_TYPE(array); }));
    const Int width = info(type_->dtype).bytes;
    const std::span shape(PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array)));
    Int* const strides = add_shape(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Int bytes = PyArray_STRIDES(array)[axis];
      if ((bytes & (width - 1)) != 0 && shape[axis] > 1) throw Error("a stride is no multiple of the elements' size");
      strides[axis] = bytes >> std::countr_zero(static_cast<std::uint64_t>(width));
    }
    return PyArray_DATA(array);
  }

  template <class Array>
  void* add_dlpack(nb::handle object, const char* refusal) {
    Array array;
    if (!nb::try_cast(object, array, false) || !array.is_valid()) throw Error(refusal);
    if (array.device_type() != (on_device() ? nb::device::cuda::value : nb::device::cpu::value) ||
        (on_device() && array.device_id() != 0))
      throw Error("the arrays of an einsum must all be on the CPU, or all on CUDA device 0");
    set_type(type_where([&](const ElementType& type) {
      const auto bits = static_cast<std::uint8_t>(8 * info(type.dtype).bytes);
      return array.dtype() == nb::dlpack::dtype{static_cast<std::uint8_t>(type.code), bits, 1};
    }));
    std::copy_n(array.stride_ptr(), array.ndim(), add_shape({array.shape_ptr(), array.ndim()}));
    return const_cast<void*>(imported_.emplace_back(array).data());
  }

  void set_type(const ElementType& type) {
    if (type_ != nullptr && type_ != &type) throw Error("the arrays of an einsum must have one element type");
    type_ = &type;
  }

  /// Gives the place of its strides.
  Int* add_shape(std::span<const Int> shape) {
    const std::size_t start = key_.size();
    key_.resize_for_overwrite(start + 1 + 2 * shape.size());
    Int* next = &key_[start];
    *next++ = std::ssize(shape);
    for (const Int size : shape) *next++ = size;
    return next;
  }

  [[nodiscard]] std::shared_ptr<const api::Einsum> plan() const {
    api::EinsumKind kind{.equation = std::string(equation_), .dtype = type_->dtype, .alignment = alignment_};
    const auto next_layout = [rest = std::span<const Int>(key_)]() mutable {
      const auto rank = static_cast<std::size_t>(rest[0]);
      const std::span<const Int> own = std::exchange(rest, rest.subspan(1 + 2 * rank));
      return Layout<Int>{own.subspan(1, rank), own.subspan(1 + rank, rank)};
    };
    std::generate_n(std::back_inserter(kind.inputs), inputs_.size() + (has_output_ ? 1 : 0), next_layout);
    if (has_output_) {
      kind.output = kind.inputs.back();
      kind.inputs.pop_back();
    }
    if (on_device()) kind.device = &device_for(stream_);
    std::shared_ptr<const api::Einsum> made;
    const auto work = [&] { made = std::make_shared<const api::Einsum>(kind); };
    on_device() ? work() : run_interruptibly(work);
    return made;
  }

  std::string_view equation_;
  std::uintptr_t stream_;
  /// They keep the memory of DLPack's arrays alive.
  std::vector<nb::ndarray<nb::ro>> imported_;
  SmallVector<const std::byte*> inputs_;
  std::byte* output_ = nullptr;
  bool has_output_ = false;
  const ElementType* type_ = nullptr;
  Int alignment_ = device_alignment;
  Key key_;
};

nb::object contract(nb::handle equation, const nb::tuple& arrays, nb::object out, nb::handle allocate,
                    std::uintptr_t stream) {
  Call call(equation, {PySequence_Fast_ITEMS(arrays.ptr()), arrays.size()}, out, stream);
  const std::shared_ptr<const api::Einsum> prepared = call.einsum();
  if (out.is_none()) out = call.new_output(prepared->output().shape, allocate);
  call.run(*prepared);
  return out;
}

/// The result of a small call on NumPy's arrays whose plan is remembered, and for any other call null.
nb::object contract_quickly(std::span<PyObject* const> arguments, PyObject* keywords) {
  const auto is_numpy = [](PyObject* array) { return PyArray_CheckExact(array) != 0; };
  if (arguments.empty() || !std::ranges::all_of(arguments.subspan(1), is_numpy)) return {};
  nb::object out = nb::none();
  if (keywords != nullptr) {
    if (PyTuple_GET_SIZE(keywords) != 1 || arguments.size() < 2 ||
        PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "out") != 0)
      return {};
    out = nb::borrow(arguments.back());
    arguments = arguments.first(arguments.size() - 1);
  }
  try {
    Call call(arguments[0], arguments.subspan(1), out, 0);
    const std::shared_ptr<const api::Einsum> known = call.known_einsum();
    if (!known || known->work() >= least_work_without_gil) return {};
    if (out.is_none()) out = call.new_output(known->output().shape, nb::none());
    call.run(*known);
    return out;
  } catch (const std::exception&) {
    return {};  // The general way raises it.
  }
}

/// A frame of Python would double the time of a small call, so `stridewise.einsum` is this function.
PyObject* einsum(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t positional, PyObject* keywords) {
  const Py_ssize_t count = positional + (keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords));
  if (nb::object out = contract_quickly({arguments, static_cast<std::size_t>(count)}, keywords))
    return out.release().ptr();
  static PyObject* general = nullptr;
  if (general == nullptr) {
    const auto home = nb::steal(PyImport_ImportModule("stridewise._einsum"));
    general = home ? PyObject_GetAttrString(home.ptr(), "einsum") : nullptr;
  }
  return general == nullptr ? nullptr : PyObject_Vectorcall(general, arguments, positional, keywords);
}

std::array<PyMethodDef, 2> plain_functions{{
    {"einsum", std::bit_cast<PyCFunction>(&einsum), METH_FASTCALL | METH_KEYWORDS,
     "einsum(equation, *arrays, out=None, stream=None)\n--\n\n"
     "NumPy's `einsum` by a proved plan, which is kept for the next arrays of the same layouts.\n\n"
     "The arrays are NumPy's, PyTorch's or any others with DLPack, of one floating type or int32. `out` may overlap\n"
     "them. On CUDA the work is enqueued on `stream`, a `cudaStream_t`, which for PyTorch is its current one by "
     "default."},
}};

}  // namespace

void bind_einsum(nb::module_& module) {
  if (_import_array() != 0 || PyModule_AddFunctions(module.ptr(), plain_functions.data()) != 0)
    throw nb::python_error();
  module.def("contract", contract, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace stridewise::python
