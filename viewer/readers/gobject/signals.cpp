#include "readers/gobject/signals.h"

#include <fmt/core.h>

#include <tuple>

#include "symbols/demangle.h"

namespace heapscope::readers::gobject {
namespace {

using trace::kNoNode;
using trace::Strength;

// One table maps an instance to a 32-bit count and, from the next word on, one of these for each signal.
struct HandlerList {
  uint32_t signal;
  uint64_t first, last_before, last_after;
};

struct Handler {
  uint64_t number, next, previous;
  uint32_t detail, signal, ref_count, flags;
  uint64_t closure, instance;
};

// It lies behind a private header. A GCClosure has its callback next.
struct Closure {
  static constexpr uint64_t kHeaderSize = 32, kNotifierSize = 16;
  uint32_t bits;
  uint64_t marshal, data, notifiers;  // {data, function} each: guards, then finalisers, then those for invalidation

  uint32_t ref_count() const { return bits & 0x7fff; }
  uint32_t guards() const { return (bits >> 16 & 1) * 2; }
  uint32_t finalisers() const { return bits >> 17 & 3; }
  uint32_t notifier_count() const { return guards() + finalisers() + (bits >> 19 & 0xff); }
};

class SignalScan {
 public:
  SignalScan(Heap& heap, Glib& glib, const Instances& instances, const ObjectData& data)
      : heap_(heap), glib_(glib), instances_(instances), data_(data) {}

  // Returns false, and changes nothing, unless the lists are those of the instance's handlers.
  bool read(const Instance& instance, uint64_t lists) {
    const uint64_t count = half_word_at(heap_, lists);
    const NodeId lists_node = block_starting_at(heap_, lists, kWordSize + count * sizeof(HandlerList));
    if (lists_node == kNoNode || lists_node == instance.node) return false;
    std::vector<std::pair<NodeId, Handler>> handlers;
    for (uint64_t index = 0; index < count; index++) {
      uint64_t at = word_at(heap_, lists + kWordSize + index * sizeof(HandlerList) + offsetof(HandlerList, first));
      for (; at != 0; at = handlers.back().second.next) {
        const NodeId node = block_starting_at(heap_, at, sizeof(Handler));
        const std::optional<Handler> handler = heap_.read<Handler>(at);
        if (node == kNoNode || !handler || handler->instance != instance.address ||
            handlers.size() == heap_.blocks().size()) {
          return false;
        }
        handlers.emplace_back(node, *handler);
      }
    }
    own_whole(instance.node, lists_node, 0);
    for (const auto& [node, handler] : handlers) {
      own_whole(instance.node, node, field_of(handler));
      read_closure(instance, node, handler.closure);
    }
    return true;
  }

  const LayoutCheck& closures() const { return closures_; }

 private:
  void own_whole(NodeId owner, NodeId storage, trace::StringId field) {
    if (storage_ == 0) storage_ = storage_type(heap_.catalog(), kLanguage, "signal handlers");
    own_whole_storage(heap_, owner, 0, storage, storage_, field);
  }

  trace::StringId field_of(const Handler& handler) {
    trace::StringId& field = fields_[std::pair(handler.signal, handler.detail)];
    if (field != 0) return field;
    std::string name = glib_.signal_name(handler.signal);
    if (name.empty()) name = std::to_string(handler.signal);
    if (handler.detail != 0) name += "::" + glib_.public_quark_name(handler.detail);
    return field = heap_.catalog().intern(fmt::format("signal \"{}\"", name));
  }

  trace::TypeId closure_type(uint64_t callback) {
    const LoadedModule* module = heap_.module_at(callback);
    trace::TypeId& id = closure_types_[module != nullptr ? callback : 0];
    if (id != 0) return id;
    const std::string function = symbols::demangle(function_at(heap_, callback));
    id = heap_.catalog().intern_type(kLanguage, function.empty() ? "GClosure" : "GClosure of " + function);
    trace::Type& type = heap_.catalog().edit_type(id);
    type.kind = "closure";
    type.role = trace::TypeRole::kClosure;
    type.weaken_advice = "connect with g_signal_connect_object, which takes no reference";
    if (module == nullptr || function.empty()) return id;
    const std::vector<symbols::SourceLocation> calls = module->file->locate(callback - module->bias + 1);
    if (!calls.empty()) std::tie(type.file, type.line) = std::tie(calls.back().file, calls.back().line);
    return id;
  }

