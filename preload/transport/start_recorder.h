#pragma once

#include "protocol/handshake.h"

namespace heapscope::preload {

// For plain preload: runs `heapscope record`, which is installed beside this library, so that it is no child of the
// program. Its socket listens when this returns.
bool start_recorder(const protocol::Connection& connection, char* connection_variable, char** environment);

}  // namespace heapscope::preload
