#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include <stridewise/verifier/model/weights.hpp>

namespace stridewise::model {
namespace {

constexpr std::size_t bytes_per_thread = std::size_t{4} << 20;
/// A row of a tile is about a cache line.
constexpr Int tile = 16;

/// What a transpose keeps: the type, the count and the diagonal's two ends.
auto sample_of(const Stored& data) {
  const std::string_view bytes(static_cast<const char*>(static_cast<const void*>(data.bytes.data())),
                               data.bytes.size());
  const std::size_t width = std::min<std::size_t>(info(data.type).bytes, bytes.size());
  return std::tuple(bytes.size(), data.type, bytes.substr(0, width), bytes.substr(bytes.size() - width));
}

/// `second` is read in order, since only `first` is in the cache.
template <class Bits>
bool transposes(const Stored& first, const Stored& second) {
  const Int rows = second.shape[0];
  const Int columns = second.shape[1];
  const auto at = [](const std::byte* bytes, Int position) {
    Bits bits = 0;
    std::memcpy(&bits, bytes + position * Int{sizeof bits}, sizeof bits);
    return bits;
  };
  const std::byte* a = first.bytes.data();
  const std::byte* b = second.bytes.data();
  Bits difference = 0;
  for (Int top = 0; top < rows && difference == 0; top += tile) {
    const Int height = std::min(tile, rows - top);
    for (Int row = top + tile; row < std::min(top + 2 * tile, rows); ++row) {
      for (Int column = 0; column < columns; column += tile)
        __builtin_prefetch(b + (row * columns + column) * Int{sizeof(Bits)}, 0, 2);
    }
    for (Int left = 0; left < columns; left += tile) {
      const Int width = std::min(tile, columns - left);
      std::array<Bits, tile * tile>
          turned;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read
      for (Int column = 0; column < width; ++column) {
        __builtin_prefetch(a + std::min(left + column + tile, columns - 1) * rows * Int{sizeof(Bits)} +
                           top * Int{sizeof(Bits)});
#pragma GCC unroll 8
        for (Int row = 0; row < height; ++row) turned[row * tile + column] = at(a, (left + column) * rows + top + row);
      }
      for (Int row = 0; row < height; ++row) {
        const std::byte* wanted = b + ((top + row) * columns + left) * Int{sizeof(Bits)};
        difference |= std::memcmp(&turned[row * tile], wanted, width * sizeof(Bits)) != 0 ? 1 : 0;
      }
    }
  }
  return difference == 0;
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

std::vector<Twin> first_twins(const Joint& joint) {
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
    work();
  }
  return twins;
}

}  // namespace stridewise::model