  void read_closure(const Instance& instance, NodeId handler, uint64_t address) {
    const NodeId node = heap_.block_at(address);
    const std::optional<Closure> closure = heap_.read<Closure>(address);
    if (node == kNoNode || !closure) return;
    const trace::Block& block = heap_.blocks()[node];
    const bool fits = closures_.count(block.address + Closure::kHeaderSize == address);
    heap_.add_edge(handler, 0, node, 0, fits && closure->ref_count() == 1 ? Strength::kStrong : Strength::kRaw);
    if (!fits || !heap_.claim(node)) return;
    const bool has_callback = block.size >= Closure::kHeaderSize + sizeof(Closure) + kWordSize;
    heap_.set_type(node, closure_type(has_callback ? word_at(heap_, address + sizeof(Closure)) : 0));

    // The data is owned only if a finaliser will be called for it. The notifiers repeat it, and the instance.
    Strength strength = data_.is_watched(address, closure->data) ? Strength::kWeak : Strength::kUnowned;
    const NodeId notifiers = block_starting_at(heap_, closure->notifiers);
    uint64_t count = notifiers != kNoNode ? heap_.blocks()[notifiers].size / Closure::kNotifierSize : 0;
    if (count > 0 && is_walked(heap_.blocks()[notifiers])) count = std::min<uint64_t>(count, closure->notifier_count());
    own_storage(heap_, node, address + offsetof(Closure, notifiers), notifiers, storage_);
    for (uint64_t index = 0; index < count; index++) {
      const uint64_t slot = closure->notifiers + index * Closure::kNotifierSize, argument = word_at(heap_, slot);
      const bool is_finaliser = index >= closure->guards() && index < closure->guards() + closure->finalisers();
      if (is_finaliser && argument == closure->data && strength != Strength::kStrong) {
        strength = instances_.strength(glib_, argument, word_at(heap_, slot + kWordSize));
      }
      if (argument == closure->data ||
          (!is_finaliser && (argument == instance.address || data_.is_watched(address, argument)))) {
        heap_.explain(slot, kWordSize);
      }
    }
    heap_.add_edge(node, address + offsetof(Closure, data), heap_.block_at(closure->data),
                   heap_.catalog().intern("data"), strength);
  }

  Heap& heap_;
  Glib& glib_;
  const Instances& instances_;
  const ObjectData& data_;
  LayoutCheck closures_{"GObject's closures", "it is not known whether a handler owns its data"};
  trace::TypeId storage_ = 0;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, trace::StringId> fields_;
  absl::flat_hash_map<uint64_t, trace::TypeId> closure_types_;
};

}  // namespace

void read_signal_handlers(Heap& heap, Glib& glib, const Instances& instances, const ObjectData& data,
                          Containers& containers) {
  SignalScan scan(heap, glib, instances, data);
  LayoutCheck check("GObject's signal handlers", "an object that has one counts as reachable");
  for (const uint64_t pointer : glib.gobject_pointers()) {
    const std::optional<HashTable> table = containers.take_hash_table(block_starting_at(heap, pointer));
    if (!table) continue;
    for (const HashTable::Entry& entry : table->entries) {
      const Instance* instance = instances.at(entry.key.value);
      if (instance != nullptr && check.count(scan.read(*instance, entry.value.value))) continue;
      // A second table is the set of all handlers.
      const NodeId node = block_starting_at(heap, entry.key.value, sizeof(Handler));
      if (node != kNoNode && entry.key.value == entry.value.value &&
          instances.at(word_at(heap, entry.key.value + offsetof(Handler, instance))) != nullptr) {
        heap.add_edge(table->node, 0, node, 0, Strength::kUnowned);
      } else {
        containers.add_entry(*table, entry);
      }
    }
  }
  check.report(heap);
  scan.closures().report(heap);
}

}  // namespace heapscope::readers::gobject
