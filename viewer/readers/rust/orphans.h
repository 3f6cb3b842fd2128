#pragma once

#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {

// An Rc or Arc that nothing reachable points at has no pointer to give it a type, and a walked one has no stack either.
// Each is tried against the types that the program keeps in one, and gets the type that fits its contents best. Such a
// block has leaked in any case, so a wrong guess cannot make a leak of it. This comes after the word scan, whose edges
// it replaces with those that it finds. No block is left to claim afterwards.
void adopt_rust_orphans(Walk& walk, ScannedEdges& scanned);

}  // namespace heapscope::readers::native
