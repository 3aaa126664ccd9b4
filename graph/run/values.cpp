#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/run/values.hpp>
#include <stridewise/graph/vectorised.hpp>

namespace stridewise {
namespace {

using Storage = Values::Storage;

template <class From, class Real>
[[gnu::always_inline]] inline void convert(const void* data, Int address, Int step, Int length, Real* to) {
  const auto load = [bytes = static_cast<const std::byte*>(data)](Int at) {
    From value;
    std::memcpy(&value, bytes + at * Int{sizeof value}, sizeof value);
    return static_cast<Real>(value);
  };
  if (step == 1) {
    for (Int at = 0; at < length; ++at) to[at] = load(address + at);
  } else {
    for (Int at = 0; at < length; ++at) to[at] = load(address + at * step);
  }
}

STRIDEWISE_VECTORISED void widen(const void* floats, Int address, Int step, Int length, double* to) {
  convert<float>(floats, address, step, length, to);
}

/// Decoding by table is many times faster than by arithmetic.
const std::vector<double>& decoded(DType type) {
  const auto table = [](DType narrow) {
    std::vector<double> values(std::size_t{1} << 16U);
    for (std::size_t bits = 0; bits < values.size(); ++bits)
      values[bits] = load_element(narrow, std::as_bytes(std::span(&bits, 1)).data());
    return values;
  };
  static const std::array tables{table(DType::f16), table(DType::bf16)};
  return tables.at(type == DType::f16 ? 0 : 1);
}

/// Evenly spread, and the same for the same. `digits` is the end of the exponent and the start of the fraction.
[[gnu::always_inline]] inline std::int32_t scrambled(std::uint32_t digits, std::uint32_t later_digits,
                                                     std::uint32_t seed) {
  const std::uint32_t mixed = (digits + seed * 0x9e3779b9U) * 0x85ebca6bU;
  return static_cast<std::int32_t>((mixed ^ (mixed >> 15U) ^ later_digits) * 0xc2b2ae35U);
}

/// Two roundings, over the range of `scrambled`.
double perturbation_unit(DType type) { return 0x1p-30 / static_cast<double>(Int{1} << info(type).digits); }

void perturb(DType type, std::uint32_t seed, Int length, double* values) {
  const double unit = perturbation_unit(type);
  const double extreme = info(type).largest / 2;
  const std::uint64_t late_digits = (std::uint64_t{1} << static_cast<unsigned>(53 - info(type).digits / 3)) - 1;
  for (double& value : std::span(values, length)) {
    const auto bits = std::bit_cast<std::uint64_t>(std::fabs(value));
    if ((bits & late_digits) == 0 || std::fabs(value) >= extreme) continue;
    value *= 1 + unit * scrambled(static_cast<std::uint32_t>(bits >> 29U), bits & 0x1fffffffU, seed);
  }
}

/// `widen` and `perturb` in one pass over float32 weights.
STRIDEWISE_VECTORISED void widen_and_perturb(const std::byte* floats, std::uint32_t seed, Int length, double* to) {
  constexpr std::uint32_t change_of_bias = (1023U - 127U) << 23U;
  constexpr std::int32_t extreme = 0x7effffff;
  const double unit = perturbation_unit(DType::f32);
  for (Int at = 0; at < length; ++at) {
    std::int32_t bits = 0;
    std::memcpy(&bits, floats + at * 4, sizeof bits);
    const std::int32_t magnitude = bits & 0x7fffffff;
    const std::int32_t moves =
        -static_cast<std::int32_t>((bits & 0xffff) != 0) & -static_cast<std::int32_t>(magnitude < extreme);
    const std::int32_t amount = scrambled(static_cast<std::uint32_t>(magnitude) + change_of_bias, 0, seed) & moves;
    to[at] = std::bit_cast<float>(bits) * (1 + unit * amount);
  }
}

template <class Real>
void load(const Values& values, Int address, Int step, Int length, Real* to) {
  const DType type = values.stored_type;
  const auto* bytes = static_cast<const std::byte*>(values.data);
  const auto each = [&](const auto& element) {
    for (Int at = 0; at < length; ++at) to[at] = static_cast<Real>(element(address + at * step));
  };
  if (values.storage == Storage::doubles) return convert<double>(bytes, address, step, length, to);
  if (values.storage == Storage::numbers) return convert<Number>(bytes, address, step, length, to);
  if (values.storage == Storage::formula) return each(*static_cast<const std::function<Number(Int)>*>(values.data));
  if (type == DType::i64) return convert<Int>(bytes, address, step, length, to);
  if (type == DType::u64) return convert<std::uint64_t>(bytes, address, step, length, to);
  if (type == DType::f32) {
    if constexpr (std::is_same_v<Real, double>) return widen(bytes, address, step, length, to);
    return convert<float>(bytes, address, step, length, to);
  }
  if ((type == DType::f16 || type == DType::bf16) && length == row_capacity) {
    return each([bytes, &table = decoded(type)](Int at) {
      std::uint16_t bits = 0;
      std::memcpy(&bits, bytes + 2 * at, sizeof bits);
      return table[bits];
    });
  }
  each([&](Int at) { return load_element(type, bytes + at * info(type).bytes); });
}

template <class Real>
constexpr Storage storage_of = std::is_same_v<Real, double> ? Storage::doubles : Storage::numbers;

template <class Real>
void copy_range(const Values& values, Int first, Int length, Real* to) {
  for_each_row(values.shape, std::array{&values}, first, length, [&](const Row& row) {
    Real* place = to + (row.position - first);
    const Real* found = values.row(row.addresses[0], row.steps[0], row.length, place);
    if (found != place) std::copy_n(found, row.length, place);
  });
}

}  // namespace

Extents row_major_strides(const Extents& shape) {
  Extents strides(shape.size());
  Int run = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; run = checked_mul(run, shape[axis])) strides[axis] = run;
  return strides;
}

