// Constant reshapes, with overflow checked, beside PyTorch's computeStride. See bench/view.sh.
#include <ctime>
#include <random>

#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <stridewise/algebra/reshape.hpp>

#include "view_peer.hpp"

namespace stridewise {
namespace {

/// Too many for a branch predictor to learn.
constexpr std::size_t stream_length = 1 << 15;

struct Query {
  Layout<Int> from;
  Shape<Int> to;
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  /// Views and copies are equally likely.
  Query query(std::size_t lowest_rank, std::size_t highest_rank) {
    const std::size_t rank = between(lowest_rank, highest_rank);
    const bool legal = between(0, 1) == 0;
    for (;;) {
      Query query{source(rank)};
      query.to = regrouped(query.from.shape);
      if (query.to.size() <= 8 && reshape(query.from, query.to).when == legal) return query;
    }
  }

 private:
  std::size_t between(std::size_t lowest, std::size_t highest) {
    return std::uniform_int_distribution(lowest, highest)(random_);
  }

  /// A dense tensor, perhaps with swapped axes and a sliced one.
  Layout<Int> source(std::size_t rank) {
    constexpr std::array<Int, 10> sizes{1, 2, 3, 4, 6, 8, 12, 16, 32, 64};
    Shape<Int> shape;
    Axes order;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      shape.push_back(sizes[between(0, sizes.size() - 1)]);
      order.push_back(axis);
    }
    for (std::size_t swaps = between(0, 2); swaps > 0; --swaps) {
      const std::size_t axis = between(0, rank - 1);
      std::swap(order[axis], order[between(0, rank - 1)]);
    }
    Layout<Int> layout = dense(shape, order);
    Int& sliced = layout.shape[between(0, rank - 1)];
    if (between(0, 3) == 0) sliced = (sliced + 1) / 2;
    return layout;
  }

  Shape<Int> regrouped(const Shape<Int>& shape) {
    Shape<Int> to;
    for (Int size : shape) {
      if (to.empty() || between(0, 2) > 0) to.push_back(1);
      if (size % 2 == 0 && between(0, 3) == 0) {
        to.back() *= std::exchange(size, 2) / 2;
        to.push_back(1);
      }
      to.back() *= size;
    }
    return to;
  }

  std::mt19937_64 random_;
};

/// Real calls, as the peer's is. The first is its counterpart: arrays in, strides out.
[[gnu::noinline, gnu::used]] bool strides_of(std::span<const Int> sizes, std::span<const Int> strides,
                                             std::span<const Int> to, Int* new_strides) {
  return reshape_strides(sizes, strides, to, new_strides);
}
[[gnu::noinline, gnu::used]] Conditional<Int> answer(const Query& query) { return reshape(query.from, query.to); }

/// Each side jumps on the verdict, as a caller would.
Int all_strides(const std::vector<Query>& queries) {
  Int sum = 0;
  for (const auto& [from, to] : queries) {
    std::array<Int, 8> strides;
    if (!strides_of(from.shape, from.strides, to, strides.data())) continue;
    sum += strides[to.size() - 1];
    benchmark::DoNotOptimize(sum);
  }
  return sum;
}

Int all_layouts(const std::vector<Query>& queries) {
  Int sum = 0;
  for (const Query& query : queries) {
    const Conditional<Int> view = answer(query);
    if (!view.when) continue;
    sum += view.layout.strides.back();
    benchmark::DoNotOptimize(sum);
  }
  return sum;
}

void check_agreement(const std::vector<Query>& queries, const Peer& peer) {
  for (std::size_t number = 0; number < queries.size(); ++number) {
    const Conditional<Int> ours = answer(queries[number]);
    const Layout<Int> theirs{ours.layout.shape, peer.strides(number)};
    if (ours.when == theirs.strides.empty() || (ours.when && coalesce(ours.layout) != coalesce(theirs))) {
      throw Error("PyTorch disagrees on " + to_string(queries[number].from) + " to " + to_string(queries[number].to));
    }
  }
}

using PreparePeer = decltype(&prepare_peer);

/// Prints a row, and gives the peer's time over ours. The sides take turns, and each keeps its median.
double compare(const std::string& name, const std::vector<Query>& queries, PreparePeer prepare, std::size_t rounds) {
  std::vector<PeerQuery> shared;
  shared.reserve(queries.size());
  for (const Query& query : queries) shared.push_back({query.from.shape, query.from.strides, query.to});
  Peer peer;
  prepare(shared, &peer);
  check_agreement(queries, peer);

  const std::array<std::function<Int()>, 3> sides{[&] { return all_strides(queries); },
                                                  [&] { return all_layouts(queries); }, peer.answer_all};
  std::array<std::vector<double>, 3> times;
  for (std::size_t turn = 0; turn < sides.size() * rounds; ++turn) {
    const std::clock_t start = std::clock();
    for (std::size_t done = 0; done < stream_length; done += queries.size()) sides[turn % sides.size()]();
    times[turn % sides.size()].push_back(1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC /
                                         stream_length);
  }
  const auto median = [&](std::size_t side) { return std::ranges::sort(times[side]), times[side][rounds / 2]; };
  const double ratio = median(2) / median(0);
  fmt::print("{:<34}{:>16.1f}{:>9.1f}{:>15.1f}{:>7.2f}\n", name, median(0), median(1), median(2), ratio);
  return ratio;
}

void run(std::span<const std::string> arguments) {
  const auto seed = std::ranges::find(arguments, "--seed");
  Generator generator(arguments.end() - seed > 1 ? std::stoul(seed[1]) : 0);
  const std::size_t rounds = std::ranges::count(arguments, "--quick") > 0 ? 31 : 301;
  void* const library = arguments.empty() ? nullptr : dlopen(arguments[0].c_str(), RTLD_LAZY);
  if (library == nullptr) throw Error("the peer is not built: run ./dev bench view");
  const auto prepare = reinterpret_cast<PreparePeer>(dlsym(library, "prepare_peer"));
  const auto stream = [&](std::size_t lowest_rank, std::size_t highest_rank, std::size_t length = stream_length) {
    std::vector<Query> queries(length);
    std::ranges::generate(queries, [&] { return generator.query(lowest_rank, highest_rank); });
    return queries;
  };

  fmt::print("{:<34}{:>16}{:>9}{:>15}{:>7}\n", "ns a query; half are views", "reshape_strides", "reshape",
             "computeStride", "ratio");
  const double ratio = compare("ranks 2 to 8, shuffled", stream(2, 8), prepare, rounds);
  fmt::print("not in the ratio:\n");
  for (std::size_t rank = 2; rank <= 8; ++rank)
    compare(fmt::format("rank {} alone", rank), stream(rank, rank), prepare, rounds);
  compare("ranks 2 to 8, 64 queries repeated", stream(2, 8, 64), prepare, rounds);
  fmt::print("{{\"ratio\": {:.2f}}}\n", ratio);
}

}  // namespace
}  // namespace stridewise

int main(int argc, char** argv) {
  try {
    stridewise::run(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 2;
  }
}
