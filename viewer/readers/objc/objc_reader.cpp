#include "readers/objc/objc_reader.h"

#include "readers/common/layout_check.h"
#include "readers/objc/collections.h"
#include "readers/objc/objfw_tables.h"
#include "readers/objc/start_up.h"
#include "readers/objc/walked_instances.h"

namespace heapscope::readers {
namespace objc {
namespace {

uint32_t count_of(Heap& heap, const Instance& instance) {
  const auto [offset, bias] = protocol::objc::count_place(instance.type->is_objfw);
  return half_word_at(heap, instance.address - kHeaderSize + offset) + bias;
}

void read_ivars(Heap& heap, Classes& classes, const Instance& instance) {
  for (const Ivar& ivar : instance.type->ivars) {
    const uint64_t slot = instance.address + ivar.offset;
    if (ivar.type.size != kWordSize || heap.is_explained(slot)) continue;
    const uint64_t value = word_at(heap, slot);
    const NodeId target = heap.block_at(value);
    if (target == instance.node && value != instance.address) {
      heap.explain(slot, kWordSize);  // its inline contents
    } else if (target != trace::kNoNode && ivar.field != 0) {
      heap.add_edge(instance.node, slot, target, ivar.field,
                    ivar.strength == trace::Strength::kStrong ? classes.owning(value) : ivar.strength);
    }
  }
}

}  // namespace
}  // namespace objc

void ObjcReader::read(Heap& heap) {
  weak_captures_.clear();
  const LoadedModule* runtime = module_named(heap, "libobjfwrt.");
  if (runtime == nullptr) runtime = module_named(heap, "libobjc.");
  if (runtime == nullptr) return;

  objc::Classes classes(heap);
  if (heap.has_walked_blocks()) objc::tag_walked_instances(heap, classes);
  LayoutCheck class_check("Objective-C's classes", "their objects have no fields and no counts");
  // Also the classes that have no instance left.
  for (const ObjectTag& tag : heap.process().tags) {
    if (tag.runtime != Runtime::kObjc) continue;
    const objc::Class* type = classes.at(tag.handle);
    if (class_check.count(type != nullptr)) classes.describe(*type, tag.offset, tag.type);
  }
  class_check.report(heap);

  std::vector<objc::Instance> instances;
  LayoutCheck header_check("the headers of Objective-C's objects", "they have no counts");
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    const objc::Class* type = classes.of_block(node);
    if (type == nullptr || !heap.claim(node)) continue;
    const objc::Instance& instance =
        instances.emplace_back(objc::Instance{node, heap.blocks()[node].address + heap.tag(node).offset, type});
    if (heap.tag(node).offset != objc::kHeaderSize) continue;
    // A count is 0 only during -dealloc, and a huge one is some other word.
    constexpr uint32_t kHighestCount = 1 << 24;
    const uint32_t count = objc::count_of(heap, instance);
    header_check.count(count > 0 && count <= kHighestCount);
    if (count <= kHighestCount) heap.set_counts({.node = node, .strong = count, .manual = true});
  }
  header_check.report(heap);
  // A collection explains slots of other instances too.
  objc::Collections collections(heap, classes);
  for (const objc::Instance& instance : instances) collections.read(instance);
  for (const objc::Instance& instance : instances) objc::read_ivars(heap, classes, instance);
  if (objc::is_objfw_runtime(*runtime)) weak_captures_ = objc::read_objfw_tables(heap, classes, *runtime);
  objc::set_start_up_blocks_apart(heap, classes, *runtime);
}

}  // namespace heapscope::readers
