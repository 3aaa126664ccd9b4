// From a file's bytes to a Model. The parser gets a copy in which each tensor's bytes are replaced by where they lie.
#include <climits>
#include <cstring>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/onnx/decode.hpp>
#include <stridewise/graph/formats/onnx/files.hpp>
#include <stridewise/graph/formats/onnx/messages.hpp>

namespace stridewise::onnx {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using Span = std::span<const std::byte>;

constexpr std::size_t max_model_bytes = INT_MAX;
constexpr int max_graph_depth = 30;
constexpr std::size_t max_fields = 1 << 22;
constexpr const char* no_model = "it is truncated, or no ONNX model";

[[noreturn]] void fail_to_parse() { throw Error(no_model); }

[[noreturn]] void fail_at_limit(std::size_t limit, std::string_view what) {
  throw Error(fmt::format("it has more than the limit of {} {}", limit, what));
}

/// What a field holds, as far as the way to a tensor's bytes is concerned.
enum class Part { model, function, graph, node, attribute, tensor, elements, remark, other };

Part part_at(Part parent, int field) {
  struct Way {
    Part parent;
    int field;
    Part part;
  };
  static constexpr auto ways = std::to_array<Way>({
      {Part::model, proto::ModelProto::kGraphFieldNumber, Part::graph},
      {Part::model, proto::ModelProto::kFunctionsFieldNumber, Part::function},
      {Part::function, proto::FunctionProto::kNodeFieldNumber, Part::node},
      {Part::function, function_defaults_field, Part::attribute},
      {Part::graph, proto::GraphProto::kNodeFieldNumber, Part::node},
      {Part::graph, proto::GraphProto::kInitializerFieldNumber, Part::tensor},
      {Part::node, proto::NodeProto::kAttributeFieldNumber, Part::attribute},
      {Part::node, proto::NodeProto::kDocStringFieldNumber, Part::remark},
      {Part::node, node_metadata_field, Part::remark},
      {Part::attribute, proto::AttributeProto::kTFieldNumber, Part::tensor},
      {Part::attribute, proto::AttributeProto::kGFieldNumber, Part::graph},
      {Part::tensor, proto::TensorProto::kRawDataFieldNumber, Part::elements},
  });
  for (const Way& way : ways) {
    if (way.parent == parent && way.field == field) return way.part;
  }
  return Part::other;
}

void append(std::string& text, Span bytes) { text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size()); }

/// A field of two bytes can become a struct of hundreds, so they are counted before they are parsed.
struct Counts {
  std::size_t nodes = 0;
  std::size_t fields = 0;

  void add(Part part) {
    if (part == Part::node && ++nodes > max_graph_nodes) fail_at_limit(max_graph_nodes, "nodes");
    if (++fields > max_fields) fail_at_limit(max_fields, "nodes, names and attributes");
  }
};

/// The message without its remarks, and with a Span in place of each `raw_data`.
std::string outline(Span message, Part kind, int graphs_around, Counts& counts) {
  if (kind == Part::graph && graphs_around++ > max_graph_depth) fail_at_limit(max_graph_depth, "nested graphs");
  CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(message.data()), static_cast<int>(message.size()));
  std::string result;
  for (std::size_t start = 0; start < message.size(); start = stream.CurrentPosition()) {
    const std::uint32_t tag = stream.ReadTag();
    const bool nested = WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    const Part part = nested ? part_at(kind, WireFormatLite::GetTagFieldNumber(tag)) : Part::other;
    if (nested) counts.add(part);
    if (part == Part::other) {
      if (!WireFormatLite::SkipField(&stream, tag)) fail_to_parse();
      append(result, message.subspan(start, stream.CurrentPosition() - start));
      continue;
    }
    int length = 0;
    if (!stream.ReadVarintSizeAsInt(&length) || !stream.Skip(length)) fail_to_parse();
    if (part == Part::remark) continue;
    const Span content = message.subspan(stream.CurrentPosition() - length, length);
    std::string inner;
    if (part == Part::elements) {
      append(inner, std::as_bytes(std::span(&content, 1)));
    } else {
      inner = outline(content, part, graphs_around, counts);
    }
    std::array<std::uint8_t, 16> head{};
    std::uint8_t* end = CodedOutputStream::WriteVarint64ToArray(tag, head.data());
    end = CodedOutputStream::WriteVarint64ToArray(inner.size(), end);
    result.append(head.data(), end).append(inner);
  }
  return result;
}

