#include "objects/inspector.h"

#include <utility>

#include "objects/blocks/blocks_reader.h"
#include "objects/gobject/gobject_reader.h"
#include "objects/heap.h"
#include "objects/hooks_reader.h"
#include "objects/native/native_reader.h"
#include "objects/objc/objc_reader.h"
#include "objects/roots.h"
#include "objects/swift/swift_reader.h"
#include "objects/word_scan.h"

namespace heapscope::objects {

Inspector::Inspector(trace::Catalog& catalog) : catalog_(catalog) {
  // The first reader to claim a block describes it, so the order is: what the program declares, then the runtimes
  // (Swift, Objective-C, Blocks, GObject), then debug information.
  auto native = std::make_unique<NativeReader>(catalog);
  readers_.push_back(std::make_unique<HooksReader>());
  readers_.push_back(std::make_unique<SwiftReader>());
  readers_.push_back(std::make_unique<ObjcReader>());
  readers_.push_back(std::make_unique<BlocksReader>());
  readers_.push_back(std::make_unique<GObjectReader>(*native));
  readers_.push_back(std::move(native));
}

Inspector::~Inspector() = default;

void Inspector::type_stacks(std::span<const trace::StackId> stacks, std::span<symbols::ModuleFile* const> modules) {
  for (const auto& reader : readers_) reader->type_stacks(catalog_, stacks, modules);
}

trace::Snapshot Inspector::inspect(StoppedProcess process, const std::function<void()>& let_go) {
  Heap heap(std::move(process), catalog_);
  ScannedEdges scanned;
  if (!heap.blocks().empty()) {
    for (const auto& reader : readers_) reader->read(heap);
    add_other_roots(heap);
    scanned = scan_words(heap, find_root_ranges(heap));
    for (const auto& reader : readers_) reader->review(heap, scanned);
  }
  let_go();
  return std::move(heap).finish(std::move(scanned));
}

}  // namespace heapscope::objects
