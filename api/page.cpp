#include <algorithm>
#include <deque>

#include <fmt/format.h>
#include <stridewise/api/counterexample.hpp>
#include <stridewise/api/page.hpp>
#include <stridewise/graph/formats/names.hpp>

namespace stridewise::api {
namespace {

constexpr std::size_t max_nodes_above = 9;
constexpr std::size_t max_nodes_below = 4;
constexpr int max_distance = 3;
constexpr std::size_t max_label = 27;
constexpr int box_width = 196;
constexpr int box_height = 58;
constexpr int column_pitch = 212;
constexpr int row_pitch = 88;

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5b6575; --line: #aab2bf; --box: #f4f6f9; --page: #fff;
  --first: #c62f2f; --first-box: #fde8e6; --later: #b9770e; --later-box: #fdf4e1; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --soft: #a0a9b8; --line: #606a7a; --box: #232a35;
  --page: #161b22; --first: #ff7b72; --first-box: #47201f; --later: #d9a441; --later-box: #382f1a; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page); max-width: 1320px;
  margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.4em; } h2 { font-size: 1em; } h2 span, th, p { color: var(--soft); font-weight: normal; }
th { text-align: left; vertical-align: top; padding-right: 1.5em; white-space: nowrap; }
.sides { display: flex; flex-wrap: wrap; gap: 0 2em; } .sides section { flex: 1 1 420px; min-width: 0; }
svg { max-width: 100%; height: auto; } path { fill: none; stroke: var(--line); } marker path { fill: var(--line); }
rect { fill: var(--box); stroke: var(--line); } text { fill: var(--soft); font: 11px ui-monospace, monospace; }
text.op { fill: var(--ink); font: 600 14px system-ui, sans-serif; }
.later rect { fill: var(--later-box); stroke: var(--later); }
.first rect { fill: var(--first-box); stroke: var(--first); stroke-width: 3; }
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : visible(text)) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    result += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

/// At most `max_label` characters, cut between two of them. The end of a name says most.
std::string label(const std::string& text, bool keeps_end) {
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((static_cast<unsigned char>(text[at]) & 0xc0U) != 0x80U) starts.push_back(at);
  }
  if (starts.size() <= max_label) return escaped(text);
  return keeps_end ? "…" + escaped(text.substr(starts[starts.size() - max_label + 1]))
                   : escaped(text.substr(0, starts[max_label - 1])) + "…";
}

/// The origins within reach of `first` along `links`, the nearest first.
void reach(std::size_t first, const std::vector<std::vector<std::size_t>>& links, std::size_t most,
           std::set<std::size_t>& found) {
  const std::size_t limit = found.size() + most;
  for (std::deque<std::pair<std::size_t, int>> queue{{first, 0}}; !queue.empty(); queue.pop_front()) {
    const auto [from, distance] = queue.front();
    for (const std::size_t next : links[from]) {
      if (distance < max_distance && found.size() < limit && found.insert(next).second)
        queue.emplace_back(next, distance + 1);
    }
  }
}

/// Each node lies just above the highest that reads it, and the first that differs as far down as the others allow.
std::vector<int> rows_of(const Json& nodes) {
  std::vector<int> rows(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (const std::size_t operand : nodes[node]["operands"]) rows[node] = std::max(rows[node], rows[operand] + 1);
  }
  std::vector<std::optional<int>> highest_reader(nodes.size());
  for (std::size_t node = nodes.size(); node-- > 0;) {
    if (highest_reader[node]) rows[node] = *highest_reader[node] - 1;
    for (const std::size_t operand : nodes[node]["operands"])
      highest_reader[operand] = std::min(highest_reader[operand].value_or(rows[node]), rows[node]);
  }
  return rows;
}

std::string drawing(const Json& nodes) {
  if (nodes.empty()) return "<p>No node of this graph corresponds.</p>";
  const std::vector<int> rows = rows_of(nodes);
  const auto in_row = [&](int row, std::size_t end) {
    return static_cast<int>(std::count(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(end), row));
  };
  int columns = 1;
  for (const int row : rows) columns = std::max(columns, in_row(row, rows.size()));
  const int width = columns * column_pitch + box_width / 2;
  const auto left = [&](std::size_t node) {
    return ((columns - in_row(rows[node], rows.size())) * column_pitch / 2) + in_row(rows[node], node) * column_pitch +
           4;
  };
  const auto top = [&](std::size_t node) { return rows[node] * row_pitch + 4; };
  std::string edges;
  std::string boxes;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const Json& shown = nodes[node];
    const int x = left(node);
    const int y = top(node);
    for (int port = 0; const std::size_t operand : shown["operands"]) {
      const int to = x + box_width * ++port / static_cast<int>(shown["operands"].size() + 1);
      const int from = left(operand) + box_width / 2;
      const int start = top(operand) + box_height;
      // An edge that passes a row swings out, so as not to run behind its boxes.
      const int swing = rows[node] - rows[operand] > 1 ? box_width * 7 / 8 : 0;
      edges += fmt::format(R"x(<path d="M{} {} C{} {} {} {} {} {}" marker-end="url(#arrow)"/>)x", from, start,
                           from + swing, start + 18, to + swing, y - 18, to, y - 1);
    }
    const std::string name = shown["name"];
    const std::string attributes = shown["attributes"];
    boxes += fmt::format(
        R"x(<g class="{}" transform="translate({} {})"><title>{}</title><rect width="{}" height="{}" rx="6"/>)x"
        R"(<text class="op" x="8" y="19">{}</text><text x="8" y="35">{}</text><text x="8" y="50">{}</text></g>)"
        "\n",
        shown.value("state", ""), x, y,
        fmt::format("{}\n{}\n{}", escaped(name), escaped(attributes), escaped(shown.value("reads", ""))), box_width,
        box_height, label(shown["op"], false), label(name, true), label(attributes, false));
  }
  return fmt::format(R"(<svg role="img" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
                     R"(<marker id="arrow" markerWidth="8" markerHeight="8" refX="7" refY="4" orient="auto">)"
                     R"(<path d="M0 1 L7 4 L0 7 Z"/></marker>{2}{3}</svg>)",
                     width, std::ranges::max(rows) * row_pitch + box_height + 8, edges, boxes);
}

