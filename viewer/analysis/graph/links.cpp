#include "analysis/graph/links.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace heapscope::analysis {
namespace {

using trace::Strength;

// A link without its texts. A ring of a million objects needs the texts of only a few links.
struct Stretch {
  uint32_t first;  // positions in the path
  uint32_t last;
};

class PathDescriber {
 public:
  PathDescriber(const MemoryGraph& graph, std::span<const EdgeId> edges)
      : graph_(graph), edges_(edges), start_(graph.source_of(edges.front())) {
    for (uint32_t first = 0; first < edges.size(); first = stretches_.back().last + 1) {
      uint32_t last = first;
      while (last + 1 < edges.size() && is_folded(graph, edge(last), edge(last + 1))) last++;
      stretches_.push_back({first, last});
    }
  }

  std::vector<Link> describe() const {
    std::vector<Link> links;
    for (size_t at = 0; at < stretches_.size();) {
      const auto [period, repeats] = run_at(at);
      for (size_t i = 0; i < period; i++) {
        links.push_back(link(stretches_[at + i]));
        links.back().repeats = repeats;
      }
      at += period * repeats;
    }
    return links;
  }

 private:
  const trace::Edge& edge(uint32_t position) const { return graph_.edge(edges_[position]); }
  NodeId source(uint32_t position) const { return position == 0 ? start_ : edge(position - 1).to; }

  bool alike(const Stretch& a, const Stretch& b) const {
    const trace::Edge& one = edge(a.first);
    const trace::Edge& other = edge(b.first);
    if (graph_.is_root(source(a.first)) || graph_.type_id(source(a.first)) != graph_.type_id(source(b.first)) ||
        graph_.type_id(edge(a.last).to) != graph_.type_id(edge(b.last).to)) {
      return false;
    }
    if (one.field == other.field) return one.field != 0 || one.offset == other.offset;
    return without_indexes(graph_.catalog().text(one.field)) == without_indexes(graph_.catalog().text(other.field));
  }

  // The period and the number of repeats of the run that starts here; a short run is not worth shortening.
  std::array<size_t, 2> run_at(size_t at) const {
    constexpr size_t kLongestPeriod = 4;
    constexpr size_t kFewestRepeats = 4;
    for (size_t period = 1; period <= kLongestPeriod; period++) {
      size_t end = at + period;
      while (end < stretches_.size() && alike(stretches_[end - period], stretches_[end])) end++;
      if ((end - at) / period >= kFewestRepeats) return {period, (end - at) / period};
    }
    return {1, 1};
  }

  Link link(const Stretch& stretch) const {
    const NodeId from = source(stretch.first);
    const NodeId to = edge(stretch.last).to;
    const trace::Edge& first = edge(stretch.first);
    Link link{graph_.name(from),
              field_or_offset(graph_, from, first),
              graph_.name(to),
              first.strength,
              from,
              to,
              graph_.type_id(from),
              graph_.type_id(to),
              first.flags};
    link.is_offset = first.field == 0 && !link.field.empty();
    link.exact_from_type = graph_.exact_type_id(from);
    link.is_from_root = graph_.is_root(from);
    link.is_from_frame = graph_.is_frame(from);
    link.is_guess = is_guess(first);
    link.is_counted = graph_.counts(first.to) != nullptr;
    link.first_field = trace::before_element(graph_.catalog().text(first.field), first.flags);
    for (uint32_t position = stretch.first + 1; position <= stretch.last; position++) {
      const trace::Edge& inner = edge(position);
      link.is_guess |= is_guess(inner);
      link.is_through_library |= graph_.has_role(source(position), trace::TypeRole::kInternal);
      link.is_counted |= graph_.counts(inner.to) != nullptr;
      const bool between_nodes =
          position < stretch.last && graph_.type_id(source(position)) == graph_.type_id(inner.to);
      if (!between_nodes) {
        link.field = join_fields(link.field, graph_.catalog().text(inner.field));
        link.flags |= inner.flags;
      }
      if (link.strength != Strength::kWeak && link.strength != Strength::kUnowned) link.strength = inner.strength;
    }
    return link;
  }

