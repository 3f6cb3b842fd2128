#pragma once

#include "snapshot/address_space.h"
#include "trace/model/catalog.h"

namespace heapscope::snapshot {

// A thread that has ended keeps its stack until it is joined, and its pthread_t points into that stack. So the stack is
// added to the process's blocks, and is lost like any other once no handle is left. It takes its call stack and its
// age from the block that pthread_create allocated; a thread without a known one gets no block.
void add_stacks_of_finished_threads(StoppedProcess& process, const AddressSpace& space, trace::Catalog& catalog);

}  // namespace heapscope::snapshot
