#include "readers/gobject/types.h"

#include <fmt/core.h>

#include "readers/common/reader.h"

namespace heapscope::readers::gobject {
namespace {

using trace::Strength;

constexpr uint64_t kBoxedType = 72, kParamType = 76, kObjectType = 80, kLargestFundamental = 1020;
constexpr uint64_t kStructAlignment = 16;

// The end of a TypeNode, which is the same in every version. A derived GType is the address of its node.
struct NodeTail {
  uint64_t data;
  uint32_t name;
  uint64_t type_data, interfaces, prerequisites, self, parent;
};
constexpr uint64_t kTailOffsets[] = {32, 24};  // the second from 2.84 on

// Within a node's data.
constexpr uint64_t kClassInitOffset = 32, kClassDataOffset = 48, kClassOffset = 56, kSizesOffset = 64;

std::optional<NodeTail> read_node_tail(Heap& heap, uint64_t node) {
  for (const uint64_t offset : kTailOffsets) {
    if (const auto tail = heap.read<NodeTail>(node + offset); tail && tail->self == node) return tail;
  }
  return std::nullopt;
}

InstanceType base_object() {
  return {.name = "GObject",
          .instance_size = 24,
          .is_object = true,
          .fields = {{.name = "g_type_instance", .type = "GTypeInstance", .offset = 0, .size = 8},
                     {.name = "ref_count", .type = "guint", .offset = 8, .size = 4},
                     {.name = "qdata", .type = "GData*", .offset = 16, .size = 8, .strength = Strength::kStrong}}};
}

}  // namespace

const InstanceType* Types::find(uint64_t gtype, int depth) {
  constexpr int kDeepest = 256;
  const auto [entry, is_new] = types_.try_emplace(gtype);
  std::optional<InstanceType>& type = entry->second;
  if (is_new && depth < kDeepest) {
    if (gtype == kObjectType) type = base_object();
    if (gtype > kLargestFundamental) type = read_node(gtype, depth);
    if (type) describe(*type);
  }
  return type ? &*type : nullptr;
}

std::string_view Types::boxed_name(uint64_t gtype) {
  if (const auto known = boxed_names_.find(gtype); known != boxed_names_.end()) return known->second;
  const std::optional<NodeTail> tail =
      heap_.block_at(gtype) != trace::kNoNode ? read_node_tail(heap_, gtype) : std::nullopt;
  if (!tail || tail->parent != kBoxedType) return {};
  return boxed_names_[gtype] = glib_.quark_text(tail->name);
}

std::optional<InstanceType> Types::read_node(uint64_t node, int depth) {
  const std::optional<NodeTail> tail = read_node_tail(heap_, node);
  if (!tail) return std::nullopt;
  const uint32_t sizes = half_word_at(heap_, tail->data + kSizesOffset);
  InstanceType type{.name = glib_.quark_text(tail->name), .private_size = sizes >> 16, .instance_size = sizes & 0xffff};
  if (type.name.empty() || type.instance_size == 0) return std::nullopt;

  const InstanceType none;
  const InstanceType* found = find(tail->parent, depth + 1);
  const InstanceType& parent = found != nullptr ? *found : none;
  if (parent.private_size > type.private_size || parent.instance_size > type.instance_size) return std::nullopt;
  type.is_object = parent.is_object;
  type.starts_floating = parent.starts_floating || type.name == "GInitiallyUnowned";

  const uint64_t own_private = type.private_size - parent.private_size;
  const LoadedModule* module = heap_.module_at(word_at(heap_, tail->data + kClassInitOffset));
  // GLib frees the class data of a kind of property when it makes the class. The pointer stays, and would hold whatever
  // block comes to lie there.
  if (tail->parent == kParamType && module != nullptr && file_name(*module).starts_with("libgobject-2.0.") &&
      word_at(heap_, tail->data + kClassOffset) != 0) {
    heap_.explain(tail->data + kClassDataOffset, kWordSize);
  }
  type.is_library = module == nullptr || heap_.is_library(*module);
  add_fields(type, module, type.name + "Private", {0, own_private}, 0);
  for (trace::Field field : parent.fields) {
    field.offset += own_private;
    if (field.declared_in.empty()) field.declared_in = parent.name;
    field.is_library |= parent.is_library;
    type.fields.push_back(std::move(field));
  }
  for (const auto& [offset, field] : parent.pointers) type.pointers.push_back({offset + own_private, field});
  for (const Range part : parent.undeclared)
    type.undeclared.push_back({part.begin + own_private, part.end + own_private});
  add_fields(type, module, type.name,
             {type.private_size + parent.instance_size, type.private_size + type.instance_size}, type.private_size);
  return type;
}

// `part` is what one class adds. A struct of that name with another size is an unrelated one.
void Types::add_fields(InstanceType& type, const LoadedModule* module, const std::string& struct_name, Range part,
                       uint64_t struct_offset) {
  if (part.size() == 0) return;
  const trace::Type* declared = nullptr;
  for (const std::string& name : {"_" + struct_name, struct_name}) {
    if (declared != nullptr || module == nullptr || !module->file->describes_types()) break;
    declared = debug_information_.find_struct(*module->file, name);
  }
  if (declared == nullptr || struct_offset + declared->size > part.end ||
      struct_offset + round_up(declared->size, kStructAlignment) < part.end) {
    type.fields.push_back(
        {.name = "(no debug information)", .type = struct_name, .offset = part.begin, .size = part.size()});
    type.undeclared.push_back(part);
    return;
  }
  for (trace::Field field : declared->fields) {
    field.offset += struct_offset;
    if (field.offset < part.begin || field.offset + field.size > part.end) continue;
    for (uint64_t at = 0; field.strength == Strength::kRaw && at + kWordSize <= field.size; at += kWordSize) {
      const bool is_element = field.size != kWordSize && field.type.ends_with(']');
      const std::string name = field.size == kWordSize ? field.name
                               : is_element            ? fmt::format("{}[{}]", field.name, at / kWordSize)
                                                       : fmt::format("{}+{}", field.name, at);
      type.pointers.push_back(
          {field.offset + at, heap_.catalog().intern_field(name, is_element ? trace::kElement : 0)});
    }
    type.fields.push_back(std::move(field));
  }
}

void Types::describe(InstanceType& type) {
  type.id = heap_.catalog().intern_type(kLanguage, type.name);
  if (heap_.catalog().types[type.id].has_layout) return;
  trace::Type& entry = heap_.catalog().edit_type(type.id);
  entry.kind = "class";
  entry.weaken_advice = "hold it with g_set_weak_pointer or a GWeakRef";
  entry.is_library = type.is_library;
  entry.has_layout = true;
  entry.size = entry.stride = type.instance_size;
  entry.alignment = kWordSize;
  entry.header_size = type.private_size;
  for (trace::Field field : type.fields) {
    const bool is_private = field.offset < type.private_size;
    if (!is_private) field.offset -= type.private_size;
    (is_private ? entry.header_fields : entry.fields).push_back(std::move(field));
  }
}

void Types::mark_weak(const InstanceType& type, uint64_t offset) {
  trace::Type& entry = heap_.catalog().edit_type(type.id);
  const bool is_private = offset < type.private_size;
  for (trace::Field& field : is_private ? entry.header_fields : entry.fields) {
    if (field.offset == offset - (is_private ? 0 : type.private_size) && field.size == kWordSize) {
      field.strength = Strength::kWeak;
    }
  }
}

// An instance points at its class, the class at its type's node, and the node's data back at the class.
bool Types::looks_like_instance(uint64_t address) {
  const uint64_t type_class = word_at(heap_, address);
  if (block_starting_at(heap_, type_class, kWordSize) == trace::kNoNode) return false;
  const uint64_t gtype = word_at(heap_, type_class);
  // GObject itself has no node at that address. Its class has a list and then its methods.
  if (gtype == kObjectType) return heap_.module_at(word_at(heap_, type_class + 2 * kWordSize)) != nullptr;
  return heap_.block_at(gtype) != trace::kNoNode && std::ranges::any_of(kTailOffsets, [&](uint64_t offset) {
           return word_at(heap_, word_at(heap_, gtype + offset) + kClassOffset) == type_class;
         });
}

const InstanceType* Types::of_block(const trace::Block& block) {
  constexpr uint64_t kLargestInstance = 2 << 16;  // both of its sizes have 16 bits
  if (least_size(block) > kLargestInstance) return nullptr;
  for (uint64_t offset = 0; offset + kWordSize <= block.size; offset += kStructAlignment) {
    if (is_walked(block) && !looks_like_instance(block.address + offset)) continue;
    const uint64_t gtype = word_at(heap_, word_at(heap_, block.address + offset));
    const InstanceType* type = gtype != 0 && gtype % 4 == 0 ? find(gtype) : nullptr;
    if (type == nullptr || type->private_size != offset || !block_fits(block, offset + type->instance_size)) continue;
    // A cell of a list may start with a class too, but goes on with an address.
    constexpr uint32_t kHighestCount = 1 << 24;
    const uint32_t count = half_word_at(heap_, block.address + offset + kWordSize);
    if (!is_walked(block) || !type->is_object || (count > 0 && count < kHighestCount)) return type;
  }
  return nullptr;
}

}  // namespace heapscope::readers::gobject
