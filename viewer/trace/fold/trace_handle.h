#pragma once

#include <mutex>
#include <string>

#include "support/descriptor.h"

namespace heapscope::trace {

// The file that has the trace's name, and the locks by which readers know of its recorder. For any thread.
class TraceHandle {
 public:
  explicit TraceHandle(const Descriptor& file);

  std::string path() const;  // by now, since the user may have moved it

  void show_recorder();                     // from then on, Reader::is_live
  void set_completing(bool is_completing);  // readers wait meanwhile, as a program may end before its trace

  // Both throw Error. The successor has no name, where the file system allows that, until it takes the trace's.
  class Successor {
   public:
    explicit Successor(const TraceHandle& trace);
    Successor(Successor&&) = delete;
    ~Successor();

    Descriptor duplicate() const;

   private:
    friend TraceHandle;
    std::string own_path_;
    bool has_name_ = false;
    Descriptor file_;
  };
  void replace_with(Successor& successor);

  Descriptor reopen_for_reading() const;

 private:
  void apply_locks(const Descriptor& file) const;

  mutable std::mutex mutex_;
  Descriptor file_;  // holds the locks
  Descriptor by_name_;
  bool shows_recorder_ = false;
  bool is_completing_ = false;
};

}  // namespace heapscope::trace
