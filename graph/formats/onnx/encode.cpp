// From a Model to a file's bytes.
#include <climits>

#include <stridewise/graph/formats/onnx/messages.hpp>
#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/formats/source.hpp>

namespace stridewise::onnx {
namespace {

void write(const Body& body, proto::GraphProto& message);

void write(const Encoded& encoded, google::protobuf::MessageLite& message) {
  if (!message.ParseFromString(encoded.bytes)) throw Error("an encoded part of the model is no message of its kind");
}

void write(const Constant& constant, proto::TensorProto& message) {
  if (constant.data) {
    message.set_data_type(code_of(constant.data->type));
    message.mutable_dims()->Add(constant.data->shape.begin(), constant.data->shape.end());
    message.set_raw_data(constant.data->bytes.data(), constant.data->bytes.size());
  } else {
    write(constant.other, message);
  }
  message.set_name(constant.name);
}

void write(const ValueInfo& value, proto::ValueInfoProto& message) {
  message.set_name(value.name);
  if (!value.other.bytes.empty()) write(value.other, *message.mutable_type());
  if (!value.type) return;
  auto& tensor = *message.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(code_of(*value.type));
  if (!value.shape) return;
  auto& shape = *tensor.mutable_shape();
  for (const Dimension& dimension : *value.shape) {
    auto& written = *shape.add_dim();
    if (const auto* number = std::get_if<Int>(&dimension)) written.set_dim_value(*number);
    if (const auto* name = std::get_if<std::string>(&dimension)) written.set_dim_param(*name);
  }
}

void write(const Attribute& attribute, proto::AttributeProto& message) {
  using Kind = proto::AttributeProto;
  constexpr std::array kinds{Kind::INT,    Kind::FLOAT,   Kind::STRING, Kind::INTS,
                             Kind::FLOATS, Kind::STRINGS, Kind::TENSOR, Kind::GRAPH};
  if (const auto* value = attribute.as<Encoded>()) {
    write(*value, message);
  } else {
    message.set_type(kinds.at(attribute.value.index()));
  }
  message.set_name(attribute.name);
  if (!attribute.reference.empty()) return message.set_ref_attr_name(attribute.reference);
  if (const auto* value = attribute.as<Int>()) message.set_i(*value);
  if (const auto* value = attribute.as<float>()) message.set_f(*value);
  if (const auto* value = attribute.as<std::string>()) message.set_s(*value);
  if (const auto* list = attribute.as<std::vector<Int>>()) message.mutable_ints()->Add(list->begin(), list->end());
  if (const auto* list = attribute.as<std::vector<float>>()) message.mutable_floats()->Add(list->begin(), list->end());
  if (const auto* list = attribute.as<std::vector<std::string>>())
    message.mutable_strings()->Add(list->begin(), list->end());
  if (const auto* value = attribute.as<Constant>()) write(*value, *message.mutable_t());
  if (const auto* value = attribute.as<BodyPointer>()) write(**value, *message.mutable_g());
}

void write(const Operation& node, proto::NodeProto& message) {
  message.set_op_type(node.op);
  if (!node.name.empty()) message.set_name(node.name);
  if (!node.domain.empty()) message.set_domain(node.domain);
  if (!node.overload.empty()) message.mutable_unknown_fields()->AddLengthDelimited(node_overload_field, node.overload);
  for (const std::string& name : node.inputs) message.add_input(name);
  for (const std::string& name : node.outputs) message.add_output(name);
  for (const Attribute& attribute : node.attributes) write(attribute, *message.add_attribute());
}

void write(const Body& body, proto::GraphProto& message) {
  message.set_name(body.name.empty() ? "graph" : body.name);
  for (const ValueInfo& value : body.inputs) write(value, *message.add_input());
  for (const ValueInfo& value : body.outputs) write(value, *message.add_output());
  for (const ValueInfo& value : body.value_info) write(value, *message.add_value_info());
  for (const Constant& constant : body.initializers) write(constant, *message.add_initializer());
  for (const Operation& node : body.nodes) write(node, *message.add_node());
}

void write(const Opsets& opsets, google::protobuf::RepeatedPtrField<proto::OperatorSetIdProto>& imports) {
  for (const auto& [domain, version] : opsets) {
    auto& import = *imports.Add();
    import.set_domain(domain);
    import.set_version(version);
  }
}

void write(const LocalFunction& function, proto::FunctionProto& message) {
  message.set_name(function.body.name);
  message.set_domain(function.domain);
  write(function.opsets, *message.mutable_opset_import());
  for (const ValueInfo& value : function.body.inputs) message.add_input(value.name);
  for (const ValueInfo& value : function.body.outputs) message.add_output(value.name);
  for (const std::string& name : function.parameters) message.add_attribute(name);
  for (const Operation& node : function.body.nodes) write(node, *message.add_node());
  auto& newer = *message.mutable_unknown_fields();
  for (const Attribute& attribute : function.defaults) {
    proto::AttributeProto written;
    write(attribute, written);
    newer.AddLengthDelimited(function_defaults_field, written.SerializeAsString());
  }
  if (!function.overload.empty()) newer.AddLengthDelimited(function_overload_field, function.overload);
}

}  // namespace

std::string to_bytes(const Model& model) {
  proto::ModelProto message;
  write(model.about, message);
  message.set_ir_version(model.ir_version);
  message.set_producer_name("stridewise");
  write(model.opsets, *message.mutable_opset_import());
  write(model.graph, *message.mutable_graph());
  for (const LocalFunction& function : model.functions) write(function, *message.add_functions());
  if (message.ByteSizeLong() > INT_MAX) throw Error("the model is past protobuf's limit of 2 GiB");
  return message.SerializeAsString();
}

void save(const Model& model, const std::filesystem::path& path) { write_file(path, {to_bytes(model)}); }

}  // namespace stridewise::onnx
