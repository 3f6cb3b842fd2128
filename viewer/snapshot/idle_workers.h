#pragma once

#include <array>
#include <string_view>

#include "snapshot/heap.h"

namespace heapscope::snapshot {

// A runtime whose threads wait for jobs. Between two jobs, a worker's frames and registers are full of words that the
// last job left there, and the worker will never use them.
struct WorkerPool {
  std::string_view library;                // how the name of its file starts
  std::string_view root;                   // the name of an idle worker in a path
  std::array<std::string_view, 2> waits;   // how the names start of the functions in which its workers wait
  std::array<std::string_view, 2> makers;  // and of those that allocate what a worker needs for itself
  std::string_view job_runner;  // and of one that holds a job, whose last call may be such a wait; if there is one
};

// The pool of a thread that waits with nothing but the runtime's and libc's code on its stack, or null.
const WorkerPool* pool_of_idle_worker(const CallStack& stack);

// Whether an idle worker's pointer to the block may be a live one, and not left over from a job.
bool may_be_workers_own(Heap& heap, const WorkerPool& pool, NodeId block);

}  // namespace heapscope::snapshot
