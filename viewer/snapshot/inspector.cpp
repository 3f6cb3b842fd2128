#include "snapshot/inspector.h"

#include <utility>

#include "snapshot/finished_threads.h"
#include "snapshot/heap.h"
#include "snapshot/roots.h"
#include "snapshot/word_scan.h"

namespace heapscope::snapshot {

Inspector::Inspector(trace::Catalog& catalog, std::vector<std::unique_ptr<ObjectReader>> readers)
    : catalog_(catalog), readers_(std::move(readers)) {}

Inspector::~Inspector() = default;

void Inspector::type_stacks(std::span<const trace::StackId> stacks, std::span<symbols::ModuleFile* const> modules) {
  for (const auto& reader : readers_) reader->type_stacks(catalog_, stacks, modules);
}

Inspection Inspector::inspect(StoppedProcess process, const std::function<void()>& let_go) {
  AddressSpace space = divide_address_space(process);
  add_stacks_of_finished_threads(process, space, catalog_);
  for (const auto& reader : readers_) reader->add_blocks(process);
  Heap heap(std::move(process), catalog_);
  ScannedEdges scanned;
  if (!heap.blocks().empty()) {
    for (const auto& reader : readers_) reader->read(heap);
    scanned = scan_words(heap, Roots(heap, space).ranges());
    for (const auto& reader : readers_) reader->review(heap, scanned);
  }
  heap.memory().finish_reading_ahead();
  let_go();
  for (const LoadedModule& module : heap.process().modules) {
    if (const std::string missing = module.file->missing_debug_file(); !missing.empty()) {
      heap.note(module.file->path() + " lacks some types and inlined calls, since its debug information needs " +
                missing + ", which is missing or of another build");
    }
  }
  std::vector<std::string> notes = heap.notes();
  return {std::move(heap).finish(std::move(scanned)), std::move(notes), std::move(space)};
}

}  // namespace heapscope::snapshot