std::vector<std::string> newer_field(const google::protobuf::UnknownFieldSet& fields, int number) {
  std::vector<std::string> values;
  for (int position = 0; position < fields.field_count(); ++position) {
    const auto& field = fields.field(position);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.push_back(field.length_delimited());
  }
  return values;
}

std::string newer_text(const google::protobuf::UnknownFieldSet& fields, int number) {
  const std::vector<std::string> values = newer_field(fields, number);
  return values.empty() ? "" : values.back();
}

std::string domain_of(const std::string& written) { return written == "ai.onnx" ? "" : written; }

Opsets opsets_of(const google::protobuf::RepeatedPtrField<proto::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& import : imports) opsets[domain_of(import.domain())] = import.version();
  return opsets;
}

template <class List>
auto listed(const List& list) {
  return std::vector(list.begin(), list.end());
}

/// The low `width` bytes of each item. That is also how small floats lie in `int32_data`.
template <class List>
Bytes packed(const List& items, Int width) {
  std::string bytes;
  for (const auto& item : items) append(bytes, std::as_bytes(std::span(&item, 1)).first(width));
  return owned_bytes(std::move(bytes));
}

Bytes typed_elements(const proto::TensorProto& tensor, DType type) {
  const Int width = info(type).bytes;
  switch (type) {
    case DType::f32: return packed(tensor.float_data(), width);
    case DType::f64: return packed(tensor.double_data(), width);
    case DType::i64: return packed(tensor.int64_data(), width);
    case DType::u32:
    case DType::u64: return packed(tensor.uint64_data(), width);
    default: return packed(tensor.int32_data(), width);
  }
}

ValueInfo value_info(const proto::ValueInfoProto& message) {
  const auto& tensor = message.type().tensor_type();
  ValueInfo value{message.name(), type_of_code(tensor.elem_type())};
  if (!value.type) value.other.bytes = message.type().SerializeAsString();
  if (tensor.has_shape()) value.shape.emplace();
  for (const auto& given : tensor.shape().dim()) {
    Dimension& dimension = value.shape->emplace_back();
    if (given.has_dim_value()) dimension = given.dim_value();
    if (given.has_dim_param()) dimension = given.dim_param();
  }
  return value;
}

/// Counts a body's nodes with each call replaced by its function, without doing that: a few calls can double it each.
class InlinedNodes {
 public:
  explicit InlinedNodes(const Model& model) {
    for (const LocalFunction& local : model.functions)
      functions_.emplace(Name{local.domain, local.body.name, local.overload}, Function{&local.body});
  }

  std::size_t count(const Body& body, int depth = 0) {
    if (depth > max_call_depth) fail_at_limit(max_call_depth, "nested calls");
    std::size_t nodes = 0;
    for (const Operation& node : body.nodes) {
      nodes += 1 + called(node, depth);
      for (const Attribute& attribute : node.attributes) {
        if (const auto* inner = attribute.as<BodyPointer>()) nodes += count(**inner, depth + 1);
      }
      if (nodes > max_graph_nodes) fail_at_limit(max_graph_nodes, "nodes, with those of the functions that it calls");
    }
    return nodes;
  }

 private:
  using Name = std::array<std::string_view, 3>;
  struct Function {
    const Body* body;
    std::optional<std::size_t> nodes;
  };

  std::size_t called(const Operation& node, int depth) {
    const auto found = functions_.find({node.domain, node.op, node.overload});
    if (found == functions_.end()) return 0;
    Function& function = found->second;
    if (!function.nodes) {
      function.nodes = 0;  // A cycle ends here, and `to_graph` reports it.
      function.nodes = count(*function.body, depth + 1);
    }
    return *function.nodes;
  }

