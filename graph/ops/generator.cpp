// Ops that make tensors from numbers, from loops, or by unknown means.
#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

/// `value` is an integer expression, a number, or one of "inf", "-inf" and "nan".
Meaning constant(Call& call) {
  const DType type = parse_dtype(call.word("dtype"));
  const Argument& value = call.argument("value");
  const auto* size = value.as<Size>();
  if (size != nullptr && !size->constant()) {
    if (is_integer(type) && type != DType::i64) {
      const Condition below = type == DType::u64 ? Condition(true) : le(*size, static_cast<Int>(info(type).largest));
      call.require(below && ge(*size, is_signed(type) ? -static_cast<Int>(info(type).largest) - 1 : 0),
                   fmt::format("{} is no value of {}", to_string(*size), info(type).name));
    }
    return {type, {}, [type, size = *size](Expander& e, const Sizes&) { return e.value(type, size); }};
  }
  Scalar scalar;
  if (const auto* word = value.as<std::string>()) {
    if (!is_float(type) || (*word != "inf" && *word != "-inf" && *word != "nan")) {
      call.fail(fmt::format("'{}' is no value of {}", *word, info(type).name));
    }
    scalar = make_apply(type, *word == "nan" ? Function::nan : Function::infinity, {});
    if (*word == "-inf") scalar = make_apply(type, Function::negative, {scalar});
  } else {
    const Rational number =
        value.as<Rational>() != nullptr ? *value.as<Rational>() : Rational(call.size("value").constant_term());
    if (!is_float(type) && (abs(number) > 0x1p64 || to_rational(round_to(type, to_number(number))) != number)) {
      call.fail(fmt::format("{} is no value of {}", number.get_str(), info(type).name));
    }
    scalar = make_constant(type, number);
  }
  return {type, {}, [scalar](Expander&, const Sizes&) { return scalar; }};
}

/// Each element is its own position along `axis`.
Meaning iota(Call& call) {
  const Sizes shape = call.shape("shape");
  const DType type = call.type("dtype", DType::i64);
  return {type, shape, [type, axis = call.axis("axis", shape.size(), 0)](Expander& e, const Sizes& index) {
            return make_cast(type, e.value(is_float(type) ? DType::i64 : type, index[axis]));
          }};
}

/// A list of [variable, extent].
std::vector<Loop> loops_of(Call& call) {
  const auto* rows = call.argument("loops").as<Arguments>();
  if (rows == nullptr || rows->empty()) call.fail("it needs a loop");
  std::vector<Loop> loops;
  for (const Argument& row : *rows) {
    const Sizes pair = call.sizes(row, "loops");
    loops.push_back({pair.at(0), pair.at(1)});
  }
  return loops;
}

/// The shape of the body, which must be the same in every round.
Sizes uniform_shape(Call& call, const Tensor& body, const std::vector<Loop>& loops, const Condition& kept,
                    bool may_broadcast) {
  Sizes shape = body.shape;
  for (Size& extent : shape) {
    const Size varying = extent;
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) extent = substitute(extent, {{loop->name(), 0}});
    call.require({.condition = implies(kept, eq(extent, varying)),
                  .loops = loops,
                  .failure = "the rounds differ in shape",
                  .is_limit = may_broadcast});
  }
  return shape;
}

/// `[body for variable in range(extent)]`
Meaning comprehension(Call& call) {
  const Tensor body = call.tensor("body");
  const Loop loop = loops_of(call).front();
  Sizes shape = uniform_shape(call, body, {loop}, true, false);
  shape.insert(shape.begin(), max(loop.extent, 0));
  return {body.type,
          shape,
          [body, loop](Expander& e, const Sizes& index) {
            return e.with(loop, index[0], [&] { return body(e, {index.begin() + 1, index.end()}); });
          },
          {loop}};
}

