#include "runtimes/common/hook_support.h"

#include <utility>

namespace heapscope::preload {
namespace {

const char* early_remarks[4];
size_t early_remark_count;

}  // namespace

void remark(const char* line) {
  if (Thread* thread = busy_thread()) {
    thread->ring.write(protocol::Note{protocol::Severity::kRemark}, line);
  } else if (early_remark_count < std::size(early_remarks)) {
    early_remarks[early_remark_count++] = line;
  }
}

void send_early_remarks() {
  for (const char* line : std::span(early_remarks, std::exchange(early_remark_count, 0))) {
    emit(protocol::Note{protocol::Severity::kRemark}, line);
  }
}

}  // namespace heapscope::preload
