#pragma once

#include <string>

#include "record/control/protocol.h"

namespace heapscope::record {

struct Answer {
  std::string name;   // of the new mark
  std::string trace;  // the path of the trace that holds it
};

// Has the recorder of a traced process end a generation, with a snapshot if that is wanted. An empty name stands for
// "mark 1", "snapshot 2" and so on. Returns when a Reader that is opened next finds it in the trace.
// Throws Error, with the cause and the remedy.
Answer ask_recorder(int pid, RequestKind kind, const std::string& name = "");

}  // namespace heapscope::record
