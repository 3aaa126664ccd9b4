#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

#include <stridewise/verifier/model/weights.hpp>

namespace stridewise::model {
namespace {

constexpr std::size_t sampled_bytes = 64;
constexpr std::size_t bytes_per_thread = std::size_t{4} << 20;

auto sample_of(const Stored& data) {
  const std::string_view bytes(static_cast<const char*>(static_cast<const void*>(data.bytes.data())),
                               data.bytes.size());
  return std::tuple(bytes.size(), data.type, data.shape, bytes.substr(0, sampled_bytes),
                    bytes.substr(bytes.size() - std::min(bytes.size(), sampled_bytes)));
}

void pair_within(const Joint& joint, std::span<const Ref> group, std::vector<Ref>& twins) {
  std::vector<Ref> distinct;
  for (const Ref ref : group) {
    const Stored& data = *joint[ref].stored();
    const auto twin = std::ranges::find_if(distinct, [&](Ref other) {
      return data.bytes.empty() ||
             std::memcmp(data.bytes.data(), joint[other].stored()->bytes.data(), data.bytes.size()) == 0;
    });
    if (twin != distinct.end()) {
      twins[ref] = *twin;
    } else {
      distinct.push_back(ref);
      static_cast<void>(data.range());
    }
  }
}

}  // namespace

std::vector<Ref> first_twins(const Joint& joint) {
  std::vector<Ref> twins(joint.size());
  std::iota(twins.begin(), twins.end(), 0);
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
