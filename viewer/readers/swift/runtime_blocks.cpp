#include "readers/swift/runtime_blocks.h"

#include <string_view>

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

trace::TypeId type_of(RuntimeBlock block, trace::Catalog& catalog) {
  static constexpr std::string_view kNames[] = {"", "side table", "async task", "async frames", "Swift runtime data"};
  if (block == RuntimeBlock::kNone) return 0;
  const trace::TypeId id = catalog.intern_type(kLanguage, kNames[static_cast<size_t>(block)]);
  if (block == RuntimeBlock::kSideTable && catalog.types[id].role != trace::TypeRole::kSideTable) {
    catalog.edit_type(id).role = trace::TypeRole::kSideTable;
  }
  return id;
}

}  // namespace heapscope::readers::swift
