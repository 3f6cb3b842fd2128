#include "readers/swift/swift_reader.h"

#include <algorithm>

#include "readers/swift/dispatch_cache.h"
#include "readers/swift/dropped_locals.h"
#include "readers/swift/images.h"
#include "readers/swift/object_graph.h"
#include "readers/swift/runtime_blocks.h"
#include "symbols/swift_demangler.h"

namespace heapscope::readers {
namespace {

bool runs_swift(const Heap& heap) {
  const std::vector<LoadedModule>& modules = heap.process().modules;
  const auto is_swift = [](const LoadedModule& module) { return swift::has_swift_code(module.file); };
  return std::any_of(modules.begin(), modules.end(), is_swift);
}

}  // namespace

void SwiftReader::read(Heap& heap) {
  if (!runs_swift(heap)) return;
  if (!symbols::can_demangle_swift()) heap.note("Swift functions keep their mangled names, since no swiftc is on PATH");
  swift::add_objects(heap);
  swift::explain_cached_continuations(heap);
}

void SwiftReader::review(Heap& heap, ScannedEdges& scanned) {
  if (runs_swift(heap)) swift::keep_dropped_locals(heap, scanned);
}

void SwiftReader::type_stacks(trace::Catalog& catalog, std::span<const trace::StackId> stacks,
                              std::span<symbols::ModuleFile* const> modules) {
  if (std::none_of(modules.begin(), modules.end(), swift::has_swift_code)) return;
  for (const trace::StackId stack : stacks) {
    trace::TypeId type = swift::type_of(swift::runtime_block_of(catalog, stack, modules), catalog);
    if (type == 0) type = swift::buffer_type_of(catalog, stack);
    if (type != 0) catalog.stack_types.push_back({stack, type});
  }
}

}  // namespace heapscope::readers
