// An ONNX file as plain structs, to build, read and edit. Of doc strings and metadata, only the model's own are kept.
#pragma once

#include <filesystem>
#include <map>
#include <variant>

#include <stridewise/graph/stored.hpp>

namespace stridewise::onnx {

/// `TensorProto.DataType`. Nothing for a type that we lack: strings, complex numbers, packed types.
std::optional<DType> type_of_code(Int code);
int code_of(DType type);

/// A message of a kind that we do not model, as it lies in a file.
struct Encoded {
  std::string bytes;
};

struct Constant {
  std::string name;
  /// Null for an element type that we lack. `other` is the tensor then.
  StoredPointer data;
  Encoded other;
};

/// Unknown, a number or a name.
using Dimension = std::variant<std::monostate, Int, std::string>;

struct ValueInfo {
  std::string name;
  /// Nothing for what is no tensor of a type that we have. `other` is its type then, if it has one.
  std::optional<DType> type;
  std::optional<std::vector<Dimension>> shape;
  Encoded other;
};

struct Body;
using BodyPointer = std::shared_ptr<const Body>;

struct Attribute {
  std::string name;
  std::variant<Int, float, std::string, std::vector<Int>, std::vector<float>, std::vector<std::string>, Constant,
               BodyPointer, Encoded>
      value;
  /// Within a function: the caller's attribute that gives the value.
  std::string reference;

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&value);
  }
};

/// A node. An empty name among its inputs or outputs is an optional one that is left out.
struct Operation {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
  std::string domain;  ///< Empty for ONNX's own
  std::string name;
  std::string overload;
};

/// A graph: the model's, a function's, or a branch's or a loop's.
struct Body {
  std::string name;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<Operation> nodes;
  std::vector<Constant> initializers;
  /// What the file says of inner values. It may be stale.
  std::vector<ValueInfo> value_info;
};

/// The version of each domain.
using Opsets = std::map<std::string, Int>;

struct LocalFunction {
  std::string domain;
  std::string overload;
  /// It has the function's name, and inputs and outputs without types.
  Body body;
  Opsets opsets;
  /// The attributes without a default.
  std::vector<std::string> parameters;
  std::vector<Attribute> defaults;
};

struct Model {
  Int ir_version = 8;
  Opsets opsets;
  Body graph;
  std::vector<LocalFunction> functions;
  /// Where it came from, for messages.
  std::string file;
  /// Its domain, version, doc string and metadata, as a model that has nothing else.
  Encoded about;
};

/// Throws Error for bytes that are no model, or one with external data.
Model from_bytes(std::string bytes);
/// With every tensor inside. Throws Error past protobuf's limit of 2 GiB.
std::string to_bytes(const Model& model);
/// The file is whole or absent. Throws Error.
void save(const Model& model, const std::filesystem::path& path);

/// The names that the node reads: its inputs, then what its bodies take from outside, each of those once.
std::vector<std::string> names_read(const Operation& node);
/// The positions of the nodes, each after those that it reads, and otherwise as listed. Throws Error for a cycle.
std::vector<std::size_t> topological_order(const Body& body);
/// The node's name, or else its first output's.
const std::string& label_of(const Operation& node);
/// The value, for people to read.
std::string value_text(const Attribute& attribute);

}  // namespace stridewise::onnx
