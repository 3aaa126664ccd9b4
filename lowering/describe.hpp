// Plans in words.
#pragma once

#include <string>
#include <vector>

#include <stridewise/lowering/check/program.hpp>

namespace stridewise::lowering {

/// `one GEMM`, `a pointer array`, `copy b, then a loop of 2 strided batches`, ...
std::string summary(const Plan& plan);
std::string summary(const PlanOf<Size>& plan);
/// That of its one stage's first case, or how many stages do what.
std::string summary(const ProvedProgram& proved);

/// One line for each step, with the arguments of its calls and the indices that they cover.
std::vector<std::string> describe_steps(const ProvedPlan& proved);
std::vector<std::string> describe_steps(const ContractionOf<Size>& contraction, const PlanOf<Size>& plan);
std::string describe(const TileSchedule& schedule);

/// `relu(0.5*sum + bias)`
std::string formula(double scale, PerAddend<bool> addends, Activation activation);

template <class Place>
std::string formula(const Epilogue<Place>& epilogue) {
  return formula(epilogue.scale, {epilogue.addends[bias].has_value(), epilogue.addends[residual].has_value()},
                 epilogue.activation);
}

/// `a`, `b`, `c`, `scratch0`, ...
std::string buffer_name(std::size_t buffer);

/// The length of the pieces into which a size is cut, if it may be.
std::optional<Size> piece_of(const ExtentOf<Size>& extent);

/// As in Cost.
struct Counts {
  Size copied_bytes;
  Size launches;
};

Counts counts_of(const ContractionOf<Size>& contraction, const PlanOf<Size>& plan);
/// Of each stage's first case. A product that lies in a temporary is no copy, but a copy into one is.
Counts counts_of(const ProvedProgram& proved);

}  // namespace stridewise::lowering
