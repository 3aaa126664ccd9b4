// What bench-view asks of its peer, which is built apart because it needs PyTorch's headers.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

struct PeerQuery {
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;
  std::span<const std::int64_t> to;
};

struct Peer {
  /// The strides for one query; none where it is no view.
  std::function<std::vector<std::int64_t>(std::size_t query)> strides;
  /// Answers every query in order, and gives the sum of the views' last strides.
  std::function<std::int64_t()> answer_all;
};

extern "C" void prepare_peer(std::span<const PeerQuery> queries, Peer* peer);
