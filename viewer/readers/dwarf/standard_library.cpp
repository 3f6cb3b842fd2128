#include "readers/dwarf/standard_library.h"

#include <fmt/core.h>

#include <algorithm>

namespace heapscope::readers::native {
namespace {

// A Rust set is a map to a value of no size.
trace::TypeId rust_map_id(TypeTable& types, std::string_view family, const Die& key, const Die& value) {
  return types.storage_id(Language::kRust,
                          types.of(value).size == 0
                              ? fmt::format("{}Set<{}>", family, types.spell(key))
                              : fmt::format("{}Map<{}, {}>", family, types.spell(key), types.spell(value)));
}

}  // namespace

bool is_cpp_container(std::string_view library_name) {
  return std::find(std::begin(kCppContainers), std::end(kCppContainers), library_name) != std::end(kCppContainers);
}

bool is_rust_counted_block(std::string_view library_name) {
  return library_name == "alloc::rc::RcInner" || library_name == "alloc::rc::RcBox" ||
         library_name == "alloc::sync::ArcInner";
}

trace::TypeId rust_buffer_id(TypeTable& types, std::string_view container, NativeType* element) {
  if (!element) return types.storage_id(Language::kRust, container);
  types.id(*element);  // so that its layout can be asked for
  return types.storage_id(Language::kRust, fmt::format("{}<{}>", container, types.name(*element)));
}

trace::TypeId rust_table_id(TypeTable& types, NativeType& entry) {
  std::vector<Member> pair = members_of(entry.die);
  if (pair.size() != 2 || !entry.die.name().starts_with('(')) return rust_buffer_id(types, "HashTable", &entry);
  return rust_map_id(types, "Hash", pair[0].die.type(), pair[1].die.type());
}

trace::TypeId rust_node_id(TypeTable& types, NativeType& node) {
  if (node.library_name == "alloc::collections::linked_list::Node") {
    return rust_buffer_id(types, "LinkedList", &types.of(first_type_argument(node.die)));
  }
  if (!node.library_name.starts_with("alloc::collections::btree::node::")) return 0;
  return rust_map_id(types, "BTree", type_argument(node.die, "K"), type_argument(node.die, "V"));
}

}  // namespace heapscope::readers::native
