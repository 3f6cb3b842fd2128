#pragma once

#include "session/thread.h"

namespace heapscope::preload::python {

// An InterpreterStackWriter. The stack has each Python frame inside the native call of the interpreter that runs it.
void write_with_mixed_stack(Thread& thread, const AnyEvent& event, const Caller& caller);

}  // namespace heapscope::preload::python
