#include "readers/native/frames.h"

#include <algorithm>

#include "names/known_code.h"
#include "readers/native/unowned_blocks.h"
#include "snapshot/locals.h"

namespace heapscope::readers::native {
namespace {

bool is_pointer_to_block(const Heap& heap, uint64_t word) { return heap.block_at(heap.untagged(word)) != kNoNode; }

bool holds_block(Heap& heap, const Frame& frame) {
  for (const std::optional<uint64_t>& word : frame.registers) {
    if (word && is_pointer_to_block(heap, *word)) return true;
  }
  return points_at_block(heap, frame.extent);
}

// A variable whose type declares no pointer, as any of Swift's, still gives its name to those that it has.
void name_words(Walk& walk, const Place& place, uint64_t size) {
  if (place.address % kWordSize != 0) return;
  for (uint64_t slot = place.address; slot + kWordSize <= place.address + size; slot += kWordSize) {
    const NodeId block = walk.heap().block_at(walk.heap().untagged(walk.word(slot)));
    if (block != kNoNode) walk.link(place, slot, block, Strength::kUnknown);
  }
}

bool has_pointers(Heap& heap, const StoppedThread& thread) {
  const auto is_pointer = [&](uint64_t word) { return is_pointer_to_block(heap, word); };
  const std::vector<uint64_t> words = stack_words(heap, thread);
  return std::any_of(words.begin(), words.end(), is_pointer) ||
         std::any_of(thread.registers.begin(), thread.registers.end(), is_pointer);
}

bool is_in_runtime(const Local& local) {
  return names::owner_of_function(local.function) == names::CodeOwner::kRuntime;
}

void read_local(Walk& walk, FieldPaths& paths, const Local& local) {
  Heap& heap = walk.heap();
  NativeType& type = walk.types().of(local.variable.type());
  const uint64_t size = type.size != 0 ? type.size : kWordSize;
  const bool has_pointer = local.address ? points_at_block(heap, {*local.address, *local.address + size})
                                         : has_pointer_to_block(heap, local.bytes);
  if (!has_pointer || (local.address && !walk.is_first_reading(*local.address, type))) return;

  // The closure that a thread runs says more than the name of the library's variable that has it.
  const bool is_programs_closure = type.is_closure && is_in_runtime(local);
  // A variable may have been moved from or destroyed, so it is no more than likely.
  const Place place = {
      heap.add_root(trace::RootKind::kStack, is_programs_closure ? walk.types().name(type) : local.function,
                    !is_programs_closure && is_in_runtime(local)),
      local.address ? *local.address : walk.keep_value(local.bytes, size),
      is_programs_closure ? 0 : paths.of_variable(local.variable.name()), Trust::kLikely};
  if (local.variable.language() != Language::kOther && type.size != 0 && walk.types().shape(type) != nullptr) {
    walk.read_later(place, type);
    walk.run(Trust::kLikely);
  } else {
    name_words(walk, place, size);
  }
}

// The first to claim a block is taken for its owner. In C and C++ a caller owns what it lends to its callees. In Rust a
// value moves into the callee, and the caller's variable keeps its bytes.
std::vector<Local> locals_by_precedence(Heap& heap, const StoppedThread& thread) {
  std::vector<Local> locals;
  const std::vector<Frame>& frames = heap.call_stack_of(thread).frames;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    if (frame->module == nullptr || !frame->module->file->describes_types() || !holds_block(heap, *frame)) continue;
    for (Local& local : locals_of(heap, *frame)) {
      // A static variable is a global, and one that lies in a block is a part of that, unless the stack does too.
      const bool lies_elsewhere =
          local.address && (heap.module_at(*local.address) != nullptr ||
                            heap.block_at(*local.address) != heap.block_at(frame->extent.begin));
      if (!lies_elsewhere && (local.address || !local.bytes.empty())) locals.push_back(std::move(local));
    }
  }
  const auto is_rust = [](const Local& local) { return local.variable.language() == Language::kRust; };
  std::reverse(locals.begin(), std::stable_partition(locals.begin(), locals.end(), is_rust));
  std::stable_partition(locals.begin(), locals.end(), [](const Local& local) { return !is_in_runtime(local); });
  return locals;
}

}  // namespace

void read_frames(Walk& walk, FieldPaths& paths) {
  adopt_unowned_blocks(walk);  // a variable owns only what no block does
  for (const StoppedThread& thread : walk.heap().process().threads) {
    if (!has_pointers(walk.heap(), thread)) continue;
    for (const Local& local : locals_by_precedence(walk.heap(), thread)) read_local(walk, paths, local);
  }
}

}  // namespace heapscope::readers::native
