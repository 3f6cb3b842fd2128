#include "record/recording/recording.h"

#include <ctime>

#include "readers/all_readers.h"

namespace heapscope::record {
namespace {

trace::Catalog catalog_with(const trace::Settings& settings) {
  trace::Catalog catalog;
  catalog.settings = settings;
  catalog.settings.started_at = std::time(nullptr);
  return catalog;
}

}  // namespace

Recording::Recording(Descriptor file, const trace::Settings& settings)
    : catalog(catalog_with(settings)),
      writer(std::move(file), catalog),
      stacks(catalog),
      symbolizer(catalog),
      inspector(catalog, readers::all_readers(catalog)) {}

void Recording::note_size(protocol::Word extent, uint64_t size) {
  // Beyond this many, rounding is a negligible part of blocks so large.
  constexpr size_t kMaxLargeSizes = 1 << 16;
  if (size < small_sizes_seen_.size()) {
    small_sizes_seen_[size] = true;
  } else if (large_sizes_seen_.size() == kMaxLargeSizes || !large_sizes_seen_.insert(size).second) {
    return;
  }
  catalog.block_sizes.push_back({size, size + protocol::slack_of(extent, size)});
}

void Recording::settle_names() {
  symbolizer.finish();
  inspector.type_stacks(stacks.take_new_stacks(), symbolizer.modules());
}

}  // namespace heapscope::record
