#include "trace/codec/snapshot_codec.h"

#include <algorithm>

#include "support/parallel.h"
#include "trace/codec/snapshot_records.h"

namespace heapscope::trace {
namespace {

constexpr size_t kRowsInPart = 1 << 16;

// Numbers are differences from the block before; a gap is what lies between that block's end and this address.
enum BlockColumn {
  kBlockGap,
  kBlockSize,
  kBlockNumber,
  kBlockSlack,
  kBlockStack,
  kBlockType,
  kBlockFlags,
  kBlockColumns
};
enum CountsColumn { kCountsNode, kCountsStrong, kCountsUnowned, kCountsWeak, kCountsState, kCountsColumns };

// Each node's edges, as a count and then its rows. A part may end within a node: the count comes in the part where the
// node starts. A target is a difference from the target before it, or from the node; an offset, from the one before.
// The flags lie above the strength, in one byte.
enum EdgeColumn { kEdgeCount, kEdgeTarget, kEdgeField, kEdgeOffset, kEdgeStrength, kEdgeColumns };

constexpr uint64_t kSideTableBit = 1;
constexpr uint64_t kManualBit = 2;
constexpr int kStateShift = 2;
constexpr uint64_t kStateMask = 15;
constexpr uint64_t kFloatingBit = 64;  // above the state

template <size_t Count>
Chunk snapshot_part(ChunkKind kind, Column (&columns)[Count], std::initializer_list<size_t> in_planes = {}) {
  Chunk chunk{.kind = kind};
  for (const size_t column : in_planes) chunk.packings[column] = Packing::kInPlanes;
  chunk.take_columns(columns);
  return chunk;
}

Chunk encode_blocks(std::span<const Block> blocks) {
  Column columns[kBlockColumns];
  uint64_t end = 0;
  BlockNumber number = 0;
  for (const Block& block : blocks) {
    columns[kBlockGap].put_delta(block.address, end);
    end += block.size + block.slack;
    columns[kBlockSize].put(block.size);
    columns[kBlockNumber].put_delta(block.number, number);
    columns[kBlockSlack].put(block.slack);
    columns[kBlockStack].put(block.stack);
    columns[kBlockType].put(block.type);
    columns[kBlockFlags].put(block.flags);
  }
  return snapshot_part(ChunkKind::kSnapshotBlocks, columns, {kBlockNumber});
}

Chunk encode_counts(std::span<const Counts> all) {
  Column columns[kCountsColumns];
  NodeId node = 0;
  for (const Counts& counts : all) {
    columns[kCountsNode].put_delta(counts.node, node);
    columns[kCountsStrong].put(counts.strong);
    columns[kCountsUnowned].put(counts.unowned);
    columns[kCountsWeak].put(counts.weak);
    columns[kCountsState].put(static_cast<uint64_t>(counts.state) << kStateShift |
                              (counts.has_side_table ? kSideTableBit : 0) | (counts.manual ? kManualBit : 0) |
                              (counts.floating ? kFloatingBit : 0));
  }
  return snapshot_part(ChunkKind::kSnapshotCounts, columns);
}

// The nodes whose counts a part has, and its edges.
struct EdgePart {
  NodeId first_node, end_node;
  uint64_t first_edge, end_edge;
};

std::vector<EdgePart> divide_edges(const Snapshot& snapshot) {
  std::vector<EdgePart> parts;
  const std::vector<uint64_t>& first_edge = snapshot.first_edge;
  for (EdgePart part{}; part.end_node < snapshot.node_count() || part.end_edge < snapshot.edges.size();) {
    part = {part.end_node, 0, part.end_edge, 0};
    const NodeId most_nodes = std::min<uint64_t>(part.first_node + kRowsInPart, snapshot.node_count());
    part.end_edge = std::min(part.first_edge + kRowsInPart, first_edge[most_nodes]);
    const auto nodes = std::span(first_edge).subspan(part.first_node, most_nodes - part.first_node);
    part.end_node = part.first_node + (std::upper_bound(nodes.begin(), nodes.end(), part.end_edge) - nodes.begin());
    parts.push_back(part);
  }
  return parts;
}

Chunk encode_edges(const Snapshot& snapshot, const EdgePart& part) {
  Column columns[kEdgeColumns];
  const auto encode = [&](const Edge& before, uint64_t begin, uint64_t end) {
    NodeId to = before.to;
    StringId field = before.field;
    uint32_t offset = before.offset;
    for (uint64_t index = begin; index < std::min(end, part.end_edge); ++index) {
      const Edge& edge = snapshot.edges[index];
      columns[kEdgeTarget].put_delta(edge.to, to);
      columns[kEdgeField].put_delta(edge.field, field);
      columns[kEdgeOffset].put_delta(edge.offset, offset);
      columns[kEdgeStrength].put_byte(static_cast<uint64_t>(edge.strength) | uint64_t{edge.flags} << kStrengthBits);
    }
  };
  const std::vector<uint64_t>& first_edge = snapshot.first_edge;
  if (part.first_edge < first_edge[part.first_node]) {  // the rest of the part before's last node
    const NodeId node = part.first_node - 1;
    encode(part.first_edge == first_edge[node] ? Edge(node, 0, 0) : snapshot.edges[part.first_edge - 1],
           part.first_edge, first_edge[part.first_node]);
  }
  for (NodeId node = part.first_node; node < part.end_node; ++node) {
    columns[kEdgeCount].put(first_edge[node + 1] - first_edge[node]);
    encode({node, 0, 0}, first_edge[node], first_edge[node + 1]);
  }
  return snapshot_part(ChunkKind::kSnapshotEdges, columns, {kEdgeTarget});
}

template <typename Row>
void add_parts(std::vector<std::function<Chunk()>>& parts, std::span<const Row> rows,
               Chunk (*encode)(std::span<const Row>)) {
  for (size_t first = 0; first < rows.size(); first += kRowsInPart) {
    parts.emplace_back([=] { return encode(rows.subspan(first, std::min(kRowsInPart, rows.size() - first))); });
  }
}

}  // namespace

PackedSnapshot pack_snapshot(const Snapshot& snapshot) {
  PackedSnapshot packed = {snapshot.info};
  std::vector<std::function<Chunk()>> parts;
  add_parts<Block>(parts, snapshot.blocks, encode_blocks);
  add_parts<Counts>(parts, snapshot.counts, encode_counts);
  if (!snapshot.edges.empty()) {
    for (const EdgePart& part : divide_edges(snapshot)) {
      parts.emplace_back([&snapshot, part] { return encode_edges(snapshot, part); });
    }
  }
  produce_in_parallel(
      parts.size(),
      [&](size_t index) {
        const Chunk chunk = parts[index]();
        return std::pair(chunk.kind, pack_payload(chunk));
      },
      [&](auto payload) { packed.payloads.push_back(std::move(payload)); });
  SnapshotHead head{snapshot.info, snapshot.blocks.size(), snapshot.edges.size()};
  for (const Block& block : snapshot.blocks) head.bytes += block.size;
  packed.payloads.emplace_back(ChunkKind::kSnapshot,
                               pack_payload({ChunkKind::kSnapshot, write_record(head), {write_record(snapshot)}}));
  return packed;
}

uint64_t bytes_of_blocks(const Chunk& chunk) {
  uint64_t bytes = 0;
  for (ColumnCursor sizes(chunk.column(kBlockSize)); !sizes.empty();) bytes += sizes.get();
  return bytes;
}

void for_each_typed_block(const Chunk& chunk, const std::function<void(BlockNumber, uint64_t)>& visit) {
  ColumnCursor numbers(chunk.column(kBlockNumber));
  BlockNumber number = 0;
  for (ColumnCursor types(chunk.column(kBlockType)); !types.empty();) {
    numbers.get_delta(number);
    if (const uint64_t type = types.get(); type != 0 && number < kFirstWalkedNumber) visit(number, type);
  }
}

void SnapshotDecoder::add(const Chunk& chunk) {
  if (chunk.kind == ChunkKind::kSnapshot) add_head(chunk);
  if (chunk.kind == ChunkKind::kSnapshotBlocks) add_blocks(chunk);
  if (chunk.kind == ChunkKind::kSnapshotCounts) add_counts(chunk);
  if (chunk.kind == ChunkKind::kSnapshotEdges) add_edges(chunk);
}

void SnapshotDecoder::add_head(const Chunk& chunk) {
  const auto head = read_record<SnapshotHead>(chunk.head);
  snapshot_ = read_record<Snapshot>(chunk.column(0));
  snapshot_.info = head.info;
  for (const Root& root : snapshot_.roots) {
    require(root.name < catalog_.strings.size() && root.type < catalog_.types.size(), "a root with an unknown name");
  }
  for (const Spare& spare : snapshot_.spare) require(spare.type < catalog_.types.size(), "capacity of an unknown type");
  for (const OverdueObject& object : head.info.overdue)
    require(object.stack < catalog_.stacks.size(), "an unknown stack");

  // Each row takes a byte of every column at least.
  const uint64_t most_bytes = stored_bytes_ * kMostExpansion;
  require(head.blocks <= most_bytes / kBlockColumns && head.edges <= most_bytes / (kEdgeColumns - 1) &&
              head.blocks + snapshot_.roots.size() < kNoNode,
          "a snapshot with an impossible size");
  block_count_ = head.blocks;
  snapshot_.blocks.reserve(head.blocks);
  snapshot_.edges.reserve(head.edges);
  snapshot_.first_edge.reserve(head.blocks + snapshot_.roots.size() + 1);
  snapshot_.first_edge.push_back(0);
}

void SnapshotDecoder::add_blocks(const Chunk& chunk) {
  ColumnCursor columns[kBlockColumns];
  chunk.open_columns(columns);
  uint64_t end = 0;
  BlockNumber number = 0;
  while (!columns[kBlockGap].empty()) {
    const Block block{
        .address = columns[kBlockGap].get_delta(end),
        .size = columns[kBlockSize].get(),
        .number = columns[kBlockNumber].get_delta(number),
        .slack = static_cast<uint32_t>(columns[kBlockSlack].get()),
        .stack = columns[kBlockStack].get_below(catalog_.stacks.size(), "an unknown stack"),
        .type = columns[kBlockType].get_below(catalog_.types.size(), "an unknown type"),
        .flags = static_cast<uint8_t>(columns[kBlockFlags].get()),
    };
    end += block.size + block.slack;
    snapshot_.blocks.push_back(block);
  }
}

void SnapshotDecoder::add_counts(const Chunk& chunk) {
  ColumnCursor columns[kCountsColumns];
  chunk.open_columns(columns);
  for (NodeId node = 0; !columns[kCountsNode].empty();) {
    require(columns[kCountsNode].get_delta(node) < block_count_, "counts of an unknown block");
    const uint64_t state = columns[kCountsState].get();
    snapshot_.counts.push_back({
        .node = node,
        .strong = static_cast<uint32_t>(columns[kCountsStrong].get()),
        .unowned = static_cast<uint32_t>(columns[kCountsUnowned].get()),
        .weak = static_cast<uint32_t>(columns[kCountsWeak].get()),
        .state = open_enum<ObjectState>(state >> kStateShift & kStateMask),
        .has_side_table = (state & kSideTableBit) != 0,
        .manual = (state & kManualBit) != 0,
        .floating = (state & kFloatingBit) != 0,
    });
  }
}

void SnapshotDecoder::add_edges(const Chunk& chunk) {
  ColumnCursor columns[kEdgeColumns];
  chunk.open_columns(columns);
  std::vector<uint64_t>& first_edge = snapshot_.first_edge;
  std::vector<Edge>& edges = snapshot_.edges;
  while (!columns[kEdgeCount].empty()) {
    first_edge.push_back(first_edge.back() + columns[kEdgeCount].get_below(UINT32_MAX, "too many edges"));
  }

  size_t node = std::upper_bound(first_edge.begin(), first_edge.end(), edges.size()) - first_edge.begin() - 1;
  while (!columns[kEdgeTarget].empty()) {
    require(edges.size() < first_edge.back(), "an edge of no node");
    while (first_edge[node + 1] <= edges.size()) ++node;
    const Edge before = first_edge[node] == edges.size() ? Edge(static_cast<NodeId>(node), 0, 0) : edges.back();
    NodeId to = before.to;
    StringId field = before.field;
    uint32_t offset = before.offset;
    require(columns[kEdgeTarget].get_delta(to) < block_count_, "an edge to an unknown block");
    require(columns[kEdgeField].get_delta(field) < catalog_.strings.size(), "an unknown string");
    const unsigned kind = columns[kEdgeStrength].get_byte();
    edges.push_back({to, field, columns[kEdgeOffset].get_delta(offset),
                     open_enum<Strength>(kind % (1 << kStrengthBits)),
                     static_cast<EdgeFlags>((kind >> kStrengthBits) % (1 << kEdgeFlagBits))});
  }
}

Snapshot SnapshotDecoder::finish() {
  const size_t nodes = snapshot_.node_count();
  if (snapshot_.first_edge.size() == 1) snapshot_.first_edge.resize(nodes + 1);
  require(snapshot_.blocks.size() == block_count_ && snapshot_.first_edge.size() == nodes + 1 &&
              snapshot_.first_edge.back() == snapshot_.edges.size(),
          "a snapshot whose parts do not add up");
  return std::move(snapshot_);
}

}  // namespace heapscope::trace