/// `sum(body for ... if condition)`, and the same with `max` or `min`.
Meaning loop_reduce(Call& call) {
  const std::string name = call.word("function");
  const Function function = name == "sum" ? Function::add : name == "max" ? Function::maximum : Function::minimum;
  const Tensor body = call.tensor("body");
  const DType type = function == Function::add && body.type == DType::boolean ? DType::i64 : body.type;
  const std::vector<Loop> loops = loops_of(call);
  const Condition kept = condition_of(call.size("condition"));
  if (function != Function::add && body.rank() > 0) call.fail("Python's max and min compare single elements");
  if (function != Function::add) {
    const bool plain = kept.is_true() && loops.size() == 1;
    call.require({.condition = plain ? ge(loops[0].extent, 1) : kept,
                  .failure = name + " has no element",
                  .some = plain ? std::vector<Loop>() : loops});
  }
  return {type, uniform_shape(call, body, loops, kept, true),
          [=](Expander& e, const Sizes& index) {
            return e.reduce(function, "loop", loops, kept, [&] { return make_cast(type, body(e, index)); });
          },
          loops};
}

/// `x if condition else y`, with a condition on integers.
Meaning choose(Call& call) {
  const std::vector<Tensor> branches{call.tensor("x"), call.tensor("y")};
  const Condition condition = condition_of(call.size("condition"));
  const DType type = branches[0].type;
  if (type != branches[1].type) throw Undecided("a conditional whose branches differ in type is not modelled");
  if (branches[0].rank() != branches[1].rank()) call.fail("the two branches differ in rank");
  Sizes shape;
  for (const Size& extent : branches[0].shape)
    shape.push_back(select(condition, extent, branches[1].shape[shape.size()]));
  return {type, shape, [=](Expander& e, const Sizes& index) {
            return e.choose(condition, [&] { return branches[0](e, index); }, [&] { return branches[1](e, index); });
          }};
}

/// An op known only by `name`, which must cover all that it depends on. It consumes `axes` of its operands, and works
/// alike at every index of the others. Without `axes` it consumes all. Its result may be anything, infinities too.
Meaning opaque(Call& call) {
  const auto* listed = call.argument("operands").as<Arguments>();
  const std::vector<Tensor> operands =
      listed != nullptr && listed->empty() ? std::vector<Tensor>() : call.tensors("operands");
  const DType type = parse_dtype(call.word("dtype"));
  const Sizes shape = call.shape("shape");
  const bool whole = !call.has("axes");
  const std::vector<std::size_t> axes = call.axes("axes", shape.size());
  for (const Tensor& operand : whole ? std::vector<Tensor>() : operands) {
    const std::string misfit = fmt::format("{} does not fit the result {}", to_string(operand.shape), to_string(shape));
    if (operand.rank() != shape.size()) call.fail(misfit);
    const Sizes expected = put(shape, axes, pick(operand.shape, axes));
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      call.require(eq(operand.shape[axis], expected[axis]), misfit);
  }
  return {type, shape, [=, name = call.word("name")](Expander& e, const Sizes& index) {
            Term term{.kind = Term::Kind::opaque,
                      .type = type,
                      .name = name,
                      .index = pick(index, axes),
                      .extents = e.resolve(pick(shape, axes)),
                      .extreme = true};
            for (const Tensor& operand : operands) {
              term.operands.push_back(
                  e.block(whole ? operand.shape : pick(operand.shape, axes),
                          [&](const Sizes& along) { return operand(e, whole ? along : put(index, axes, along)); }));
            }
            return make_scalar(std::move(term));
          }};
}

}  // namespace

Condition condition_of(const Size& flag) {
  const Atom* atom = flag.atom();
  const bool written_so =
      atom != nullptr && atom->kind() == Atom::Kind::select && atom->operands()[0] == 1 && atom->operands()[1] == 0;
  return written_so ? atom->condition() : ne(flag, 0);
}

std::vector<Op> generator_ops() {
  return {
      {"constant", "value dtype", constant},
      {"iota", "shape axis dtype", iota},
      {"opaque", "name ?operands dtype shape axes", opaque},
      // No name can spell these three: the reader makes them from Python's syntax.
      {"a comprehension", "&body loops", comprehension},
      {"a loop", "function &body loops condition", loop_reduce},
      {"a conditional", "condition &x &y", choose},
  };
}

}  // namespace stridewise
