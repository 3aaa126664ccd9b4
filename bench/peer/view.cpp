// bench/view.sh builds this against PyTorch.
#include <memory>

#include <ATen/TensorUtils.h>

#include "../view_peer.hpp"

namespace {

struct Query {
  at::IntArrayRef shape;
  at::IntArrayRef strides;
  at::DimVector to;

  [[nodiscard]] std::optional<at::DimVector> answer() const { return at::detail::computeStride(shape, strides, to); }
};

}  // namespace

void prepare_peer(std::span<const PeerQuery> queries, Peer* peer) {
  const auto own = std::make_shared<std::vector<Query>>();
  own->reserve(queries.size());
  for (const auto& [shape, strides, to] : queries) {
    own->push_back({{shape.data(), shape.size()}, {strides.data(), strides.size()}, {to.begin(), to.end()}});
  }
  peer->strides = [own](std::size_t query) {
    const at::DimVector strides = (*own)[query].answer().value_or(at::DimVector());
    return std::vector<std::int64_t>(strides.begin(), strides.end());
  };
  peer->answer_all = [own] {
    std::int64_t sum = 0;
    for (const Query& query : *own) {
      if (const std::optional<at::DimVector> strides = query.answer()) sum += strides->back();
    }
    return sum;
  };
}
