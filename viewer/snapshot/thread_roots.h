#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "snapshot/heap.h"
#include "snapshot/idle_workers.h"

namespace heapscope::snapshot {

// The words of one thread that point at blocks: in its frames, its registers and its thread-local storage. It gives
// each a root, and unwinds the thread only once there is one that needs it.
class ThreadRoots {
 public:
  ThreadRoots(Heap& heap, const StoppedThread& thread);

  Range stack() const { return stack_; }      // all of the thread's own; empty if it is not known
  Range storage() const { return storage_; }  // at least its thread-local variables and its descriptor

  // Where its frames have ended. Empty while it runs on another stack, when nothing says how much of its own is in use.
  Range unused_stack() const;

  // kNoNode for a word that keeps nothing alive.
  NodeId root_of_word(uint64_t slot, NodeId target);
  void add_registers();

 private:
  std::string label() const;
  void look_at_frames();
  NodeId root_in_frames(size_t innermost, uint64_t word, NodeId target);

  Heap& heap_;
  const StoppedThread& thread_;
  Range stack_, storage_;

  const CallStack* calls_ = nullptr;
  const WorkerPool* idle_in_ = nullptr;
  std::map<uint64_t, size_t> frame_by_end_;
  std::vector<NodeId> root_of_frame_;
};

}  // namespace heapscope::snapshot
