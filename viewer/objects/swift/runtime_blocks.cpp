#include "objects/swift/runtime_blocks.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "objects/swift/images.h"
#include "support/text.h"

namespace heapscope::objects::swift {
namespace {

bool mentions(std::string_view function, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(),
                     [&](auto word) { return function.find(word) != std::string_view::npos; });
}

}  // namespace

RuntimeBlock runtime_block_of(const trace::Catalog& catalog, trace::StackId stack) {
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const trace::Frame& frame = catalog.frames[catalog.stacks[stack].frame];
    if (frame.locations.empty()) break;
    const std::string_view function = catalog.text(frame.locations.back().function);
    if (function.starts_with("operator new") || function.ends_with("swift_slowAlloc")) continue;
    if (!function.starts_with("swift") && !function.starts_with("_swift") && !function.starts_with("__swift")) break;
    if (mentions(function, {"allocateSideTable", "formWeakReference"})) return RuntimeBlock::kSideTable;
    if (mentions(function, {"swift_task_create"})) return RuntimeBlock::kTask;
    if (mentions(function, {"StackAllocator", "swift_task_alloc"})) return RuntimeBlock::kTaskStack;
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

}  // namespace heapscope::objects::swift
