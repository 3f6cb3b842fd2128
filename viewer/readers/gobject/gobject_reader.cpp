#include "readers/gobject/gobject_reader.h"

#include <utility>

#include "readers/gobject/mini_objects.h"
#include "readers/gobject/signals.h"
#include "readers/gobject/sources.h"
#include "readers/gobject/values.h"

namespace heapscope::readers {
namespace gobject {
namespace {

using trace::Strength;

Instances find_instances(Heap& heap, Glib& glib, Types& types) {
  Instances instances;
  LayoutCheck check("GObject's types", "its objects have no fields and no counts");
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    const trace::Block& block = heap.blocks()[node];
    const InstanceType* type =
        is_walked(block) || glib.maker_of(node) == Glib::Maker::kInstance ? types.of_block(block) : nullptr;
    if (heap.tag(node).runtime == Runtime::kGObject && types.boxed_name(heap.tag(node).handle).empty())
      check.count(type != nullptr);
    if (type == nullptr || !heap.claim(node)) continue;
    heap.set_type(node, type->id);
    instances.add({node, block.address + type->private_size, type});
  }
  check.report(heap);
  return instances;
}

void read_fields(Heap& heap, Types& types, const Instances& instances, const ObjectData& data,
                 const Instance& instance) {
  const uint64_t block = heap.blocks()[instance.node].address;
  for (const auto& [offset, field] : instance.type->pointers) {
    const bool is_weak = data.weak_slots().contains(block + offset);
    if (is_weak) types.mark_weak(*instance.type, offset);
    const NodeId target = heap.block_at(word_at(heap, block + offset));
    if (target == instance.node && word_at(heap, block + offset) != instance.address) {
      heap.explain(block + offset, kWordSize);  // the way to its private data
    } else if (target != trace::kNoNode) {
      heap.add_edge(instance.node, block + offset, target, field, is_weak ? Strength::kWeak : Strength::kRaw);
    }
  }
  // Among objects that start floating, such as widgets and GStreamer's elements, a child points at its parent without
  // owning it. Where no field has a name, such a pointer cannot be told from any other, so none is called a cycle.
  if (!instance.type->starts_floating) return;
  for (const Range part : instance.type->undeclared) {
    for (uint64_t slot = block + round_up(part.begin, kWordSize); slot < block + part.end; slot += kWordSize) {
      const Instance* target = instances.at(word_at(heap, slot));
      if (target != nullptr && target->type->starts_floating && !data.weak_slots().contains(slot)) {
        heap.add_edge(instance.node, slot, target->node, 0, Strength::kUnowned);
      }
    }
  }
}

// GLib's array of quarks is read without a lock, so when it grows, GLib abandons the old one on purpose.
void set_old_quark_arrays_apart(Heap& heap, Glib& glib) {
  constexpr uint64_t kGrowth = 2048 * kWordSize;
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    const trace::Block& block = heap.blocks()[node];
    if (block.size < kGrowth || !block_fits(block, round_down(block.size, kGrowth))) continue;
    if (!is_walked(block) && glib.maker_of(node) != Glib::Maker::kGlib) continue;
    const std::string first = heap.read_string(word_at(heap, block.address + kWordSize));
    if (word_at(heap, block.address) == 0 && !first.empty() && first == glib.quark_text(1))
      heap.set_runtime_owned(node);
  }
}

}  // namespace
}  // namespace gobject

void GObjectReader::read(Heap& heap) {
  const LoadedModule* library = module_named(heap, "libglib-2.0.");
  if (library == nullptr) return;
  gobject::Glib glib(heap, *library, module_named(heap, "libgobject-2.0."));
  gobject::Types types(heap, glib, debug_information_);
  // Also the types that have no instance left.
  for (const ObjectTag& tag : heap.process().tags) {
    if (tag.runtime == Runtime::kGObject) types.find(tag.handle);
  }

  const gobject::Instances instances = gobject::find_instances(heap, glib, types);
  gobject::Containers containers(heap, glib, instances);
  gobject::ObjectData data(heap, glib, instances, containers);
  for (const gobject::Instance& instance : instances.all()) {
    if (instance.type->is_object) data.read(instance);
  }
  for (const gobject::Instance& instance : instances.all())
    gobject::read_fields(heap, types, instances, data, instance);
  weak_globals_ = gobject::add_weak_references(heap, data);
  gobject::read_signal_handlers(heap, glib, instances, data, containers);
  gobject::Records records(heap, instances);
  gobject::read_mini_objects(heap, types, records);
  gobject::read_values(heap, glib, records);
  gobject::read_sources(heap, glib, records, containers);
  containers.read_unclaimed();
  data.report_unknown_layouts();
  gobject::set_old_quark_arrays_apart(heap, glib);
}

void GObjectReader::review(Heap& heap, ScannedEdges& scanned) {
  gobject::settle_weak_globals(heap, scanned, std::exchange(weak_globals_, {}));
}

}  // namespace heapscope::readers
