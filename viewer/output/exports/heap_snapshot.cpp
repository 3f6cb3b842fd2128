#include <fmt/core.h>

#include "analysis/graph/dominators.h"
#include "names/names.h"
#include "output/exports/graphs.h"
#include "output/writers/json_writer.h"
#include "support/numbering.h"

namespace heapscope::output {
namespace {

using analysis::NodeId;

// Readers find the members of a node or edge, and the meaning of each type number, from this.
constexpr std::string_view kV8Meta =
    R"({"node_fields":["type","name","id","self_size","edge_count","trace_node_id","detachedness"],)"
    R"("node_types":[["hidden","array","string","object","code","closure","regexp","number","native","synthetic",)"
    R"("concatenated string","sliced string","symbol","bigint","object shape"],)"
    R"("string","number","number","number","number","number"],)"
    R"("edge_fields":["type","name_or_index","to_node"],)"
    R"("edge_types":[["context","element","property","internal","hidden","shortcut","weak"],"string_or_number","node"],)"
    R"("trace_function_info_fields":["function_id","name","script_name","script_id","line","column"],)"
    R"("trace_node_fields":["id","function_info_index","count","size","children"],)"
    R"("sample_fields":["timestamp_us","last_assigned_id"],)"
    R"("location_fields":["object_index","script_id","line","column"]})";
constexpr uint64_t kV8NodeFields = 7;
enum V8Node : uint8_t { kV8Object = 3, kV8Synthetic = 9 };
enum V8Edge : uint8_t { kV8Element = 1, kV8Property = 2, kV8Weak = 6 };

// The file begins with three nodes of its own: the top, which refers to the other two and to every root; a holder of
// the leaks; and a holder of what else no root reaches. DevTools would hide blocks that nothing refers to.
class HeapSnapshotWriter {
 public:
  HeapSnapshotWriter(OutputFile& file, const analysis::MemoryGraph& graph, const analysis::Verdicts& verdicts)
      : json_(file.stream()), graph_(graph) {
    const analysis::Dominators dominators = find_dominators(graph, verdicts, analysis::RootPaths(graph));
    for (NodeId block = 0; block < graph.block_count(); ++block) {
      if (verdicts.of[block] == analysis::Verdict::kReachable || dominators.parent[block] != analysis::kNoNode)
        continue;
      (is_leak(verdicts.of[block]) ? leaked_ : unreached_).push_back(block);
    }
  }

  void write() {
    const uint64_t own_edges = top_edges() + leaked_.size() + unreached_.size();
    json_.begin_object().key("snapshot").begin_object().key("meta").raw(kV8Meta);
    json_.field("node_count", kOwnNodes + graph_.node_count())
        .field("edge_count", own_edges + graph_.snapshot().edges.size());
    json_.field("trace_function_count", 0).end_object();
    write_nodes();
    write_edges();
    for (const char* empty : {"trace_function_infos", "trace_tree", "samples", "locations"})
      json_.key(empty).begin_array().end_array();
    json_.key("strings").begin_array();
    for (const std::string& text : strings_.keys()) json_.value(text);
    json_.end_array().end_object().finish();
  }

 private:
  static constexpr uint64_t kOwnNodes = 3;

  uint64_t top_edges() const { return kOwnNodes - 1 + graph_.snapshot().roots.size(); }

  uint64_t block_name(NodeId block) {
    const trace::TypeId type = graph_.type_id(block);
    const auto [known, is_new] = block_names_.try_emplace(std::pair(type, type ? 0 : graph_.block(block).size));
    if (is_new) known->second = strings_.add(names::short_type(graph_.name(block), SIZE_MAX));
    return known->second;
  }

  void write_nodes() {
    const auto add = [&](uint64_t type, uint64_t name, uint32_t id, uint64_t size, uint64_t edges) {
      json_.value(type).value(name).value(id).value(size).value(edges).value(0).value(0);
    };
    json_.key("nodes").begin_array();
    add(kV8Synthetic, strings_.add(""), 1, 0, top_edges());
    add(kV8Object, strings_.add("(leaked)"), 2, 0, leaked_.size());
    add(kV8Object, strings_.add("(not reached, but no leak)"), 4, 0, unreached_.size());
    // A block has the same odd id in every snapshot of a trace, so DevTools can compare two.
    for (NodeId node = 0; node < graph_.node_count(); ++node) {
      const size_t edges = graph_.edges_of(node).size();
      if (graph_.is_root(node)) {
        add(kV8Object, strings_.add(graph_.name(node)), 6 + 2 * (node - graph_.block_count()), 0, edges);
      } else {
        add(kV8Object, block_name(node), 3 + 2 * graph_.block(node).number, graph_.block(node).size, edges);
      }
    }
    json_.end_array();
  }

  void write_edges() {
    const auto add = [&](uint64_t type, uint64_t name, uint64_t to) {
      json_.value(type).value(name).value(to * kV8NodeFields);
    };
    json_.key("edges").begin_array();
    for (uint64_t index = 1; index <= top_edges(); ++index) {
      add(kV8Element, index, index < kOwnNodes ? index : index + graph_.block_count());
    }
    for (const std::vector<NodeId>* held : {&leaked_, &unreached_}) {
      for (size_t index = 0; index < held->size(); ++index) add(kV8Element, index, kOwnNodes + (*held)[index]);
    }
    for (NodeId node = 0; node < graph_.node_count(); ++node) {
      for (const trace::Edge& edge : graph_.edges_of(node)) {
        const uint64_t name = edge.field ? strings_.add(graph_.catalog().text(edge.field))
                                         : strings_.add(fmt::format("+{}", edge.offset));
        add(graph_.keeps_alive(node, edge) ? kV8Property : kV8Weak, name, kOwnNodes + edge.to);
      }
    }
    json_.end_array();
  }

  JsonWriter json_;
  const analysis::MemoryGraph& graph_;
  std::vector<NodeId> leaked_, unreached_;
  Numbering<std::string> strings_;
  absl::flat_hash_map<std::pair<trace::TypeId, uint64_t>, uint64_t> block_names_;
};

}  // namespace

void write_heap_snapshot(OutputFile& file, const analysis::MemoryGraph& graph, const analysis::Verdicts& verdicts) {
  HeapSnapshotWriter(file, graph, verdicts).write();
}

}  // namespace heapscope::output
