#include <fmt/core.h>
#include <stridewise/graph/ops/indexing.hpp>

namespace stridewise {
namespace {

/// An integer tensor whose elements are positions along axes.
class Indices {
 public:
  /// With the flag `nonnegative` the caller vouches that no index is negative.
  explicit Indices(Call& call) : tensor(call.tensor("indices")), nonnegative_(call.flag("nonnegative")) {
    if (!is_integer(tensor.type)) call.fail("indices must be integers");
  }

  [[nodiscard]] Size from_start(const Size& index, const Size& extent) const {
    return nonnegative_ ? index : select(lt(index, 0), index + extent, index);
  }
  Size at(Expander& e, const Sizes& index, const Size& extent) const {
    return from_start(e.integer(tensor.id, index), extent);
  }

  Tensor tensor;

 private:
  bool nonnegative_;
};

Condition fits(const Size& index, const Size& extent) { return ge(index, -extent) && lt(index, extent); }

std::string outside(const Size& extent) { return fmt::format("an index is outside an axis of {}", to_string(extent)); }

Sizes part(const Sizes& sizes, std::size_t first, std::size_t last) {
  return {sizes.begin() + static_cast<std::ptrdiff_t>(first), sizes.begin() + static_cast<std::ptrdiff_t>(last)};
}

Sizes joined(Sizes first, const Sizes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// `take`, with negative indices.
Meaning gather(Call& call) {
  const Tensor x = call.tensor("x");
  const Indices indices(call);
  const std::size_t axis = call.axis("axis", x.rank());
  const std::size_t after = axis + indices.tensor.rank();
  call.require_of_each(
      indices.tensor, [&](const Size& index) { return fits(index, x.shape[axis]); }, outside(x.shape[axis]));
  return {x.type, joined(joined(part(x.shape, 0, axis), indices.tensor.shape), part(x.shape, axis + 1, x.rank())),
          [=](Expander& e, const Sizes& index) {
            const Size position = indices.at(e, part(index, axis, after), x.shape[axis]);
            return x(e, joined(joined(part(index, 0, axis), {position}), part(index, after, index.size())));
          }};
}

/// Where in `x` each index of the indices points, if they replace its position along one axis.
struct AlongAxis {
  AlongAxis(Call& call, const Tensor& x) : indices(call), axis(call.axis("axis", x.rank())), extent(x.shape[axis]) {
    if (indices.tensor.rank() != x.rank()) call.fail("the indices differ in rank from the data");
    for (std::size_t other = 0; other < x.rank(); ++other) {
      if (other != axis) call.require(le(indices.tensor.shape[other], x.shape[other]), outside(x.shape[other]));
    }
    call.require_of_each(indices.tensor, [&](const Size& index) { return fits(index, extent); }, outside(extent));
  }

  Indices indices;
  std::size_t axis;
  Size extent;
};

Meaning gather_elements(Call& call) {
  const Tensor x = call.tensor("x");
  const AlongAxis along(call, x);
  return {x.type, along.indices.tensor.shape, [=](Expander& e, const Sizes& index) {
            return x(e, put(index, along.axis, along.indices.at(e, index, along.extent)));
          }};
}

/// Indices whose last axis holds a position along each of the axes of `x` that follow the first `batch`.
struct Tuples {
  Tuples(Call& call, const Tensor& x, std::size_t batch) : indices(call) {
    const Sizes& shape = indices.tensor.shape;
    if (shape.size() <= batch) call.fail("the indices have too few axes");
    if (!shape.back().constant()) throw Undecided("index tuples whose length is no constant");
    const auto length = static_cast<std::size_t>(shape.back().constant_term());
    if (length < 1 || length > x.rank() || batch + length > x.rank()) call.fail("the index tuples do not fit the rank");
    outer = part(shape, 0, shape.size() - 1);
    extents = part(x.shape, batch, batch + length);
    inner = part(x.shape, batch + length, x.rank());
    for (std::size_t axis = 0; axis < batch; ++axis) call.require(eq(shape[axis], x.shape[axis]), "the batches differ");
    // The index of the lookup says which item of a tuple it is.
    call.require_of_each(
        indices.tensor,
        [&](const Size& index) {
          const Size& item = index.atom()->operands().back();
          Size extent = extents.back();
          for (Int at = std::ssize(extents) - 1; at-- > 0;) extent = select(le(item, at), extents[at], extent);
          return fits(index, extent);
        },
        fmt::format("an index is outside {}", to_string(extents)));
  }

  Sizes at(Expander& e, const Sizes& index) const {
    Sizes tuple;
    for (const Size& extent : extents) tuple.push_back(indices.at(e, joined(index, {std::ssize(tuple)}), extent));
    return tuple;
  }

  Indices indices;
  Sizes outer;
  Sizes extents;
  Sizes inner;
};

Meaning gather_tuples(Call& call) {
  const Tensor x = call.tensor("x");
  const std::size_t batch = call.axis("batch", x.rank());
  const Tuples tuples(call, x, batch);
  return {x.type, joined(tuples.outer, tuples.inner), [=](Expander& e, const Sizes& index) {
            const Sizes tuple = tuples.at(e, part(index, 0, tuples.outer.size()));
            return x(e, joined(joined(part(index, 0, batch), tuple), part(index, tuples.outer.size(), index.size())));
          }};
}

/// `reduction` is "add", "mul", "max" or "min". With "none" the caller requires that no two updates meet.
class Scatter {
 public:
  Scatter(Call& call, const Sizes& expected) : x_(call.tensor("x")), updates_(call.tensor("updates")) {
    if (updates_.rank() != expected.size() || updates_.type != x_.type) call.fail("the updates do not fit");
    for (std::size_t axis = 0; axis < expected.size(); ++axis)
      call.require(eq(updates_.shape[axis], expected[axis]), "the updates do not fit the indices");
    const std::map<std::string, Function> functions{
        {"add", Function::add}, {"mul", Function::multiply}, {"max", Function::maximum}, {"min", Function::minimum}};
    if (call.word("reduction") == "none") return;
    if (!functions.contains(call.word("reduction")) || x_.type == DType::boolean) throw Undecided("that reduction");
    reduction_ = functions.at(call.word("reduction"));
  }

  /// The updates that may land at `index` are `source` of each point below `extents`, and `lands` tells which do.
  Scalar element(Expander& e, const Sizes& index, const Sizes& extents,
                 const std::function<Sizes(const Sizes&)>& source,
                 const std::function<Condition(const Sizes&)>& lands) const {
    const DType type = x_.type;
    const Function function = reduction_.value_or(type == DType::boolean ? Function::logical_or : Function::add);
    const auto fold = [&](Function by, const Expander::BuildAt& body) {
      return extents.empty() ? body({}) : e.reduce(by, "scatter", extents, body, lands);
    };
    const Scalar old = x_(e, index);
    Scalar updated = fold(function, [&](const Sizes& along) { return updates_(e, source(along)); });
    if (reduction_) updated = make_apply(type, function, {old, updated});
    if (extents.empty()) return make_choice(e.resolve(lands({})), updated, old);
    const Scalar hit = fold(Function::logical_or, [](const Sizes&) { return make_constant(DType::boolean, 1); });
    return make_apply(type, Function::where, {hit, updated, old});
  }

 private:
  Tensor x_;
  Tensor updates_;
  std::optional<Function> reduction_;
};

Meaning scatter_elements(Call& call) {
  const Tensor x = call.tensor("x");
  const AlongAxis along(call, x);
  const Sizes shape = along.indices.tensor.shape;
  return {x.type, x.shape, [=, scatter = Scatter(call, shape)](Expander& e, const Sizes& index) {
            const auto source = [&](const Sizes& at) { return put(index, along.axis, at[0]); };
            Condition covered;
            for (std::size_t axis = 0; axis < x.rank(); ++axis) {
              if (axis != along.axis && shape[axis] != x.shape[axis]) covered = covered && lt(index[axis], shape[axis]);
            }
            const auto lands = [&](const Sizes& at) {
              return eq(along.indices.at(e, source(at), along.extent), index[along.axis]);
            };
            return e.choose(
                covered, [&] { return scatter.element(e, index, {shape[along.axis]}, source, lands); },
                [&] { return x(e, index); });
          }};
}

Meaning scatter_tuples(Call& call) {
  const Tensor x = call.tensor("x");
  const Tuples tuples(call, x, 0);
  return {x.type, x.shape,
          [=, scatter = Scatter(call, joined(tuples.outer, tuples.inner))](Expander& e, const Sizes& index) {
            const auto source = [&](const Sizes& at) {
              return joined(at, part(index, tuples.extents.size(), index.size()));
            };
            return scatter.element(e, index, tuples.outer, source, [&](const Sizes& at) {
              Condition lands;
              for (auto position = index.begin(); const Size& item : tuples.at(e, at))
                lands = lands && eq(item, *position++);
              return lands;
            });
          }};
}

}  // namespace

std::vector<Op> indexing_ops() {
  return {
      {"a gather", "&x ?indices nonnegative axis", gather},
      {"a gather of elements", "&x ?indices nonnegative axis", gather_elements},
      {"a gather by tuples", "&x ?indices nonnegative batch", gather_tuples},
      {"a scatter of elements", "&x ?indices &updates nonnegative axis reduction", scatter_elements},
      {"a scatter by tuples", "&x ?indices &updates nonnegative reduction", scatter_tuples},
  };
}

}  // namespace stridewise
