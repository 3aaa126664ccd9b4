#include <algorithm>
#include <cmath>

#include <stridewise/verifier/refutation/sketch.hpp>

namespace stridewise {
namespace {

/// Of a constant, which may be a view of a weight, only so many elements are read.
constexpr Int sampled_elements = 1 << 14;
constexpr Number noise_factor = 16;

/// Random, and never 0.
double factor_at(Int position) {
  return static_cast<std::int16_t>(hash_combine(hash_combine(0x5eed, static_cast<std::size_t>(position)), 0x5eed)) +
         0.5;
}

/// An extreme value would drown the others.
template <class Real>
Real tamed(Real value) {
  return std::fabs(value) < 0x1p100 ? value : value < 0 ? -3.25 : value > 0 ? 5.5 : 7.75;
}

template <class Real>
void add_up(const Values& values, Int count, Sketch::Sums& sums, bool& is_telling) {
  constexpr std::size_t lanes = std::tuple_size_v<Sketch::Sums>;
  static const auto factors = [] {
    std::array<double, row_capacity> row{};
    std::ranges::generate(row, [next = -1]() mutable { return factor_at(next--); });
    return row;
  }();
  std::vector<Real> buffer;
  const auto first_element = static_cast<Real>(count == 0 ? 0 : values.at(values.offset));
  bool varies = false;
  bool has_fraction = false;
  for (Int first = 0; first < count; first += row_capacity) {
    const Int length = std::min(row_capacity, count - first);
    const std::span<const Real> elements(values.range(first, length, buffer), length);
    std::array<Real, lanes> row{};
    for (std::size_t at = 0; at < elements.size(); ++at) row[at % lanes] += tamed(elements[at]) * factors[at];
    for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] += row[lane] * factor_at(first);
    varies = varies || std::ranges::any_of(elements, [&](Real x) { return x != first_element; });
    has_fraction = has_fraction || std::ranges::any_of(elements, [](Real x) { return x != 0 && x != 1; });
  }
  is_telling = varies && has_fraction;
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

bool Sketch::is_among(std::span<const Sketch> others) const {
  return std::ranges::any_of(others, [&](const Sketch& other) { return has_elements_of(other); });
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
    const auto observer = [&](Side side) -> Visit {
      return [&, side](NodeId id, const Values& values) {
        const auto found = sketches.at(side).find(id);
        if (found == sketches.at(side).end()) return;
        Sketch& sketch = found->second;
        const auto add = experiment.precision == Precision::f64 ? add_up<double> : add_up<Number>;
        add(values, pair.is_constant(side, id) ? std::min(sketch.count, sampled_elements) : sketch.count,
            moved ? sketch.moved : sketch.plain, sketch.is_telling);
      };
    };
    pair.run_both(current, {observer(original), observer(rewritten)});
  }
}

}  // namespace stridewise
