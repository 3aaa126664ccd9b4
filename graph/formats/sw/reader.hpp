// Gives the statements and expressions of a block their meaning.
#pragma once

#include <stridewise/graph/formats/sw/blocks.hpp>
#include <stridewise/graph/formats/sw/value.hpp>

namespace stridewise::sw {

class Reader {
 public:
  /// `blocks` holds the definitions that may be called. It must outlive the reader.
  explicit Reader(std::span<const Block> blocks) : blocks_(blocks) {}

  /// These throw PlacedError, or Undecided.
  Value read(const Syntax& syntax);
  void run(const Statement& statement);
  /// Each result of a side or a `return`.
  std::vector<NodeId> outputs(const Syntax& syntax);

  Builder builder;
  std::map<std::string, Value> names;

 private:
  /// The loops and conditions of a comprehension, and its body.
  struct Nest {
    Value body;
    List loops;
    Condition kept;
  };

  Value meaning(const Syntax& syntax);
  Value named(const std::string& name);
  Value logical(const Syntax& syntax);
  Value conditional(const Syntax& syntax);
  Value read_if(const Condition& condition, const Syntax& syntax);
  Value attribute(const Syntax& syntax);
  Value subscript(const Syntax& syntax);
  Value entry(const Value& list, const Syntax& index);
  Value call(const Syntax& syntax);
  Value expand(const Block& definition, const Values& arguments);
  Values listed(std::span<const Syntax> parts);
  Nest nest(const Syntax& syntax);

  std::span<const Block> blocks_;
  int depth_ = 0;
  std::size_t expanded_tokens_ = 0;
};

}  // namespace stridewise::sw
