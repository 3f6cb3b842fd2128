#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

// The blocks that the runtime allocates without swift_allocObject. Only their stacks tell them apart.
enum class RuntimeBlock : uint8_t { kNone, kSideTable, kTask, kTaskStack, kContinuation, kBookkeeping };

// `modules` is indexed by ModuleId.
RuntimeBlock runtime_block_of(const trace::Catalog& catalog, trace::StackId stack,
                              std::span<symbols::ModuleFile* const> modules);
trace::TypeId type_of(RuntimeBlock block, trace::Catalog& catalog);
trace::TypeId task_type(trace::Catalog& catalog, std::string_view name);

// Whether a type is one of the standard library's pointers that allocate a buffer.
bool is_buffer_pointer(std::string_view name);
trace::TypeId buffer_type(trace::Catalog& catalog, std::string_view pointer_type);

// For memory from the `allocate` of such a pointer, which the debug information shows even where it was inlined; else
// 0.
trace::TypeId buffer_type_of(trace::Catalog& catalog, trace::StackId stack);

// Foundation counts some of its objects by hand, for its C half. Whether this is one that it made for itself, and not
// one that the program asked for.
bool is_foundations_own(Heap& heap, const trace::Block& object);

}  // namespace heapscope::readers::swift
