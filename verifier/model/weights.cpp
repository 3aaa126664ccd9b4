#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include <stridewise/verifier/model/weights.hpp>

namespace stridewise::model {
namespace {

constexpr std::size_t bytes_per_thread = std::size_t{4} << 20;
constexpr Int tile_height = 64;
constexpr Int tile_width = 1024;
/// About a cache line, in elements.
constexpr Int line = 16;

/// What a transpose keeps: the type, the count and the diagonal's two ends.
auto sample_of(const Stored& data) {
  const std::size_t width = std::min<std::size_t>(info(data.type).bytes, data.bytes.size());
  const auto bits = [](std::span<const std::byte> element) {
    std::uint64_t word = 0;
    for (const std::byte part : element) word = word << 8U | std::to_integer<std::uint64_t>(part);
    return word;
  };
  return std::tuple(data.bytes.size(), data.type, bits(data.bytes.first(width)), bits(data.bytes.last(width)));
}

/// Four elements, for the compiler's vector instructions.
template <class Bits>
using Quad [[gnu::vector_size(4 * sizeof(Bits))]] = Bits;

/// Transposes four rows of four elements. Pitches are in elements.
template <class Bits>
void turn(const std::byte* from, Int from_pitch, Bits* to, Int to_pitch) {
  const auto row = [&](Int number) {
    Quad<Bits> quad;
    std::memcpy(&quad, from + number * from_pitch * Int{sizeof(Bits)}, sizeof quad);
    return quad;
  };
  const auto store = [&](Int number, Quad<Bits> quad) { std::memcpy(to + number * to_pitch, &quad, sizeof quad); };
  const Quad<Bits> upper_left = __builtin_shufflevector(row(0), row(1), 0, 4, 1, 5);
  const Quad<Bits> upper_right = __builtin_shufflevector(row(0), row(1), 2, 6, 3, 7);
  const Quad<Bits> lower_left = __builtin_shufflevector(row(2), row(3), 0, 4, 1, 5);
  const Quad<Bits> lower_right = __builtin_shufflevector(row(2), row(3), 2, 6, 3, 7);
  store(0, __builtin_shufflevector(upper_left, lower_left, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(upper_left, lower_left, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(upper_right, lower_right, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(upper_right, lower_right, 2, 3, 6, 7));
}

/// Turns a tile of `first`, which is in the cache, so that `second` is read along its rows.
template <class Bits>
bool transposes(const Stored& first, const Stored& second) {
  const Int rows = second.shape[0];
  const Int columns = second.shape[1];
  const auto in_first = [&](Int row, Int column) {
    return first.bytes.data() + (column * rows + row) * Int{sizeof(Bits)};
  };
  const Int pitch = std::min(columns, tile_width) + line;
  std::vector<Bits> tile(std::min(rows, tile_height) * pitch);
  for (Int top = 0; top < rows; top += tile_height) {
    const Int height = std::min(tile_height, rows - top);
    for (Int left = 0; left < columns; left += tile_width) {
      const Int width = std::min(tile_width, columns - left);
      for (Int column = 0; column + 4 <= width; column += 4) {
        for (Int ahead = left + column + line; ahead < std::min(left + column + line + 4, columns); ++ahead) {
          for (Int row = 0; row < height; row += line) __builtin_prefetch(in_first(top + row, ahead));
        }
        for (Int row = 0; row + 4 <= height; row += 4)
          turn(in_first(top + row, left + column), rows, &tile[row * pitch + column], pitch);
      }
      for (Int row = 0; row < height; ++row) {
        for (Int column = row < height / 4 * 4 ? width / 4 * 4 : 0; column < width; ++column)
          std::memcpy(&tile[row * pitch + column], in_first(top + row, left + column), sizeof(Bits));
        if (std::memcmp(&tile[row * pitch], &second.bytes[((top + row) * columns + left) * sizeof(Bits)],
                        width * sizeof(Bits)) != 0)
          return false;
      }
    }
  }
  return true;
}

bool is_copy(const Stored& first, const Stored& second) {
  return first.shape == second.shape &&
         (first.bytes.empty() || std::memcmp(first.bytes.data(), second.bytes.data(), first.bytes.size()) == 0);
}

bool is_transpose(const Stored& first, const Stored& second) {
  if (first.shape.size() != 2 || second.shape != std::vector{first.shape[1], first.shape[0]}) return false;
  const Int width = info(first.type).bytes;
  return width == 4 ? transposes<std::uint32_t>(first, second) : width == 2 && transposes<std::uint16_t>(first, second);
}

void pair_within(const Joint& joint, std::span<const Ref> group, std::vector<Twin>& twins) {
  std::vector<Ref> distinct;
  for (const Ref ref : group) {
    const Stored& data = *joint[ref].stored();
    const auto find = [&](const auto& relation) {
      return std::ranges::find_if(distinct, [&](Ref other) { return relation(*joint[other].stored(), data); });
    };
    if (const auto copied = find(is_copy); copied != distinct.end()) {
      twins[ref] = {*copied};
    } else if (const auto turned = joint.in_before(ref) ? distinct.end() : find(is_transpose);
               turned != distinct.end()) {
      twins[ref] = {*turned, true};
    } else {
      distinct.push_back(ref);
      static_cast<void>(data.range());
    }
  }
}

}  // namespace

std::vector<Twin> first_twins(const Joint& joint, const std::function<void()>& meanwhile) {
  std::vector<Twin> twins;
  while (twins.size() < joint.size()) twins.push_back({twins.size()});
  std::map<decltype(sample_of(std::declval<Stored>())), std::vector<Ref>, std::greater<>> by_sample;
  std::size_t bytes = 0;
  for (Ref ref = 0; ref < joint.size(); ++ref) {
    if (joint[ref].stored() == nullptr || !joint.traits(ref).needed) continue;
    by_sample[sample_of(*joint[ref].stored())].push_back(ref);
    bytes += joint[ref].stored()->bytes.size();
  }
  std::vector<std::span<const Ref>> groups;  // The largest first
  groups.reserve(by_sample.size());
  for (const auto& [sample, group] : by_sample) groups.emplace_back(group);

  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t group = next++; group < groups.size(); group = next++) pair_within(joint, groups[group], twins);
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < bytes / bytes_per_thread && threads.size() + 1 < std::thread::hardware_concurrency())
      threads.emplace_back(work);
    if (!threads.empty()) meanwhile();
    work();
  }
  return twins;
}

}  // namespace stridewise::model
