#include "readers/objc/start_up.h"

#include <absl/container/flat_hash_map.h>

#include "names/known_code.h"
#include "readers/common/reader.h"
#include "support/text.h"

namespace heapscope::readers::objc {
namespace {

// Entry points of the runtime that allocate for their caller, or send a message for it.
bool works_for_its_caller(std::string_view function) {
  return contains_any(function, {"copy", "createInstance", "Property", "Associated", "retain", "release", "storeStrong",
                                 "structInstance", "exception"});
}

struct Code {
  trace::ModuleId module;
  Range offsets;
};

// Foundation sets these up on first use and keeps them permanently; whatever they hand out stays theirs. Its methods
// have no symbols, so they are known by their addresses.
std::vector<Code> code_of_services(Heap& heap, Classes& classes) {
  constexpr uint64_t kLargestClass = 1 << 18;
  std::vector<Code> found;
  for (const ObjectTag& tag : heap.process().tags) {
    const Class* type = tag.runtime == Runtime::kObjc ? classes.at(tag.handle) : nullptr;
    for (; type != nullptr && (type->is_a("NSTimeZone") || type->is_a("NSUserDefaults")); type = type->superclass) {
      const Range code = classes.code_of(*type);
      const LoadedModule* module = heap.module_at(code.begin);
      if (module == nullptr || !type->is_library || code.size() > kLargestClass) continue;
      found.push_back({module->id, {code.begin - module->bias, code.end - module->bias}});
    }
  }
  return found;
}

// Whether the runtime, and not the program, is what set the libraries going.
bool is_start_up(const trace::Catalog& catalog, trace::StackId stack, trace::ModuleId runtime,
                 const std::vector<bool>& is_library, const std::vector<Code>& services) {
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const trace::FrameId frame = catalog.stacks[stack].frame;
    const trace::ModuleId module = catalog.frames[frame].module;
    if (!is_library[module]) return false;
    for (const Code& code : services) {
      if (code.module == module && code.offsets.contains(catalog.frames[frame].offset)) return true;
    }
    const bool is_entry = catalog.frames[catalog.stacks[catalog.stacks[stack].caller].frame].module != module;
    if (module == runtime && is_entry && !works_for_its_caller(function_of(catalog, frame))) return true;
  }
  return false;
}

bool may_be_from_start_up(Heap& heap, Classes& classes, NodeId node) {
  if (!is_walked(heap.blocks()[node])) return false;
  const Class* type = classes.of_block(node);
  return type != nullptr ? type->is_library : !heap.is_claimed(node);
}

// GCC's runtime frees the nodes of its tree of classes and abandons the list cells {head, tail} that point at them.
// Whatever the program later gets at such an address is not held by the cell.
void forget_dangling_heads(Heap& heap, const absl::flat_hash_map<trace::StackId, bool>& is_start_up_stack) {
  const trace::Catalog& catalog = heap.catalog();
  for (const trace::Block& cell : heap.blocks()) {
    if (cell.size != 2 * kWordSize || !is_start_up_stack.at(cell.stack) ||
        function_of(catalog, catalog.stacks[cell.stack].frame) != "objc_malloc") {
      continue;
    }
    const NodeId head = heap.block_at(word_at(heap, cell.address));
    if (head != trace::kNoNode && !is_start_up_stack.at(heap.blocks()[head].stack))
      heap.explain(cell.address, kWordSize);
  }
}

}  // namespace

void set_start_up_blocks_apart(Heap& heap, Classes& classes, const LoadedModule& runtime) {
  std::vector<bool> is_library(heap.catalog().modules.size());
  for (const LoadedModule& module : std::span(heap.process().modules).subspan(1)) {
    is_library[module.id] = module.file->owner() != names::CodeOwner::kProgram;
  }
  const std::vector<Code> services = code_of_services(heap, classes);
  absl::flat_hash_map<trace::StackId, bool> known;
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    const auto [entry, is_new] = known.try_emplace(heap.blocks()[node].stack);
    if (is_new) entry->second = is_start_up(heap.catalog(), entry->first, runtime.id, is_library, services);
    if (entry->second || may_be_from_start_up(heap, classes, node)) heap.set_runtime_owned(node);
  }
  if (heap.has_walked_blocks()) {
    heap.note(
        "Objective-C's libraries lose blocks as they start, so of the blocks without a stack only the program's own "
        "objects, and what they hold, can show as leaks");
  }
  forget_dangling_heads(heap, known);
}

}  // namespace heapscope::readers::objc
