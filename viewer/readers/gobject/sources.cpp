#include "readers/gobject/sources.h"

#include <absl/container/btree_map.h>

#include "symbols/demangle.h"

namespace heapscope::readers::gobject {
namespace {

// As in gmain.h.
struct SourceRecord {
  static constexpr uint32_t kIsActive = 1;
  uint64_t callback, callback_functions, functions;
  uint32_t ref_count;
  uint64_t context;
  uint32_t priority, flags, id;
  uint64_t descriptors, previous, next, name, private_data;
};

// Of g_source_set_callback.
struct CallbackRecord {
  uint32_t ref_count;
  uint64_t function, data, destroy;
};

class SourceScan {
 public:
  SourceScan(Heap& heap, Glib& glib, Records& records) : heap_(heap), glib_(glib), records_(records) {}

  bool find() {
    for (NodeId node = 0; node < heap_.blocks().size(); node++) {
      const trace::Block& block = heap_.blocks()[node];
      if (heap_.is_claimed(node) || block.size < sizeof(SourceRecord) || !glib_.may_have_made(node)) continue;
      if (!is_walked(block) && glib_.creator_of(node) != "g_source_new") continue;
      const SourceRecord source = heap_.read<SourceRecord>(block.address).value_or(SourceRecord{});
      if (!Records::is_count(source.ref_count) || heap_.module_at(source.functions) == nullptr) continue;
      if (is_walked(block) && !is_confirmed(source)) continue;
      records_.add(node, "GSource", source.ref_count);
      sources_.emplace(node, source);
    }
    return !sources_.empty();
  }

  void read(Containers& containers) {
    for (const auto& [node, source] : sources_) {
      const uint64_t address = heap_.blocks()[node].address;
      heap_.explain(address + offsetof(SourceRecord, previous), 2 * kWordSize);
      if (has_own_callback(source)) read_callback(node, source.callback);
      const NodeId context = block_starting_at(heap_, source.context);
      if (context == trace::kNoNode) continue;
      heap_.add_edge(node, address + offsetof(SourceRecord, context), context, name("context"),
                     trace::Strength::kUnowned);
      if ((source.flags & SourceRecord::kIsActive) != 0) {
        heap_.add_edge(context, 0, node, heap_.catalog().intern_field("sources[*]", trace::kElement),
                       trace::Strength::kStrong);
      }
      if (heap_.claim(context)) read_context(context, containers);
    }
    explain_ends_of_lists();
  }

 private:
  trace::StringId name(std::string_view text) { return heap_.catalog().intern(text); }

  const SourceRecord* source_at(uint64_t address) const {
    const auto found = sources_.find(heap_.block_at(address));
    return found != sources_.end() ? &found->second : nullptr;
  }

  bool has_own_callback(const SourceRecord& source) {
    const NodeId callback = block_starting_at(heap_, source.callback);
    return callback != trace::kNoNode && block_fits(heap_.blocks()[callback], sizeof(CallbackRecord)) &&
           glib_.holds(source.callback_functions) &&
           heap_.module_at(word_at(heap_, source.callback + offsetof(CallbackRecord, function))) != nullptr;
  }

  // Without a stack, a source is distinguished from other structs by its private data, and by a callback or a context.
  bool is_confirmed(const SourceRecord& source) {
    const bool is_attached = source.id != 0 && block_starting_at(heap_, source.context) != trace::kNoNode;
    return block_starting_at(heap_, source.private_data) != trace::kNoNode &&
           (has_own_callback(source) || (is_attached && source.callback == 0 && source.callback_functions == 0));
  }

  void read_callback(NodeId source, uint64_t address) {
    const CallbackRecord callback = heap_.read<CallbackRecord>(address).value_or(CallbackRecord{});
    const NodeId node = heap_.block_at(address);
    if (!heap_.claim(node)) return;
    const std::string function = symbols::demangle(function_at(heap_, callback.function));
    heap_.set_type(node, records_.type_named(function.empty() ? "GSourceCallback" : "GSourceCallback of " + function));
    heap_.add_edge(source, heap_.blocks()[source].address, node, name("callback"), trace::Strength::kStrong);
    // Without a destroy function the data may still be the callback's to free.
    const uint64_t slot = address + offsetof(CallbackRecord, data);
    if (glib_.is_unref(callback.destroy)) return records_.add_owner(node, slot, "data");
    heap_.add_edge(node, slot, heap_.block_at(callback.data), name("data"), trace::Strength::kRaw);
  }

  // Its table of sources by id points at them or, in GLib 2.84, at their ids.
  void read_context(NodeId context, Containers& containers) {
    heap_.set_type(context, records_.type_named("GMainContext"));
    const trace::Block& block = heap_.blocks()[context];
    for (uint64_t slot = block.address; slot + kWordSize <= block.address + block.size; slot += kWordSize) {
      const std::optional<HashTable> table = containers.take_hash_table(block_starting_at(heap_, word_at(heap_, slot)));
      if (!table) continue;
      for (const HashTable::Entry& entry : table->entries) {
        if (source_at(entry.value.value) == nullptr) containers.add_entry(*table, entry);
      }
    }
  }

  // For each priority there is a block of {first, last, priority}. In GLib 2.84, a list's cell comes before these.
  void explain_ends_of_lists() {
    constexpr uint64_t kEndsSize = 3 * kWordSize;
    for (NodeId node = 0; node < heap_.blocks().size(); node++) {
      const trace::Block& block = heap_.blocks()[node];
      const bool has_cell = block_fits(block, 2 * kEndsSize);
      if ((!has_cell && !block_fits(block, kEndsSize)) || heap_.is_claimed(node) || !glib_.may_have_made(node))
        continue;
      const uint64_t ends = block.address + (has_cell ? kEndsSize : 0);
      const SourceRecord* first = source_at(word_at(heap_, ends));
      const SourceRecord* last = source_at(word_at(heap_, ends + kWordSize));
      if (first != nullptr && last != nullptr && first->previous == 0 && last->next == 0 &&
          first->priority == half_word_at(heap_, ends + 2 * kWordSize)) {
        heap_.explain(ends, 2 * kWordSize);
      }
    }
  }

  Heap& heap_;
  Glib& glib_;
  Records& records_;
  absl::btree_map<NodeId, SourceRecord> sources_;
};

}  // namespace

void read_sources(Heap& heap, Glib& glib, Records& records, Containers& containers) {
  SourceScan scan(heap, glib, records);
  if (scan.find()) scan.read(containers);
}

}  // namespace heapscope::readers::gobject
