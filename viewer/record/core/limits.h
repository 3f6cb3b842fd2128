#pragma once

#include <string>

#include "support/descriptor.h"

// The recorder lives under the hard limits of the program's user.
namespace heapscope::record {

// Whether a new descriptor may be kept for as long as a process lives. There may be more processes than descriptors, so
// most of the limit is left to what the recording cannot do without.
bool can_spare(const Descriptor& descriptor);

// To append to a failure, since a lack of address space shows in many ways that do not name it. Empty without a limit.
std::string address_space_hint();

}  // namespace heapscope::record
