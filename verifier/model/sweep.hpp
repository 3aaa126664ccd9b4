// Goes through AFTER in order, and gives each node a value of BEFORE where it can prove that it has one.
//
// Law cut: where BEFORE's node is defined, AFTER's is defined and equal, so AFTER's users may read BEFORE's node. A
// node that finds no partner stays as it is, and is part of the cones of those that follow.
#pragma once

#include <stridewise/verifier/model/candidates.hpp>
#include <stridewise/verifier/model/constants.hpp>
#include <stridewise/verifier/model/lemmas.hpp>
#include <stridewise/verifier/model/weights.hpp>

namespace stridewise::model {

/// What the sweeps of all cases share, since it does not depend on sizes.
struct Statics {
  Statics(const Problem& problem, Solver& solver);

  Joint joint;
  std::vector<Twin> twins;
  Tables tables;
};

/// What a proof rests on.
struct Grounds {
  Exactness exactness = Exactness::bits;
  std::vector<std::string> roundings;
  bool needs_weights = false;
  /// Nodes of BEFORE that may leave their domains, and softmaxes of what may be infinite.
  std::set<Ref> restricted;
  std::set<Ref> masked;
};

class Sweep {
 public:
  Sweep(Statics& statics, Solver& solver, const Case& given, Effort effort, Grounds& grounds);

  void run();
  /// Whether the outputs, which have one shape, have the same values.
  bool proves_equal(Ref old_output, Ref new_output);

  /// Whether a rounding that was taken can move an operand across the edge of its domain, and a test for NaN see that.
  [[nodiscard]] bool rounding_decides_a_nan() const;

  Scope scope;
  Valuation values;
  Lemmas lemmas;
  /// The first node of AFTER from which on no partner was found.
  std::optional<Ref> lost_at;
  /// Nodes that would have a partner, if a rounded constant could be accepted there.
  std::set<Ref> barred;

 private:
  bool recognise(Ref ref);
  void skip_if_idle(Ref ref);
  void keep(Ref ref);
  void find_partner(Ref ref, const Candidates& candidates, Constants& constants);
  std::optional<Match> proved(const Cone& cone, Lemmas::Terms terms);
  void accept(Ref ref, const Match& match);

  Statics& statics_;
  const Joint& joint_;
  Solver& solver_;
  Effort effort_;
  Grounds& grounds_;
  /// The first node with each key.
  std::unordered_map<Key, Ref> known_;
  std::unordered_map<Key, Ref> loosely_known_;
  /// The nodes whose own match took a rounding.
  std::set<Ref> rounded_;
  std::map<std::string, Ref> inputs_;
  /// By node: the longest run of anchors without a partner that ends there, and where it began.
  std::vector<std::pair<int, Ref>> misses_;
};

}  // namespace stridewise::model