  std::map<Name, Function> functions_;
};

class Decoder {
 public:
  Decoder(Bytes file, std::optional<DataFolder> folder) : file_(std::move(file)), folder_(std::move(folder)) {}

  [[nodiscard]] const std::optional<DataFolder>& folder() const { return folder_; }

  Model model() {
    if (file_.span.size() > max_model_bytes) throw Error("it is past protobuf's limit of 2 GiB");
    google::protobuf::Arena arena;
    auto& message = *google::protobuf::Arena::CreateMessage<proto::ModelProto>(&arena);
    Counts counts;
    if (!message.ParseFromString(outline(file_.span, Part::model, 0, counts)) || !message.has_graph()) fail_to_parse();
    // The opsets follow the graph, so a file that was cut just there still parses.
    if (message.opset_import().empty()) throw Error("it names no opset: it may be truncated");
    Model model{message.ir_version(), opsets_of(message.opset_import()), body(message.graph())};
    proto::ModelProto about;
    if (message.has_domain()) about.set_domain(message.domain());
    if (message.has_model_version()) about.set_model_version(message.model_version());
    if (message.has_doc_string()) about.set_doc_string(message.doc_string());
    *about.mutable_metadata_props() = message.metadata_props();
    model.about.bytes = about.SerializeAsString();
    for (const auto& given : message.functions()) model.functions.push_back(function(given));
    InlinedNodes(model).count(model.graph);
    return model;
  }

 private:
  LocalFunction function(const proto::FunctionProto& message) {
    LocalFunction result{.domain = domain_of(message.domain()),
                         .overload = newer_text(message.unknown_fields(), function_overload_field),
                         .body = {.name = message.name(), .nodes = operations(message.node())},
                         .opsets = opsets_of(message.opset_import()),
                         .parameters = listed(message.attribute())};
    for (const std::string& name : message.input()) result.body.inputs.push_back({name});
    for (const std::string& name : message.output()) result.body.outputs.push_back({name});
    for (const std::string& bytes : newer_field(message.unknown_fields(), function_defaults_field)) {
      proto::AttributeProto given;
      if (!given.ParseFromString(bytes)) fail_to_parse();
      result.defaults.push_back(attribute(given));
    }
    return result;
  }

  Body body(const proto::GraphProto& message) {
    if (message.sparse_initializer_size() > 0) throw Undecided("sparse initializers are not modelled");
    Body result{.name = message.name(), .nodes = operations(message.node())};
    for (const auto& given : message.input()) result.inputs.push_back(value_info(given));
    for (const auto& given : message.output()) result.outputs.push_back(value_info(given));
    for (const auto& given : message.value_info()) result.value_info.push_back(value_info(given));
    for (const auto& given : message.initializer()) result.initializers.push_back(constant(given));
    return result;
  }

  std::vector<Operation> operations(const google::protobuf::RepeatedPtrField<proto::NodeProto>& messages) {
    std::vector<Operation> nodes;
    nodes.reserve(messages.size());
    for (const auto& message : messages) {
      nodes.push_back({.op = message.op_type(),
                       .inputs = listed(message.input()),
                       .outputs = listed(message.output()),
                       .domain = domain_of(message.domain()),
                       .name = message.name(),
                       .overload = newer_text(message.unknown_fields(), node_overload_field)});
      for (const auto& given : message.attribute()) nodes.back().attributes.push_back(attribute(given));
    }
    return nodes;
  }

  Attribute attribute(const proto::AttributeProto& message) {
    Attribute result{.name = message.name(), .reference = message.ref_attr_name()};
    const bool held = result.reference.empty();
    switch (message.type()) {
      case proto::AttributeProto::INT: result.value = message.i(); break;
      case proto::AttributeProto::FLOAT: result.value = message.f(); break;
      case proto::AttributeProto::STRING: result.value = message.s(); break;
      case proto::AttributeProto::INTS: result.value = listed(message.ints()); break;
      case proto::AttributeProto::FLOATS: result.value = listed(message.floats()); break;
      case proto::AttributeProto::STRINGS: result.value = listed(message.strings()); break;
      case proto::AttributeProto::TENSOR: result.value = held ? constant(message.t()) : Constant(); break;
      case proto::AttributeProto::GRAPH: result.value = std::make_shared<const Body>(body(message.g())); break;
      default:
        proto::AttributeProto copy = message;
        copy.clear_t();
        copy.clear_g();
        result.value = Encoded{copy.SerializeAsString()};
    }
    return result;
  }

