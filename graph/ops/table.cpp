// Ops that give each element outright: from a file, or by a formula in its index.
#include <cmath>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/graph/ops/table.hpp>

namespace stridewise {
namespace {

constexpr Number max_step = 0x1p31L;
constexpr Int max_listed = 4096;
constexpr Int max_runs = 8;

Element by_formula(DType type, const Size& formula) {
  return [=](Expander& e, const Sizes& index) {
    return make_cast(type, e.value(is_float(type) ? DType::i64 : type, at_index(formula, index)));
  };
}

/// A short list of indices, such as a shuffle of channels, as a choice among runs of equal steps.
std::optional<Size> form_in_runs(const Stored& data) {
  if (!is_integer(data.type) || data.count() < 2 || data.count() > max_listed) return std::nullopt;
  for (Int position = 0; position < data.count(); ++position) {
    if (std::fabs(data[position]) > max_step) return std::nullopt;
  }
  Sizes index;
  for (const Int extent : data.shape) index.push_back(extent == 1 ? 0 : axis_symbol(index.size()));
  const Size position = flat_position(index, {data.shape.begin(), data.shape.end()});
  std::optional<Size> form;
  for (Int end = data.count(), runs = 0; end > 0; ++runs) {
    if (runs == max_runs) return std::nullopt;
    Int first = std::max<Int>(end - 2, 0);
    const Number step = data[end - 1] - data[first];
    while (first > 0 && data[first] - data[first - 1] == step) --first;
    const Size run = (position - first) * static_cast<Int>(step) + static_cast<Int>(data[first]);
    form = form ? select(lt(position, end), run, *form) : run;
    end = first;
  }
  return form;
}

/// `value` is an integer expression in the sizes and the symbols of the axes. It wraps to `dtype`.
Meaning formula(Call& call) {
  const DType type = call.type("dtype", DType::i64);
  return {type, call.shape("shape"), by_formula(type, call.size("value"))};
}

Meaning stored(Call& call) {
  const auto* given = call.argument("data").as<StoredPointer>();
  if (given == nullptr) call.fail("it can only come from a file");
  const StoredPointer data = *given;
  const Sizes shape(data->shape.begin(), data->shape.end());
  if (data->is_uniform())
    return {data->type, shape,
            [value = make_number(data->type, (*data)[0])](Expander&, const Sizes&) { return value; }};
  std::optional<Size> form = affine_form(*data);
  if (!form) form = form_in_runs(*data);
  if (form) return {data->type, shape, by_formula(data->type, *form)};
  return {data->type, shape, [data, shape](Expander&, const Sizes& index) { return read_of(*data, index, shape); }};
}

}  // namespace

Size axis_symbol(std::size_t axis) { return Size::symbol(fmt::format("axis'{}", axis)); }

Size at_index(const Size& formula, const Sizes& index) {
  if (formula.constant()) return formula;
  Substitution at;
  for (const Size& position : index) at.emplace(axis_symbol(at.size()).atom()->name(), position);
  return substitute(formula, at);
}

std::optional<Size> affine_form(const Stored& data) {
  if (is_float(data.type) || data.type == DType::boolean || data.count() == 0 || std::fabs(data[0]) > max_step)
    return std::nullopt;
  Size form = static_cast<Int>(data[0]);
  Int run = 1;
  for (std::size_t axis = data.shape.size(); axis-- > 0; run *= data.shape[axis]) {
    if (data.shape[axis] == 1) continue;
    const Number step = data[run] - data[0];
    if (std::fabs(step) > max_step) return std::nullopt;
    for (Int position = run; position < run * data.shape[axis]; ++position) {
      if (data[position] - data[position - run] != step) return std::nullopt;
    }
    form += axis_symbol(axis) * static_cast<Int>(step);
  }
  return form;
}

Scalar read_of(const Stored& data, Sizes index, Sizes extents) {
  Term read = *make_read(data.type, data.name, std::move(index), std::move(extents));
  if (!is_float(data.type)) return make_scalar(std::move(read));
  const auto [least, greatest] = data.range();
  // Only the order of magnitude is kept, so that weights of different layers look alike.
  const double magnitude = std::max({-least, greatest, 0.0});
  read.greatest_constant = magnitude < 128 ? 128 : magnitude;
  read.extreme = magnitude >= info(data.type).largest / 2;
  read.sign = least > 0 ? Sign::positive : least >= 0 ? Sign::nonnegative : Sign::any;
  return make_scalar(std::move(read));
}

std::vector<Op> table_ops() {
  return {
      {"a formula", "value shape dtype", formula},
      {"a stored tensor", "data", stored},
  };
}

}  // namespace stridewise
