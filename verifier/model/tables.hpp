// The values of static nodes, each with a bound on how far a computation in the node's own type can be from it.
//
// `W * (g / sqrt(v + eps))` is a table of the small factor beside the weight, which stays in its file.
#pragma once

#include <stridewise/verifier/model/joint.hpp>

namespace stridewise::model {

struct Estimate {
  Number value;
  Number error = 0;
};

/// The extents of the variables that positions mention.
using Extents = std::map<std::string, Int>;

struct Cells {
  /// One of the two is set.
  const Stored* stored = nullptr;
  std::shared_ptr<const std::vector<Estimate>> computed;
  Size position;

  [[nodiscard]] Int count() const { return stored != nullptr ? stored->count() : std::ssize(*computed); }
  /// Undefined outside the cells.
  [[nodiscard]] Estimate operator[](Int at) const;
};

struct Table {
  DType type;
  Cells cells;
  /// Where set, each cell is multiplied by one of these.
  std::optional<Cells> scale;
  /// The values are those of exact arithmetic.
  bool exact = true;
  /// No arithmetic on floats made them.
  bool moved = true;
};

/// Visits the points of some variables, and at each the positions that are affine in them.
struct Walk {
  Walk(std::span<const Size> positions, const Extents& all);

  /// Calls `visit` with the positions, the last variable fastest, while it returns true. Says whether it always did.
  bool each(const std::function<bool(std::span<const Int>)>& visit) const;

  struct Axis {
    Int extent;
    std::vector<Int> strides;
  };
  std::vector<Axis> axes;
  std::vector<Int> offsets;
};

/// The most that one rounding to `type` moves a number of this size.
Number rounding_of(DType type, Number magnitude);
/// The same for a number below the normal ones. Only the last step may take it: a later factor would magnify it.
Number underflow_of(DType type);
Estimate product_of(DType type, const Estimate& a, const Estimate& b);

/// All members throw Undecided for what is too large.
class Tables {
 public:
  /// The static node that a read names.
  using Names = std::function<Ref(const std::string&)>;

  Tables(const Joint& joint, Solver& solver) : joint_(joint), solver_(solver) {}

  /// Its positions are affine in the variables.
  Table of(const Scalar& term, const Extents& extents, const Names& names);

  /// Of a tensor of whole numbers, in row-major order. Throws Undecided if one is not known.
  std::vector<Number> elements_of(Ref ref);

 private:
  const Table& of_node(Ref ref);
  Table read(Ref ref, const Sizes& index, const Extents& extents, const Names& names);
  Cells affine(Cells cells, const Extents& extents, const Names& names);
  Table of_size(DType type, const Size& size, const Extents& extents, const Names& names);
  Table applied(DType type, Function function, const std::vector<Table>& operands, const Extents& extents);
  Table reduced(const Term& term, const Extents& extents, const Names& names);

  const Joint& joint_;
  Solver& solver_;
  std::map<Ref, Table> nodes_;
};

}  // namespace stridewise::model
