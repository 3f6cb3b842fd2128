#pragma once

#include "readers/dwarf/walk.h"

// Wakers, and the tasks of Tokio and of async-task, which smol and async-std build on. Every pointer to a task has lost
// the type of its future, but the functions in the task's vtable were made for that type.
namespace heapscope::readers::native {

// For a waker, a pointer to a task, Tokio's list of tasks or its task itself. Null for any other type.
ShapePointer make_rust_task_shape(TypeTable& types, NativeType& type);

// Claims the tasks and the channels. Call it first, since their stacks and the pointers to them say less about their
// types.
void adopt_rust_tasks(Walk& walk);

}  // namespace heapscope::readers::native
