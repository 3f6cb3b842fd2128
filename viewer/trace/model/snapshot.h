#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "trace/model/field_path.h"
#include "trace/model/ids.h"
#include "trace/model/type.h"

namespace heapscope::trace {

// Blocks come first, by address, then roots.
using NodeId = uint32_t;
inline constexpr NodeId kNoNode = UINT32_MAX;

enum BlockFlag : uint8_t {
  kInherited = 1,     // allocated by an ancestor before a fork; never this process's leak
  kRuntimeOwned = 2,  // a language runtime's own; set apart from the program's leaks
  kPoolBlock = 4,     // from heapscope_pool_allocate; may lie inside another block
  kThreadStack = 8,   // of a finished thread that was not joined; it has the number of pthread_create's own block
  kWalked = 16,   // found in the allocator's heap and not among the events: it has no stack or age, and the usable size
  kIgnored = 32,  // the program has told LeakSanitizer that it is not a leak
};

struct Block {
  uint64_t address = 0;
  uint64_t size = 0;  // requested
  BlockNumber number = 0;
  uint32_t slack = 0;  // the allocator's block is size + slack
  StackId stack = 0;
  TypeId type = 0;
  uint8_t flags = 0;
};

enum class ObjectState : uint8_t {
  kLive,
  kDeinitialising,
  kDeinitialised,  // destroyed, but weak or unowned references keep its memory; owns nothing
  kImmortal,
  kOther,  // never judged a leak
};
constexpr ObjectState last_value(ObjectState) { return ObjectState::kOther; }

// The reference counts of one block, as its runtime has them.
struct Counts {
  NodeId node = 0;
  uint32_t strong = 0;
  uint32_t unowned = 0;
  uint32_t weak = 0;
  ObjectState state = ObjectState::kLive;
  bool has_side_table = false;
  bool manual = false;    // a raw or unknown pointer may stand for a unit of `strong`, as in Objective-C and GObject
  bool floating = false;  // its first reference is still waiting for an owner to take it over
};

enum class RootKind : uint8_t {
  kGlobal,
  kStack,
  kRegisters,
  kThreadLocal,
  kLoader,
  kMapping,
  kRuntime,
  kUntracedHeap,
  kOther
};
constexpr RootKind last_value(RootKind) { return RootKind::kOther; }

struct Root {
  RootKind kind = RootKind::kGlobal;
  StringId name = 0;  // "accounts", "stack of thread 2", "data of libfoo.so"
  TypeId type = 0;
  bool is_library = false;  // a library's variable, or a part of a stack outside the program's own frames
};

// Edges are most of a large snapshot's memory, so their members are packed.
struct Edge {
  Edge() = default;
  // GCC 12 cannot fill a bit-field of an enumeration from a braced argument, so this has a constructor.
  Edge(NodeId to, StringId field, uint32_t offset, Strength strength = Strength::kUnknown, EdgeFlags flags = 0)
      : to(to), field(field), offset(offset), strength(strength), flags(flags) {}

  NodeId to = 0;
  StringId field : kEdgeFieldBits = 0;       // "keeper", "crew[0]", "[7]"; 0 where only the offset is known
  [[gnu::packed]] uint32_t offset : 32 = 0;  // of the pointer in its block or root
  Strength strength : kStrengthBits = Strength::kUnknown;
  EdgeFlags flags : kEdgeFlagBits = 0;
};
static_assert(sizeof(Edge) == 12);

// The capacity that containers of one type have not used.
struct Spare {
  TypeId type = 0;
  uint64_t bytes = 0;
};

// kThreshold is a size or a share of the memory limit that the user gave; kNearLimit is the share that is the default.
enum class SnapshotCause : uint8_t { kExit, kRequest, kTimer, kPeak, kCrash, kThreshold, kNearLimit, kOther };
constexpr SnapshotCause last_value(SnapshotCause) { return SnapshotCause::kOther; }
constexpr bool ends_process(SnapshotCause cause) {
  return cause == SnapshotCause::kExit || cause == SnapshotCause::kCrash;
}
// Nobody chose the moment of the other snapshots, so they must not divide generations.
constexpr bool ends_generation(SnapshotCause cause) {
  return cause == SnapshotCause::kRequest || cause == SnapshotCause::kTimer || cause == SnapshotCause::kThreshold;
}

// A live object that heapscope_expect_freed was called for.
struct OverdueObject {
  uint64_t address = 0;
  BlockNumber number = 0;  // of its block
  StackId stack = 0;       // of the call
};

struct SnapshotInfo {
  ProcessId process = 0;
  std::string name;
  SnapshotCause cause = SnapshotCause::kExit;
  Time time = 0;
  uint64_t event_index = 0;  // how many events of the trace precede it
  Time pause = 0;            // how long the program was stopped

  // What its image lacked, as in "the core is cut short"; usually empty. Blocks that no root reached then have a root
  // which stands for that, so finding no leak says nothing.
  std::string omission;
  bool lacks_blocks = false;  // the omission may include blocks

  std::vector<OverdueObject> overdue;  // by address; here, so that only the snapshots that have any need be loaded
};

// The memory graph of one process at one moment. It holds no contents of the heap.
struct Snapshot {
  SnapshotInfo info;
  std::vector<Block> blocks;
  std::vector<Root> roots;
  std::vector<Counts> counts;        // of the blocks that have any, by node
  std::vector<uint64_t> first_edge;  // for each node, and one past the last
  std::vector<Edge> edges;
  std::vector<Spare> spare;  // where a reader knows it

  // A Reader gives each node the first type of its name, so that sums go by name. This has each node's own type, for
  // its layout. It is empty if none differs.
  std::vector<TypeId> exact_types;

  NodeId node_count() const { return static_cast<NodeId>(blocks.size() + roots.size()); }
  bool is_root(NodeId node) const { return node >= blocks.size(); }
  const Root& root(NodeId node) const { return roots[node - blocks.size()]; }
  std::span<const Edge> edges_of(NodeId node) const {
    return {edges.data() + first_edge[node], edges.data() + first_edge[node + 1]};
  }
};

}  // namespace heapscope::trace
