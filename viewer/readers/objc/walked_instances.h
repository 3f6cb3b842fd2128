#pragma once

#include "readers/objc/classes.h"

namespace heapscope::readers::objc {

// Gives each walked block that holds an instance the tag that a hook would have given it.
void tag_walked_instances(Heap& heap, Classes& classes);

}  // namespace heapscope::readers::objc
