#include "analysis/graph/advice.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "names/names.h"

namespace heapscope::analysis {
namespace {

// Whether the program's authors can change the fields of this type.
bool is_editable(const trace::Catalog& catalog, trace::TypeId id) {
  const trace::Type& type = catalog.types[id];
  return id != 0 && !type.is_library &&
         (type.role == trace::TypeRole::kObject || type.role == trace::TypeRole::kClosure);
}

bool is_capture(const trace::Catalog& catalog, const Link& link) {
  return (link.flags & trace::kCapture) != 0 ||
         (catalog.types[link.from_type].role == trace::TypeRole::kClosure && is_editable(catalog, link.from_type));
}

bool is_named_as_way_back(const Link& link) {
  const std::string field = absl::AsciiStrToLower(link.field);
  return absl::StrContains(field, "parent") || absl::StrContains(field, "owner") ||
         absl::StrContains(field, "delegate") || absl::StrContains(field, "prev");
}

const std::string& weaken_advice_on(const trace::Catalog& catalog, const Link& link) {
  const trace::Field* field = first_field(catalog, link);
  return field != nullptr && !field->weaken_advice.empty() ? field->weaken_advice
                                                           : catalog.types[link.from_type].weaken_advice;
}

}  // namespace

// The reasons for choosing an edge, weakest first.
enum class Advisor::Ground : uint8_t {
  kNone,
  kWrapper,       // a closure's hold on another closure, which a runtime or the compiler has most often made
  kSoleOwner,     // a field that owns its target outright, and so cannot be weak
  kLibraryEntry,  // something that the program put into a library's object, which it reaches by no field of its own
  kField,
  kNamedField,  // named like a way back
  kCall,        // a library's object on the way has a call that makes it let go
  kCapture,
};

struct Advisor::Candidate {
  Advice advice;
  Ground ground = Ground::kNone;
  bool is_untraced = true;  // no cycle collector follows it, which is why the ring leaks
  bool is_single = true;    // no element of a container
  double to_older = 0;      // shares of the field's instances
  double left_empty = 0;
  double to_oldest = 0;
  std::string shape;

  // A reference that is made to an object that already exists closes a loop; one to a newer object owns it. A field
  // that every instance fills is part of what its type is. The shape comes last, so that no choice depends on where
  // the ring starts.
  auto merit() const { return std::tie(ground, is_untraced, is_single, to_older, left_empty, to_oldest, shape); }

