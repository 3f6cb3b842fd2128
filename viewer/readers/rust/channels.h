#pragma once

#include "readers/dwarf/walk.h"

// The channels of the standard library and of the crates that share their design, known by their members. A slot keeps
// the bytes of a message that was taken long ago, so only its state can say whether it owns anything.
namespace heapscope::readers::native {

// For a queue of messages, or for an end of a channel that counts its ends. Null for any other type.
ShapePointer make_rust_channel_shape(TypeTable& types, NativeType& type);

// Registers the block with the CountChecker, if it is such a channel's and has this type.
const Counted* adopt_rust_channel(Walk& walk, NodeId node, NativeType& counter);

}  // namespace heapscope::readers::native
