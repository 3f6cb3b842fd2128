#pragma once

#include <cstdint>

#include "trace/model/catalog.h"

namespace heapscope::readers::swift {

// The blocks that the runtime allocates without swift_allocObject. Only their stacks tell them apart.
enum class RuntimeBlock : uint8_t { kNone, kSideTable, kTask, kTaskStack, kBookkeeping };

RuntimeBlock runtime_block_of(const trace::Catalog& catalog, trace::StackId stack);
trace::TypeId type_of(RuntimeBlock block, trace::Catalog& catalog);

}  // namespace heapscope::readers::swift
