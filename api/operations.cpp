#include <fmt/core.h>
#include <stridewise/api/operations.hpp>
#include <stridewise/lowering/labels.hpp>

namespace stridewise::api {
namespace {

using namespace lowering;

constexpr std::array convolution_fields{"stride", "padding", "dilation", "groups", "channels_last"};

Epilogue<Layout<Size>> read_epilogue(RequestReader& reader, const Json& request, const std::string& prefix) {
  Epilogue<Layout<Size>> epilogue{.scale = request.value(prefix + "scale", 1.0),
                                  .activation = parse_activation(request.value(prefix + "activation", "none"))};
  for (const Addend addend : all_addends) {
    const std::string field = prefix + std::string(name_of(addend));
    if (request.contains(field)) epilogue.addends[addend] = reader.layout(request[field], field);
  }
  return epilogue;
}

void write_epilogue(Json& fields, const Epilogue<Layout<Size>>& epilogue, const std::string& prefix) {
  if (epilogue.scale != 1) fields[prefix + "scale"] = epilogue.scale;
  for (const Addend addend : all_addends) {
    if (const auto& layout = epilogue.addends[addend])
      fields[prefix + std::string(name_of(addend))] = layout_json(*layout);
  }
  if (epilogue.activation != Activation::none) fields[prefix + "activation"] = name_of(epilogue.activation);
}

/// One value for all axes, or one for each. Padding may have one for each end, as in ONNX: all the low ones first.
Shape<Int> per_axis(const Json& request, const std::string& name, Int otherwise, std::size_t axes, std::size_t ends) {
  const Json given = request.value(name, Json(otherwise));
  const Json list{{name, given.is_number() ? Json::array({given}) : given}};
  const Shape<Size> sizes = RequestReader(list).shape(name);
  if (sizes.empty() || (sizes.size() != 1 && sizes.size() != axes && sizes.size() != ends * axes)) {
    throw Error(fmt::format("{}: expected one value, or one for each of the {} spatial axes", name, axes));
  }
  Shape<Int> values;
  for (std::size_t number = 0; number < ends * axes; ++number) {
    const std::optional<Int> value = sizes[number % sizes.size()].constant();
    if (!value) throw Undecided(name + " is symbolic, and only constants are supported here");
    values.push_back(*value);
  }
  return values;
}

Convolution read_convolution(const Json& request, std::size_t rank) {
  const std::string direction = request.value("conv", "");
  if (direction != "forward" && direction != "backward-data")
    throw Error(R"('conv' must be "forward" or "backward-data")");
  Convolution convolution{.groups = integer_field(request, "groups", 1),
                          .backward = direction != "forward",
                          .channels_last = request.value("channels_last", false)};
  const std::size_t axes = std::max<std::size_t>(rank, 3) - 2;
  const Shape<Int> strides = per_axis(request, "stride", 1, axes, 1);
  const Shape<Int> dilations = per_axis(request, "dilation", 1, axes, 1);
  const Shape<Int> padding = per_axis(request, "padding", 0, axes, 2);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    convolution.axes.push_back({strides[axis], dilations[axis], padding[axis], padding[axes + axis]});
  }
  return convolution;
}

}  // namespace

Int integer_field(const Json& object, const std::string& name, std::optional<Int> otherwise) {
  if (otherwise && !object.contains(name)) return *otherwise;
  RequestReader reader(object);
  if (const std::optional<Int> value = reader.size(name).constant()) return *value;
  throw Undecided(fmt::format("{} is symbolic, and only constants are supported here", name));
}

Bindings read_sizes(const Json& given) {
  Json values = given.is_object() ? given : Json::object();
  for (const Json& entry : given.is_object() ? Json::array() : given) {
    const std::string text = entry;
    const std::size_t sign = text.find('=');
    if (sign == std::string::npos) throw Error(fmt::format("sizes: expected NAME=VALUE, and not '{}'", text));
    values[text.substr(0, sign)] = text.substr(sign + 1);
  }
  Bindings sizes;
  for (const auto& [name, value] : values.items()) sizes[name] = integer_field(values, name);
  return sizes;
}