  Constant constant(const proto::TensorProto& message) {
    try {
      std::optional<Bytes> bytes;
      if (message.data_location() == proto::TensorProto::EXTERNAL) {
        bytes = external(message);
      } else if (message.has_raw_data()) {
        std::memcpy(&bytes.emplace(file_).span, message.raw_data().data(), sizeof(Span));
      }
      if (const std::optional<DType> type = type_of_code(message.data_type())) {
        if (!bytes) bytes = typed_elements(message, *type);
        return {message.name(),
                std::make_shared<const Stored>(*type, listed(message.dims()), bytes->span, bytes->owner)};
      }
      proto::TensorProto whole = message;
      whole.clear_name();
      whole.clear_external_data();
      whole.clear_data_location();
      if (bytes) whole.set_raw_data(bytes->span.data(), bytes->span.size());
      return {message.name(), nullptr, {whole.SerializeAsString()}};
    } catch (const Error& error) {
      throw Error(fmt::format("the tensor '{}': {}", message.name(), error.what()));
    }
  }

  Bytes external(const proto::TensorProto& message) {
    if (!folder_) throw Error("its data is in another file");
    std::map<std::string, std::string> entries;
    for (const auto& entry : message.external_data()) entries[entry.key()] = entry.value();
    Bytes bytes = folder_->file(entries["location"]);
    const auto number = [&](const std::string& key, Int otherwise) {
      return entries.contains(key) ? parse_integer(entries[key]).value_or(-1) : otherwise;
    };
    const Int offset = number("offset", 0);
    Int length = std::ssize(bytes.span) - std::max<Int>(offset, 0);
    if (const std::optional<DType> type = type_of_code(message.data_type())) {
      length = info(*type).bytes;
      for (const Int extent : message.dims()) length = checked_mul(length, extent);
    }
    length = number("length", length);
    if (offset < 0 || length < 0 || length > std::ssize(bytes.span) - offset) {
      throw Error(fmt::format("the data file '{}' has {} bytes, and so not {} from offset {}", entries["location"],
                              bytes.span.size(), length, offset));
    }
    bytes.span = bytes.span.subspan(offset, length);
    return bytes;
  }

  Bytes file_;
  std::optional<DataFolder> folder_;
};

template <class Use>
auto with_decoder(InputFile& file, const Use& use) {
  if (!file.size() && !begins_as_model(file)) file.fail(no_model);
  std::string piped = file.size() ? "" : file.take(max_model_bytes + 1);
  try {
    Decoder decoder(file.size() ? map_file(file.path()) : owned_bytes(std::move(piped)),
                    DataFolder(std::filesystem::absolute(file.path()).parent_path()));
    return use(decoder);
  } catch (const Error& error) {
    file.fail(error.what());
  }
}

}  // namespace

Model from_bytes(std::string bytes) { return Decoder(owned_bytes(std::move(bytes)), std::nullopt).model(); }

bool begins_as_model(InputFile& file) {
  return file.begins_with(
      WireFormatLite::MakeTag(proto::ModelProto::kIrVersionFieldNumber, WireFormatLite::WIRETYPE_VARINT));
}

ModelPointer load(InputFile& file) {
  Model model = with_decoder(file, [](Decoder& decoder) { return decoder.model(); });
  model.file = file.path().string();
  return std::make_shared<const Model>(std::move(model));
}

ModelPointer load(const std::filesystem::path& path) {
  InputFile file(path);
  return load(file);
}

std::vector<std::filesystem::path> data_files(InputFile& model) {
  return with_decoder(model, [](Decoder& decoder) { return decoder.model(), decoder.folder()->paths(); });
}

}  // namespace stridewise::onnx