template <class Real>
std::pair<Values, Real*> Values::allocate(const Extents& shape) {
  Values values{.shape = shape, .strides = row_major_strides(shape), .storage = storage_of<Real>};
  std::shared_ptr<Real[]> memory = std::make_shared_for_overwrite<Real[]>(values.count());
  Real* start = memory.get();
  values.data = start;
  values.owner = std::move(memory);
  return {std::move(values), start};
}

Values Values::uniform(Number value, std::size_t rank) {
  auto [values, place] = allocate<Number>(Extents(rank, 1));
  *place = value;
  return std::move(values);
}

Values Values::of(const StoredPointer& tensor) {
  return {tensor->shape, row_major_strides(tensor->shape), 0, Storage::stored, tensor->bytes.data(), tensor,
          tensor->type};
}

Int Values::count() const {
  if (std::ranges::count(shape, 0) > 0) return 0;
  Int total = 1;
  for (const Int extent : shape) total = checked_mul(total, extent);
  return total;
}

Number Values::at(Int address) const {
  Number value = 0;
  return *row(address, 1, 1, &value);
}

template <class Real>
const Real* Values::row(Int address, Int step, Int length, Real* buffer) const {
  if (storage == storage_of<Real> && perturbation == 0 && (step == 1 || length == 1))
    return static_cast<const Real*>(data) + address;
  if (step == 0 && length > 1) {
    std::fill_n(buffer, length, Real(*row(address, 1, 1, buffer)));
  } else if (perturbation == 0) {
    load(*this, address, step, length, buffer);
  } else if constexpr (std::is_same_v<Real, double>) {
    if (storage == Storage::stored && stored_type == DType::f32 && step == 1) {
      widen_and_perturb(static_cast<const std::byte*>(data) + address * 4, perturbation, length, buffer);
    } else {
      load(*this, address, step, length, buffer);
      perturb(stored_type, perturbation, length, buffer);
    }
  } else {
    std::array<double, row_capacity> moved;
    std::copy_n(row(address, step, length, moved.data()), length, buffer);
  }
  return buffer;
}

template <class Real>
const Real* Values::range(Int first, Int length, std::vector<Real>& buffer) const {
  bool in_place = storage == storage_of<Real> && perturbation == 0;
  Int run = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; run *= shape[axis])
    in_place &= shape[axis] == 1 || strides[axis] == run;
  if (in_place) return static_cast<const Real*>(data) + offset + first;
  if (std::ssize(buffer) < length) buffer.resize(length);
  copy_range(*this, first, length, buffer.data());
  return buffer.data();
}

std::vector<Number> Values::numbers() const {
  std::vector<Number> result(count());
  copy_range(*this, 0, count(), result.data());
  return result;
}

template <class Real>
Values Values::copied() const {
  auto [result, place] = allocate<Real>(shape);
  copy_range(*this, 0, count(), place);
  return std::move(result);
}

void for_each_row(const Extents& shape, std::span<const Values* const> operands, Int first, Int length,
                  const std::function<void(const Row&)>& visit) {
  if (length == 0) return;
  struct Axis {
    Int extent;
    Int index;
    std::array<Int, Row::max_operands> strides;
  };
  SmallVector<Axis> axes;  // The fastest first, and merged where every operand allows it
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    Axis next{shape[axis], 0, {}};
    bool merges = !axes.empty();
    for (std::size_t which = 0; which < operands.size(); ++which) {
      next.strides[which] = operands[which]->shape[axis] == 1 ? 0 : operands[which]->strides[axis];
      merges = merges && next.strides[which] == axes.back().strides[which] * axes.back().extent;
    }
    if (merges) {
      axes.back().extent *= next.extent;
    } else {
      axes.push_back(next);
    }
  }
  if (axes.empty()) axes.push_back({1, 0, {}});
  Row row{first, 0, {}, axes[0].strides};
  for (std::size_t which = 0; which < operands.size(); ++which) row.addresses[which] = operands[which]->offset;
  const auto move = [&](Axis& axis, Int distance) {
    axis.index += distance;
    for (std::size_t which = 0; which < Row::max_operands; ++which)
      row.addresses[which] += distance * axis.strides[which];
  };
  for (Int rest = first; Axis & axis : axes) {
    move(axis, rest % axis.extent);
    rest /= axis.extent;
  }
  for (; row.position < first + length; row.position += row.length) {
    row.length = std::min({row_capacity, axes[0].extent - axes[0].index, first + length - row.position});
    visit(row);
    move(axes[0], row.length);
    for (std::size_t axis = 0; axis + 1 < axes.size() && axes[axis].index == axes[axis].extent; ++axis) {
      move(axes[axis], -axes[axis].extent);
      move(axes[axis + 1], 1);
    }
  }
}

template std::pair<Values, double*> Values::allocate(const Extents&);
template std::pair<Values, Number*> Values::allocate(const Extents&);
template const double* Values::row(Int, Int, Int, double*) const;
template const Number* Values::row(Int, Int, Int, Number*) const;
template const double* Values::range(Int, Int, std::vector<double>&) const;
template const Number* Values::range(Int, Int, std::vector<Number>&) const;
template Values Values::copied<double>() const;
template Values Values::copied<Number>() const;

}  // namespace stridewise