std::string page_of(const Json& report, const std::string& before, const std::string& after) {
  std::string rows;
  for (const auto& [heading, text] : details_of(report))
    rows += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", escaped(heading), escaped(text));
  for (const Json& assumption : report.value("assumptions", Json::array()))
    rows += fmt::format("<tr><th>assuming</th><td>{}</td></tr>\n", escaped(text_of(assumption)));
  std::string sides;
  for (const auto& [side, file] : {std::pair("before", before), std::pair("after", after)}) {
    sides += fmt::format("<section><h2>{}: <span>{}</span></h2>\n{}</section>\n", side, escaped(file),
                         report.contains("around") ? drawing(report["around"][side]) : "");
  }
  const std::string title =
      escaped(report.value("verdict", "") + ": " + report.value("reason", report.value("exactness", "")));
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{0}</title><style>{1}</style></head>\n"
      "<body><h1>{0}</h1>\n<table>{2}</table>\n<div class=\"sides\">{3}</div>\n{4}</body></html>\n",
      title, style, rows, sides,
      report.contains("around")
          ? "<p>Red is the first node that differs, and amber a node whose result the other graph "
            "does not have. Point at a node for its whole name and its operands.</p>"
          : "");
}

}  // namespace

Json neighbourhood(const Site& site) {
  Json nodes = Json::array();
  if (!site.first) return nodes;
  std::map<std::string, std::size_t> makers;
  std::vector<std::vector<std::size_t>> operands(site.origins.size());
  std::vector<std::vector<std::size_t>> readers(site.origins.size());
  for (std::size_t position = 0; position < site.origins.size(); ++position) {
    const Origin& origin = site.origins[position];
    for (const std::string& tensor : origin.inputs) {
      if (!makers.contains(tensor)) continue;
      operands[position].push_back(makers[tensor]);
      readers[makers[tensor]].push_back(position);
    }
    // Constants and the arithmetic of shapes would crowd out the tensors.
    const bool is_shown = position == *site.first || site.carries_input[position] || site.differs[position];
    for (const std::string& tensor : is_shown ? origin.outputs : std::vector<std::string>()) makers[tensor] = position;
    if (!is_shown) {
      for (const std::size_t operand : operands[position]) readers[operand].pop_back();
    }
  }
  std::set<std::size_t> near{*site.first};
  reach(*site.first, operands, max_nodes_above, near);
  reach(*site.first, readers, max_nodes_below, near);
  for (const std::size_t position : near) {
    const Origin& origin = site.origins[position];
    std::vector<std::string> attributes;
    attributes.reserve(origin.attributes.size());
    for (const auto& [name, value] : origin.attributes) attributes.push_back(fmt::format("{}={}", name, value));
    Json links = Json::array();
    for (const std::size_t operand : operands[position]) {
      if (near.contains(operand)) links.push_back(std::distance(near.begin(), near.find(operand)));
    }
    nodes.push_back({{"name", origin.name},
                     {"op", origin.op},
                     {"attributes", fmt::format("{}", fmt::join(attributes, " "))},
                     {"reads", fmt::format("reads {}", fmt::join(origin.inputs, ", "))},
                     {"operands", links},
                     {"state", position == *site.first  ? "first"
                               : site.differs[position] ? "later"
                                                        : "same"}});
  }
  return nodes;
}

void Page::offer(Report& report, const std::string& before, const std::string& after) {
  if (!file_.empty() && !shows_refutation_) text_ = page_of(report.value, before, after);
  shows_refutation_ |= report.status == Status::refuted;
  report.value.erase("around");
  if (!report.value.contains("when_empty")) return;
  for (Json& empty : report.value["when_empty"]) empty.erase("around");
}

void Page::save() const {
  if (!text_.empty()) write_file(file_, {text_});
}

}  // namespace stridewise::api
