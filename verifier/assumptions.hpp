// What a verdict says in words: the assumptions of a proof, and what is left open without one.
#pragma once

#include <stridewise/verifier/problem.hpp>
#include <stridewise/verifier/prover.hpp>

namespace stridewise {

/// The live nodes whose operands have domains.
std::vector<NodeId> restricted_nodes(const Graph& graph);

/// `restricted` are the nodes of BEFORE that may leave their domains.
std::vector<std::string> assumptions_of(const Problem& problem, Exactness exactness,
                                        std::span<const NodeId> restricted);

/// `compared` says that a search ran both graphs.
std::string left_open(const Problem& problem, const std::string& obstacle, bool compared);

}  // namespace stridewise
