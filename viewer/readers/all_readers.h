#pragma once

#include <memory>
#include <vector>

#include "readers/common/reader.h"

namespace heapscope::readers {

// One reader for each runtime, in the order in which an Inspector is to run them.
std::vector<std::unique_ptr<ObjectReader>> all_readers(trace::Catalog& catalog);

}  // namespace heapscope::readers