  bool rivals(const Candidate& best) const {
    constexpr double kClearLead = 0.25;
    if (ground == Ground::kCall && best.ground == Ground::kCapture) return true;
    return ground == best.ground && ground != Ground::kNone && is_untraced == best.is_untraced && shape != best.shape &&
           to_older > best.to_older + (is_single == best.is_single ? -kClearLead : kClearLead);
  }
};

std::string_view remedy_name(Remedy remedy) {
  static constexpr std::array<std::string_view, 3> kNames{"weaken", "release", "none"};
  return kNames[static_cast<size_t>(remedy)];
}

void Advisor::learn(const MemoryGraph& graph, const Verdicts& verdicts) {
  if (verdicts.cycles.empty()) return;
  const trace::Catalog& catalog = graph.catalog();
  std::vector<bool> editable(catalog.types.size());
  for (trace::TypeId id = 0; id < editable.size(); id++) editable[id] = is_editable(catalog, id);

  // Looking at more instances of a type than this hardly changes the statistics.
  constexpr uint64_t kMostInstances = 10'000;
  std::vector<uint64_t> instances(catalog.types.size());
  absl::flat_hash_map<Way, Tally> found;
  std::vector<bool> passed(graph.block_count());
  std::vector<NodeId> pending;
  for (NodeId node = 0; node < graph.block_count(); node++) {
    const Cycle* cycle = verdicts.cycle_of(node);
    const trace::TypeId type = graph.type_id(node);
    if (cycle == nullptr || !is_leak(verdicts.of[node]) || !editable[type] || instances[type] == kMostInstances)
      continue;
    instances[type]++;
    if (verdicts.of[node] == Verdict::kHeldByCycle) continue;
    const auto follow = [&](NodeId from, const trace::Edge& edge) {
      if (!graph.keeps_alive(from, edge) || verdicts.of[edge.to] != Verdict::kInCycle ||
          verdicts.cause[edge.to] != verdicts.cause[node] || passed[edge.to]) {
        return;
      }
      passed[edge.to] = !editable[graph.type_id(edge.to)];
      pending.push_back(edge.to);
    };
    for (const trace::Edge& field : graph.edges_of(node)) {
      for (follow(node, field); !pending.empty();) {
        const NodeId next = pending.back();
        pending.pop_back();
        if (passed[next]) {
          for (const trace::Edge& edge : graph.edges_of(next)) follow(next, edge);
          continue;
        }
        Tally& tally =
            found[{type, trace::before_element(catalog.text(field.field), field.flags), graph.type_id(next)}];
        tally.references++;
        tally.to_older += was_allocated_before(graph.block(next), graph.block(node));
        tally.to_oldest += !is_walked(graph.block(next)) && next == graph.edge(cycle->ring.back()).to;
      }
    }
  }
  for (const auto& [way, tally] : found) {
    Tally& sum = tallies_[way];
    sum = {sum.references + tally.references, sum.to_older + tally.to_older, sum.to_oldest + tally.to_oldest,
           sum.instances + instances[std::get<0>(way)]};
  }
}

void Advisor::defer_to(const Advisor& other) {
  for (const auto& [way, tally] : other.tallies_) tallies_[way] = tally;
}

// The stretch of the ring from one link up to the next object of the program. Libraries' objects and blocks without a
// type may lie along it, and the advice never is to change those.
Advisor::Candidate Advisor::candidate(const trace::Catalog& catalog, std::span<const Link> ring, size_t first) const {
  const Link& head = ring[first];
  Candidate found;
  found.advice.link = first;
  found.shape = head.shape();
  found.is_untraced = (head.flags & trace::kTraced) == 0;
  const bool is_programs = is_editable(catalog, head.from_type);
  const Link* last = &head;
  const trace::Type* handle = nullptr;
  bool is_counted = false;
  for (size_t step = 0; step < (is_programs ? ring.size() : 1); step++) {
    last = &ring[(first + step) % ring.size()];
    found.is_single &= (last->flags & trace::kElement) == 0;
    is_counted |= last->is_counted;
    if (!catalog.types[last->to_type].release_advice.empty()) handle = &catalog.types[last->to_type];
    if (is_editable(catalog, last->to_type)) break;
  }
  const auto known = tallies_.find(Way{head.from_type, head.first_field, last->to_type});
  if (known != tallies_.end()) {
    const auto share = [](uint64_t part, uint64_t whole) { return std::min(1.0, 1.0 * part / whole); };
    const Tally& tally = known->second;
    found.to_older = share(tally.to_older, tally.references);
    found.to_oldest = share(tally.to_oldest, tally.references);
    found.left_empty = 1 - share(tally.references, tally.instances);
  }

  const auto advise = [&](Ground ground, Remedy remedy, std::string_view text) {
    found.ground = ground;
    found.advice.remedy = remedy;
    found.advice.text = text;
    return found;
  };
  const trace::Field* field = first_field(catalog, head);
  const bool is_own_field = is_programs && (field == nullptr || !field->is_library);
  if (is_capture(catalog, head) && handle == nullptr) {
    const bool wraps =
        catalog.types[last->to_type].role == trace::TypeRole::kClosure && last->to_node != head.from_node;
    if (wraps || is_counted)
      return advise(wraps ? Ground::kWrapper : Ground::kCapture, Remedy::kWeaken, weaken_advice_on(catalog, head));
  }
  if (handle != nullptr && is_own_field) return advise(Ground::kCall, Remedy::kRelease, handle->release_advice);
  if (!is_own_field) {
    if (handle != nullptr) return advise(Ground::kLibraryEntry, Remedy::kRelease, handle->release_advice);
    const bool is_entry = head.from_type != 0 && field == nullptr && !head.is_offset && !head.field.empty();
    if (is_entry) return advise(Ground::kLibraryEntry, Remedy::kRelease, "remove it when it is no longer needed");
    found.to_oldest = first + 1 == ring.size();
    return found;
  }
  if (!is_counted) return advise(Ground::kSoleOwner, Remedy::kRelease, "clear it when it is no longer needed");
  const Ground ground = is_named_as_way_back(head) ? Ground::kNamedField : Ground::kField;
  if (last == &head && !head.is_through_library)
    return advise(ground, Remedy::kWeaken, weaken_advice_on(catalog, head));
  return advise(ground, Remedy::kRelease,
                fmt::format("clear it when it is no longer needed, or let what it holds refer to {} weakly",
                            names::short_type(last->to)));
}

std::vector<Advice> Advisor::advise(const trace::Catalog& catalog, std::span<const Link> ring) const {
  std::vector<Candidate> candidates;
  candidates.reserve(ring.size());
  for (size_t link = 0; link < ring.size(); link++) candidates.push_back(candidate(catalog, ring, link));
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.merit() > b.merit(); });
  std::vector<Advice> advice{candidates.front().advice};
  const auto rival = std::find_if(candidates.begin() + 1, candidates.end(),
                                  [&](const Candidate& one) { return one.rivals(candidates.front()); });
  if (rival != candidates.end()) advice.push_back(rival->advice);
  return advice;
}

}  // namespace heapscope::analysis
