#include <algorithm>
#include <cmath>

#include <stridewise/verifier/refutation/sketch.hpp>

namespace stridewise {
namespace {

/// Of a constant, which may be a view of a weight, only so many elements are read.
constexpr Int sampled_elements = 1 << 14;
constexpr Number noise_factor = 16;

/// An extreme value would drown the others.
Number tamed(Number value) {
  return std::fabs(value) < 0x1p100L ? value : value < 0 ? -3.25L : value > 0 ? 5.5L : 7.75L;
}

void add_up(const Values& values, Int count, Sketch::Sums& sums, bool& is_telling) {
  std::vector<Number> buffer;
  const Number first_element = count == 0 ? 0 : values.at(values.offset);
  is_telling = count == 1 && first_element != 0 && first_element != 1;
  for (Int first = 0; first < count; first += row_capacity) {
    const Int length = std::min(row_capacity, count - first);
    const Number* elements = values.range(first, length, buffer);
    for (std::size_t lane = 0; lane < sums.size(); ++lane) {
      Number sum = 0;
      for (auto at = static_cast<Int>(lane); at < length; at += std::ssize(sums)) {
        const auto bits = static_cast<std::int32_t>(hash_combine(static_cast<std::size_t>(first + at), 1) >> 16U);
        sum += tamed(elements[at]) * (bits | 1);
      }
      sums.at(lane) += sum;
    }
    is_telling = is_telling || std::any_of(elements, elements + length, [&](Number x) { return x != first_element; });
  }
}

}  // namespace

bool Sketch::has_elements_of(const Sketch& other) const {
  if (count != other.count) return false;
  Number gap = 0;
  Number noise = 0;
  Number magnitude = 0;
  for (std::size_t lane = 0; lane < plain.size(); ++lane) {
    const Number difference = plain.at(lane) - other.plain.at(lane);
    gap += std::fabs(difference);
    noise += std::fabs(moved.at(lane) - other.moved.at(lane) - difference);
    magnitude += std::fabs(plain.at(lane));
  }
  return gap <= noise * noise_factor + magnitude * precision;
}

void take_sketches(ModelPair& pair, const Experiment& experiment, std::array<Sketches, 2>& sketches) {
  for (const Side side : {original, rewritten}) {
    for (auto& [id, sketch] : sketches.at(side)) {
      sketch.shape = shape_at(pair.graph(side)[id], experiment.sizes);
      sketch.count = Values{sketch.shape}.count();
      sketch.precision = experiment.precision == Precision::f64 ? 0x1p-48L : 0x1p-57L;
    }
  }
  if (pair.failed_requirement(rewritten, experiment.sizes) != nullptr) return;
  Experiment current = experiment;
  for (const bool moved : {false, true}) {
    current.perturbation = moved ? std::max(experiment.perturbation, 1U) : 0;
    for (const Side side : {original, rewritten}) {
      pair.run(side, current, [&](NodeId id, const Values& values) {
        const auto found = sketches.at(side).find(id);
        if (found == sketches.at(side).end()) return;
        Sketch& sketch = found->second;
        add_up(values, pair.is_constant(side, id) ? std::min(sketch.count, sampled_elements) : sketch.count,
               moved ? sketch.moved : sketch.plain, sketch.is_telling);
      });
    }
  }
}

}  // namespace stridewise
