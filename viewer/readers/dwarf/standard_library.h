#pragma once

#include <string_view>

#include "readers/dwarf/type_table.h"

// What allocation stacks and the walk over objects both know about the standard libraries, so that they give a block
// the same name.
namespace heapscope::readers::native {

inline constexpr std::string_view kCppContainers[] = {"std::vector",
                                                      "std::deque",
                                                      "std::list",
                                                      "std::forward_list",
                                                      "std::map",
                                                      "std::multimap",
                                                      "std::set",
                                                      "std::multiset",
                                                      "std::unordered_map",
                                                      "std::unordered_set",
                                                      "std::unordered_multimap",
                                                      "std::unordered_multiset"};
bool is_cpp_container(std::string_view library_name);

bool is_rust_counted_block(std::string_view library_name);  // the counts and the value of an Rc or Arc
constexpr uint64_t rust_value_offset(uint64_t alignment) { return std::max(2 * kWordSize, alignment); }

trace::TypeId rust_buffer_id(TypeTable& types, std::string_view container, NativeType* element);
trace::TypeId rust_table_id(TypeTable& types, NativeType& entry);
trace::TypeId rust_node_id(TypeTable& types, NativeType& node);  // 0 if it is no container's node

}  // namespace heapscope::readers::native
