#include "readers/swift/runtime_blocks.h"

#include <string_view>

#include "names/known_code.h"
#include "names/type_names.h"
#include "readers/swift/images.h"
#include "support/text.h"

namespace heapscope::readers::swift {

RuntimeBlock runtime_block_of(const trace::Catalog& catalog, trace::StackId stack) {
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const std::string_view function = function_of(catalog, catalog.stacks[stack].frame);
    if (function.starts_with("operator new") || function.ends_with("swift_slowAlloc")) continue;
    if (!function.starts_with("swift") && !function.starts_with("_swift") && !function.starts_with("__swift")) break;
    if (contains_any(function, {"allocateSideTable", "formWeakReference"})) return RuntimeBlock::kSideTable;
    if (contains_any(function, {"swift_task_create"})) return RuntimeBlock::kTask;
    if (contains_any(function, {"StackAllocator", "swift_task_alloc"})) return RuntimeBlock::kTaskStack;
    if (function.starts_with("swift::") || function.starts_with("__swift::")) return RuntimeBlock::kBookkeeping;
    break;
  }
  return RuntimeBlock::kNone;
}

bool is_foundations_own(Heap& heap, const trace::Block& object) {
  constexpr std::string_view kModule = "Foundation.";
  const trace::Catalog& catalog = heap.catalog();
  const std::string& type = catalog.types[object.type].name;
  if (!type.starts_with(kModule)) return false;
  // Foundation retains each Timer for its run loop's sake, and never gives that up.
  if (type == "Foundation.Timer") return true;
  const bool can_tell_its_frames = object.stack != 0 && module_named(heap, "libFoundation.so") != nullptr;
  if (!can_tell_its_frames) return true;

  // The program asked for the object if it made it itself, or called an initialiser or a factory of its class.
  std::optional<std::string_view> called;
  for (trace::StackId stack = object.stack; stack != 0; stack = catalog.stacks[stack].caller) {
    const trace::FrameId frame = catalog.stacks[stack].frame;
    if (!names::is_file_of(names::Library::kSwift, catalog.modules[catalog.frames[frame].module].path)) break;
    called = function_of(catalog, frame);
  }
  return called && !contains_any(*called, {names::without_arguments(type.substr(kModule.size())) + "."});
}

trace::TypeId type_of(RuntimeBlock block, trace::Catalog& catalog) {
  static constexpr std::string_view kNames[] = {"", "side table", "async task", "async frames", "Swift runtime data"};
  if (block == RuntimeBlock::kNone) return 0;
  const trace::TypeId id = catalog.intern_type(kLanguage, kNames[static_cast<size_t>(block)]);
  if (block == RuntimeBlock::kSideTable && catalog.types[id].role != trace::TypeRole::kSideTable) {
    catalog.edit_type(id).role = trace::TypeRole::kSideTable;
  }
  if ((block == RuntimeBlock::kTask || block == RuntimeBlock::kTaskStack) && !catalog.types[id].is_library) {
    trace::Type& task = catalog.edit_type(id);
    task.is_library = true;
    task.release_advice = "cancel the Task before its owner is dropped, or write [weak self] in it";
  }
  return id;
}

}  // namespace heapscope::readers::swift
