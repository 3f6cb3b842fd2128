#include "readers/swift/dropped_locals.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "readers/swift/images.h"

namespace heapscope::readers::swift {
namespace {

// The function that the call before this return address reached through the procedure linkage table, or 0.
uint64_t imported_callee(const Metadata& memory, uint64_t return_address) {
  constexpr uint8_t kCall = 0xe8;
  constexpr uint16_t kIndirectJump = 0x25ff;
  constexpr uint64_t kEntrySize = 16;
  if (memory.u8(return_address - 5) != kCall) return 0;
  const uint64_t entry = memory.relative(return_address - 4) + 4;
  for (uint64_t jump = entry; jump < entry + kEntrySize; jump++) {
    if (memory.u16(jump) == kIndirectJump) return memory.word(memory.relative(jump + 2) + 4);
  }
  return 0;
}

// The compiler's own call after an async main has no locals above it.
bool is_in_call_of_exit(Heap& heap, const StoppedThread& thread) {
  const Metadata memory(heap);
  const std::vector<uint64_t> words = stack_words(heap, thread);
  return std::any_of(words.begin(), words.end(), [&](uint64_t word) {
    const LoadedModule* module = heap.module_at(word);
    if (module == nullptr || !has_swift_code(module->file)) return false;
    const std::string_view callee = symbol_at(heap, imported_callee(memory, word));
    return (callee == "exit" || callee == "_exit" || callee == "_Exit") &&
           !symbol_at(heap, word - 1).starts_with("async_Main");
  });
}

}  // namespace

void keep_dropped_locals(Heap& heap, const ScannedEdges& scanned) {
  const std::vector<StoppedThread>& threads = heap.process().threads;
  if (std::none_of(threads.begin(), threads.end(), [&](const auto& one) { return is_in_call_of_exit(heap, one); })) {
    return;
  }
  std::vector<bool> is_held(heap.blocks().size());
  for (const trace::Edge& edge : scanned.edges) is_held[edge.to] = true;
  for (const Heap::AddedEdge& added : heap.added_edges()) {
    const trace::Strength strength = added.edge.strength;
    if (strength == trace::Strength::kStrong || strength == trace::Strength::kUnknown) is_held[added.edge.to] = true;
  }
  bool has_guessed = false;
  for (NodeId block = 0; block < is_held.size(); block++) {
    const trace::Counts* counts = heap.counts(block);
    if (is_held[block] || counts == nullptr || counts->state != trace::ObjectState::kLive) continue;
    if (heap.catalog().types[heap.blocks()[block].type].language != kLanguage) continue;
    heap.add_edge(heap.add_root(trace::RootKind::kStack, "locals of the callers of exit (a guess)"), 0, block, 0,
                  trace::Strength::kUnknown);
    has_guessed = true;
  }
  if (has_guessed) {
    heap.note(
        "Swift objects that nothing points at count as reachable, since they may be locals of the code that called "
        "exit; return from main to have them judged");
  }
}

}  // namespace heapscope::readers::swift
