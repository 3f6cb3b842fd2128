#include "readers/objc/walked_instances.h"

namespace heapscope::readers::objc {
namespace {

// A class that a compiler emitted lies in its module, and has a metaclass of the same name.
bool looks_like_class(Heap& heap, uint64_t address) {
  using Record = protocol::objc::Class<protocol::Remote>;
  const std::optional<Record> record = heap.read<Record>(address);
  const std::optional<Record> meta = record ? heap.read<Record>(record->isa) : std::nullopt;
  return meta && (record->info & Record::kIsClass) != 0 && (meta->info & Record::kIsMetaclass) != 0 &&
         heap.module_at(record->name) != nullptr && heap.read_string(record->name) == heap.read_string(meta->name);
}

// A private class goes by the name that the program's author knows, unless that would be the root's.
const std::string& public_name_of(const Class& type) {
  const auto is_private = [](const Class& one) { return one.is_library && protocol::objc::is_private_name(one.name); };
  const Class* known = &type;
  while (known->superclass != nullptr && is_private(*known)) known = known->superclass;
  return known->superclass != nullptr ? known->name : type.name;
}

}  // namespace

void tag_walked_instances(Heap& heap, Classes& classes) {
  absl::flat_hash_map<uint64_t, const Class*> class_at;
  absl::flat_hash_map<const Class*, uint32_t> tags;
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    const trace::Block& block = heap.blocks()[node];
    if (!is_walked(block) || heap.is_claimed(node)) continue;
    for (const uint32_t offset : {uint32_t{kHeaderSize}, uint32_t{0}}) {
      const uint64_t isa = offset < block.size ? word_at(heap, block.address + offset) : 0;
      if (heap.module_at(isa) == nullptr) continue;
      const auto [known, is_new] = class_at.try_emplace(isa);
      if (is_new && looks_like_class(heap, isa)) known->second = classes.at(isa);
      const Class* type = known->second;
      if (type == nullptr ||
          offset != (type->is_objfw || type->is_a("NSObject") || type->is_a("NSProxy") ? kHeaderSize : 0))
        continue;
      // The runtime's tables list classes too. An object's header has a count, and no address. A library's object may
      // keep its contents behind its variables.
      const bool has_header =
          offset == 0 || (heap.memory().mapping_at(word_at(heap, block.address)) == nullptr &&
                          heap.memory().mapping_at(word_at(heap, block.address + kWordSize)) == nullptr);
      const uint64_t size = offset + type->instance_size;
      if (!has_header || !(block_fits(block, size) || (type->is_library && offset != 0 && size < block.size))) continue;
      uint32_t& tag = tags[type];
      if (tag == 0)
        tag = heap.add_tag({Runtime::kObjc, isa, offset, heap.catalog().intern_type(kLanguage, public_name_of(*type))});
      heap.set_tag(node, tag);
      break;
    }
  }
}

}  // namespace heapscope::readers::objc
