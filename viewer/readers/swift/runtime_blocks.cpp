#include "readers/swift/runtime_blocks.h"

#include <string_view>

#include "names/known_code.h"
#include "names/type_names.h"
#include "readers/swift/images.h"
#include "support/text.h"

namespace heapscope::readers::swift {
namespace {

// The compiler's code is in the namespace `swift` too. Only the runtime has this section, also where it is linked
// statically.
bool is_of_runtime(const symbols::ModuleFile* module) {
  return module != nullptr &&
         (names::is_file_of(names::Library::kSwift, module->path()) || module->has_section("swift5_backtrace"));
}

}  // namespace

RuntimeBlock runtime_block_of(const trace::Catalog& catalog, trace::StackId stack,
                              std::span<symbols::ModuleFile* const> modules) {
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const std::string_view function = function_of(catalog, catalog.stacks[stack].frame);
    if (function.starts_with("operator new") || function.ends_with("swift_slowAlloc")) continue;
    if (function.starts_with("_dispatch_continuation_alloc")) return RuntimeBlock::kContinuation;
    if (!function.starts_with("swift") && !function.starts_with("_swift") && !function.starts_with("__swift")) break;
    if (!is_of_runtime(modules[catalog.frames[catalog.stacks[stack].frame].module])) break;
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

trace::TypeId task_type(trace::Catalog& catalog, std::string_view name) {
  const trace::TypeId id = catalog.intern_type(kLanguage, name);
  if (catalog.types[id].is_library) return id;
  trace::Type& task = catalog.edit_type(id);
  task.is_library = true;
  task.release_advice = "cancel the Task before its owner is dropped, or write [weak self] in it";
  return id;
}

trace::TypeId type_of(RuntimeBlock block, trace::Catalog& catalog) {
  switch (block) {
    case RuntimeBlock::kNone:
      return 0;
    case RuntimeBlock::kSideTable: {
      const trace::TypeId id = catalog.intern_type(kLanguage, "side table");
      if (catalog.types[id].role != trace::TypeRole::kSideTable)
        catalog.edit_type(id).role = trace::TypeRole::kSideTable;
      return id;
    }
    case RuntimeBlock::kTask:
      return task_type(catalog, "async task");
    case RuntimeBlock::kTaskStack:
      return storage_type(catalog, kLanguage, "async frames");
    case RuntimeBlock::kContinuation:
      return storage_type(catalog, kLanguage, "dispatch_continuation");
    default:
      return catalog.intern_type(kLanguage, "Swift runtime data");
  }
}

bool is_buffer_pointer(std::string_view name) {
  name = name.substr(0, name.find('<'));
  return name == "UnsafeMutableRawBufferPointer" || name == "UnsafeMutableBufferPointer" ||
         name == "UnsafeMutablePointer";
}

trace::TypeId buffer_type(trace::Catalog& catalog, std::string_view pointer_type) {
  return storage_type(catalog, kLanguage, std::string(pointer_type) + " storage");
}

trace::TypeId buffer_type_of(trace::Catalog& catalog, trace::StackId stack) {
  constexpr std::string_view kStatic = "static Swift.";
  std::string_view pointer;
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    for (const trace::Location& location : catalog.frames[catalog.stacks[stack].frame].locations) {
      const std::string_view function = catalog.text(location.function);
      if (function == "swift_slowAlloc") continue;
      const size_t end = function.find(".allocate(");
      if (!function.starts_with(kStatic) || end == function.npos)
        return pointer.empty() ? 0 : buffer_type(catalog, pointer);
      const std::string_view type = function.substr(kStatic.size(), end - kStatic.size());
      if (is_buffer_pointer(type)) pointer = type;
    }
    if (catalog.frames[catalog.stacks[stack].frame].locations.empty()) break;
  }
  return 0;
}

}  // namespace heapscope::readers::swift
