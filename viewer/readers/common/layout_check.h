#pragma once

#include <string>
#include <utility>

#include "readers/common/reader.h"

namespace heapscope::readers {

// Counts how a runtime's private records of one kind fit the layouts that a reader knows. A record that does not fit is
// left to the word scan, so what it points at stays reachable. A single record may have been caught in the middle of a
// change; if none fits, the runtime has another layout, and the user is told.
class LayoutCheck {
 public:
  // The note reads "`records` have a layout that heapscope does not know, so `consequence`".
  LayoutCheck(std::string records, std::string consequence)
      : records_(std::move(records)), consequence_(std::move(consequence)) {}

  bool count(bool fits) {
    (fits ? has_fit_ : has_misfit_) = true;
    return fits;
  }

  // After an attach the parts of a record may be older than the trace, and then it does not fit for that reason.
  void report(Heap& heap) const {
    if (has_fit_ || !has_misfit_ || heap.process().has_unknown_blocks) return;
    heap.note(records_ + " have a layout that heapscope does not know, so " + consequence_);
  }

 private:
  std::string records_;
  std::string consequence_;
  bool has_fit_ = false;
  bool has_misfit_ = false;
};

}  // namespace heapscope::readers
