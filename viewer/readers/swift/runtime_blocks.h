#pragma once

#include <cstdint>

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

// The blocks that the runtime allocates without swift_allocObject. Only their stacks tell them apart.
enum class RuntimeBlock : uint8_t { kNone, kSideTable, kTask, kTaskStack, kBookkeeping };

RuntimeBlock runtime_block_of(const trace::Catalog& catalog, trace::StackId stack);
trace::TypeId type_of(RuntimeBlock block, trace::Catalog& catalog);

// Foundation counts some of its objects by hand, for its C half. Whether this is one that it made for itself, and not
// one that the program asked for.
bool is_foundations_own(Heap& heap, const trace::Block& object);

}  // namespace heapscope::readers::swift