  const MemoryGraph& graph_;
  std::span<const EdgeId> edges_;
  NodeId start_;
  std::vector<Stretch> stretches_;
};

}  // namespace

std::string field_or_offset(const MemoryGraph& graph, NodeId from, const trace::Edge& edge) {
  if (edge.field != 0) return graph.catalog().text(edge.field);
  if (edge.offset == 0 && (graph.is_root(from) || edge.strength != Strength::kUnknown)) return "";
  // Where a type with a layout owns storage through no field, it is itself the container. A closure's captures may
  // lack names, though.
  const trace::Type& type = graph.type(from);
  if (type.has_layout && type.role != trace::TypeRole::kClosure && edge.strength == Strength::kStrong &&
      graph.has_role(edge.to, trace::TypeRole::kStorage)) {
    return "";
  }
  constexpr uint32_t kLargestDecimalOffset = 4096;
  return edge.offset <= kLargestDecimalOffset ? fmt::format("+{}", edge.offset) : fmt::format("+{:#x}", edge.offset);
}

std::string Link::shape() const {
  // Without a type, neither a block's size nor an offset in it is a sign of another kind of link.
  return fmt::format("{}\n{}\n{}\n", from_type != 0 || is_from_root ? from : "",
                     from_type == 0 && is_offset ? "" : without_indexes(field), to_type != 0 ? to : "");
}

bool is_folded(const MemoryGraph& graph, const trace::Edge& before, const trace::Edge& next) {
  const NodeId node = before.to;
  if (is_guess(before)) return false;
  if (graph.has_role(node, trace::TypeRole::kStorage) || graph.has_role(node, trace::TypeRole::kSideTable)) return true;
  if (graph.has_role(node, trace::TypeRole::kInternal)) return true;
  if (graph.is_root(node) || graph.counts(node) != nullptr || graph.type_id(node) == 0) return false;
  return next.field == 0 ? graph.has_role(next.to, trace::TypeRole::kStorage) && next.strength != Strength::kUnknown
                         : trace::before_element(graph.catalog().text(next.field), next.flags).empty();
}

std::vector<Link> describe_path(const MemoryGraph& graph, std::span<const EdgeId> edges) {
  return edges.empty() ? std::vector<Link>() : PathDescriber(graph, edges).describe();
}

std::string_view captured_name(const trace::Catalog& catalog, const Link& link) {
  if ((link.flags & trace::kCapture) != 0) return trace::from_capture(link.field, link.flags);
  const bool is_named_capture = catalog.types[link.from_type].role == trace::TypeRole::kClosure && !link.is_offset;
  return is_named_capture ? link.field : std::string_view();
}

const trace::Field* first_field(const trace::Catalog& catalog, const Link& link) {
  const std::string_view name = std::string_view(link.field).substr(0, link.field.find_first_of(".[+ "));
  for (const trace::Field& field : catalog.types[link.exact_from_type].fields) {
    if (field.name == name) return &field;
  }
  return nullptr;
}

std::string join_fields(std::string_view outer, std::string_view inner) {
  const bool needs_dot = !outer.empty() && !inner.empty() && inner.find_first_of("[+. ") != 0;
  return fmt::format("{}{}{}", outer, needs_dot ? "." : "", inner);
}

std::string join_to_source(std::string_view source, std::string_view field, bool is_frame) {
  const bool is_variable = is_frame && !field.empty() && !field.starts_with('+');
  return is_variable ? fmt::format("{}: {}", source, field) : join_fields(source, field);
}

std::string without_indexes(std::string_view field) {
  std::string result;
  for (size_t open = field.find('['); open != std::string_view::npos; open = field.find('[')) {
    result.append(field.substr(0, open)).append("[*]");
    field.remove_prefix(std::min(field.find(']', open), field.size() - 1) + 1);
  }
  return result.append(field);
}

std::string_view strength_name(Strength strength) {
  static constexpr std::array<std::string_view, 6> kNames{"unknown", "strong", "weak", "unowned", "raw", "none"};
  return kNames[static_cast<size_t>(strength)];
}

}  // namespace heapscope::analysis
