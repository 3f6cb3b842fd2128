#include "readers/gobject/gobject_reader.h"

#include <algorithm>

#include "readers/gobject/signals.h"

namespace heapscope::readers {
namespace gobject {
namespace {

using trace::Strength;

Instances find_instances(Heap& heap, Glib& glib, Types& types) {
  Instances instances;
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    const trace::Block& block = heap.blocks()[node];
    const InstanceType* type = glib.maker_of(node) == Glib::Maker::kInstance ? types.of_block(block) : nullptr;
    if (type == nullptr || !heap.claim(node)) continue;
    heap.set_type(node, type->id);
    instances.add({node, block.address + type->private_size, type});
  }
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

void add_other_weak_slots(Heap& heap, const ObjectData& data) {
  std::vector<std::pair<uint64_t, const Instance*>> slots(data.weak_slots().begin(), data.weak_slots().end());
  std::sort(slots.begin(), slots.end());
  for (const auto& [slot, target] : slots) {
    if (target->type->name == "GBinding" && !heap.is_explained(slot) && heap.block_at(slot) != trace::kNoNode) {
      // A binding holds its own reference until one of its ends goes, and they know it by a weak reference alone.
      heap.add_edge(heap.block_at(slot), slot, target->node, 0, Strength::kUnowned);
    }
    add_weak_slot(heap, slot, target->node);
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
  gobject::ObjectData data(heap, glib, instances);
  for (const gobject::Instance& instance : instances.all()) {
    if (instance.type->is_object) data.read(instance);
  }
  for (const gobject::Instance& instance : instances.all())
    gobject::read_fields(heap, types, instances, data, instance);
  gobject::add_other_weak_slots(heap, data);
  gobject::Containers containers(heap, glib, instances);
  gobject::read_signal_handlers(heap, glib, instances, data, containers);
  containers.read_unclaimed();
}

}  // namespace heapscope::readers
