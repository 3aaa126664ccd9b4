#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <stridewise/algebra/error.hpp>
#include <stridewise/graph/ops/einsum_labels.hpp>

namespace stridewise {
namespace {

constexpr std::string_view ellipsis = "...";

std::size_t letters_in(std::string_view term) {
  return term.size() - (term.find(ellipsis) == std::string_view::npos ? 0 : ellipsis.size());
}

std::vector<int> labels_of(std::string_view term, std::size_t spread) {
  std::vector<int> labels;
  for (std::size_t at = 0; at < term.size(); ++at) {
    const char letter = term[at];
    if (at == term.find(ellipsis)) {
      for (auto label = -static_cast<int>(spread); label < 0; ++label) labels.push_back(label);
      at += ellipsis.size() - 1;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else {
      throw Error(fmt::format("einsum: '{}' may hold only letters and one '...'", term));
    }
  }
  return labels;
}

}  // namespace

EinsumLabels parse_einsum_labels(std::string_view equation, std::span<const std::size_t> ranks) {
  std::string text(equation);
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::string_view inputs = std::string_view(text).substr(0, arrow);
  if (static_cast<std::size_t>(std::ranges::count(inputs, ',')) + 1 != ranks.size()) {
    throw Error(fmt::format("einsum: '{}' is not an equation of {} operands", equation, ranks.size()));
  }

  EinsumLabels result;
  std::map<int, int> uses;
  std::size_t widest = 0;
  for (const std::size_t rank : ranks) {
    const std::string_view term = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(term.size() + 1, inputs.size()));
    const std::size_t spread = rank - std::min(rank, letters_in(term));
    const std::vector<int>& labels = result.operands.emplace_back(labels_of(term, spread));
    if (labels.size() != rank) throw Error(fmt::format("einsum: '{}' does not fit an operand of rank {}", term, rank));
    for (const int label : labels) ++uses[label];
    widest = std::max(widest, spread);
  }
  if (arrow != std::string::npos) result.output = labels_of(std::string_view(text).substr(arrow + 2), widest);
  for (const auto& [label, count] : uses) {
    if (arrow == std::string::npos && (label < 0 || count == 1)) result.output.push_back(label);
    if (label < 0 && std::ranges::count(result.output, label) == 0) throw Error("einsum: the output lacks the '...'");
  }
  for (const int label : result.output) {
    if (!uses.contains(label) || std::ranges::count(result.output, label) > 1) {
      throw Error(fmt::format("einsum: '{}' must be in an operand, and in the output once", static_cast<char>(label)));
    }
  }
  return result;
}

}  // namespace stridewise