Preferences read_preferences(const Json& request) {
  const std::string preferred = request.value("prefer", "time");
  if (preferred != "time" && preferred != "no-copy") throw Error(R"('prefer' must be "time" or "no-copy")");
  return {.no_copy = preferred == "no-copy",
          .library_only = request.value("library_only", false),
          .fuse = request.value("fuse", false)};
}

OperationRequest::OperationRequest(const Json& request, const std::string& default_target)
    : target(find_target(request.value("target", default_target))), sizes(read_sizes(request.value("sizes", Json()))) {
  RequestReader reader(request);
  const Json& operands = reader.field("operands");
  if (!operands.is_array() || operands.empty() || operands.size() > max_operands) {
    throw Error(fmt::format("'operands' must be a list of 1 to {} layouts", max_operands));
  }
  std::vector<Layout<Size>>& inputs = operation.inputs;
  for (const Json& operand : operands) {
    inputs.push_back(reader.layout(operand, slot_name(input_slots + inputs.size(), operands.size())));
  }
  const Epilogue<Layout<Size>> between = read_epilogue(reader, request, "inner_");
  Condition fits;
  if (request.contains("conv")) {
    if (request.contains("einsum")) throw Error("a request is an einsum or a convolution, not both");
    operation.kind = read_convolution(request, inputs[0].rank());
  } else if (request.contains("einsum")) {
    operation.kind = Einsum{request.value("einsum", "")};
  } else if (inputs.size() == 2) {
    operation.kind = Einsum{symbolic_matmul_equation(inputs[0].shape, inputs[1].shape)};
    fits = matmul_fits(inputs[0].shape, inputs[1].shape);
  } else if (inputs.size() == 3) {
    operation.kind = BackToBack{between};
  } else {
    throw Error("without an einsum, there are the two operands of a matmul, or the three of two back to back");
  }
  if (!between.empty() && !std::holds_alternative<BackToBack>(operation.kind)) {
    throw Error("only two matmuls back to back have an inner epilogue");
  }
  for (const char* field : convolution_fields) {
    if (request.contains(field) && !request.contains("conv")) throw Error(fmt::format("'{}' needs 'conv'", field));
  }
  operation.output =
      request.contains("output") ? reader.layout(request["output"], "output") : dense(output_shape(operation));
  operation.epilogue = read_epilogue(reader, request, "");
  operation.facts = reader.facts();
  operation.facts.assume(fits);
  read_types(operation, request, target);
  preferences = read_preferences(request);
}

Json to_json(const Operation& operation) {
  Json fields = Json::object();
  if (const Einsum* einsum = std::get_if<Einsum>(&operation.kind)) fields["einsum"] = einsum->equation;
  if (const BackToBack* pair = std::get_if<BackToBack>(&operation.kind))
    write_epilogue(fields, pair->between, "inner_");
  if (const Convolution* convolution = std::get_if<Convolution>(&operation.kind)) {
    fields["conv"] = convolution->backward ? "backward-data" : "forward";
    using Axis = Convolution::Axis;
    for (const auto& [name, member] : {std::pair("stride", &Axis::stride),
                                       {"dilation", &Axis::dilation},
                                       {"padding", &Axis::low},
                                       {"padding", &Axis::high}}) {
      for (const Axis& axis : convolution->axes) fields[name].push_back(axis.*member);
    }
    fields["groups"] = convolution->groups;
    fields["channels_last"] = convolution->channels_last;
  }
  for (const Layout<Size>& input : operation.inputs) fields["operands"].push_back(layout_json(input));
  fields["output"] = layout_json(operation.output);
  fields["dtype"] = info(operation.dtype).name;
  fields["output_dtype"] = info(operation.result_dtype).name;
  fields["alignment"] = operation.alignment;
  write_epilogue(fields, operation.epilogue, "");
  return fields;
}

}  // namespace stridewise::api
