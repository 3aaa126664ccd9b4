#include <algorithm>
#include <cmath>
#include <cstring>

#include <stridewise/graph/interpreter.hpp>
#include <stridewise/verifier/refutation/weights.hpp>

namespace stridewise {
namespace {

constexpr Int block_elements = 256;
constexpr Int samples = 16;
constexpr std::size_t max_coordinates = 8;

/// Whether most of a few elements, spread over the tensors, have the same bits.
bool are_alike(const Stored& a, const Stored& b) {
  const Int width = info(a.type).bytes;
  Int same = 0;
  for (Int sample = 0; sample < samples; ++sample) {
    const Int at = (a.count() - 1) * sample / (samples - 1) * width;
    same += std::memcmp(&a.bytes[at], &b.bytes[at], width) == 0 ? 1 : 0;
  }
  return same > samples / 2;
}

}  // namespace

ChangedElements changed_elements(const Stored& before, const Stored& after) {
  const Int width = info(before.type).bytes;
  ChangedElements changed;
  Number widest = -1;
  for (Int first = 0; first < before.count(); first += block_elements) {
    const Int end = std::min(first + block_elements, before.count());
    if (std::memcmp(&before.bytes[first * width], &after.bytes[first * width], (end - first) * width) == 0) continue;
    for (Int position = first; position < end; ++position) {
      if (std::memcmp(&before.bytes[position * width], &after.bytes[position * width], width) == 0) continue;
      ++changed.count;
      const Number distance = std::fabs(before[position] - after[position]);
      if (distance <= widest) continue;
      widest = std::isnan(distance) ? std::numeric_limits<Number>::infinity() : distance;
      changed.greatest = position;
    }
  }
  return changed;
}

std::vector<Int> coordinates_of_changes(const Problem& problem) {
  std::multimap<std::pair<DType, std::vector<Int>>, const Stored*> earlier;
  for (const Node& node : problem.before.nodes()) {
    const Stored* data = node.stored();
    if (data != nullptr && data->count() > samples) earlier.emplace(std::pair(data->type, data->shape), data);
  }
  std::vector<Int> coordinates;
  for (const Node& node : problem.after.nodes()) {
    const Stored* data = node.stored();
    if (data == nullptr || coordinates.size() >= max_coordinates) continue;
    const auto [first, last] = earlier.equal_range({data->type, data->shape});
    std::optional<ChangedElements> nearest;
    for (auto twin = first; twin != last && (!nearest || nearest->count > 0); ++twin) {
      if (!are_alike(*twin->second, *data)) continue;
      const ChangedElements changed = changed_elements(*twin->second, *data);
      if (!nearest || changed.count < nearest->count) nearest = changed;
    }
    if (!nearest || nearest->count == 0) continue;
    for (const Int coordinate : index_of(nearest->greatest, data->shape)) {
      if (std::ranges::count(coordinates, coordinate) == 0) coordinates.push_back(coordinate);
    }
  }
  return coordinates;
}

}  // namespace stridewise
