#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "record/control/protocol.h"
#include "support/descriptor.h"

namespace heapscope::record {

// A request from the owner of a process, who waits for the reply.
struct ControlRequest {
  void answer(std::string_view trace) const;
  void refuse(std::string_view why) const;

  Descriptor caller;
  int pid = 0;
  RequestKind kind = RequestKind::kMark;
  std::string name;
};

// The recorder's end of control/protocol.h. It never blocks.
class ControlServer {
 public:
  ControlServer();

  // Takes requests about a process, until `close`. Does nothing if it does so already.
  void open(int pid);
  void close(int pid) { sockets_.erase(pid); }

  std::vector<ControlRequest> take_requests();

 private:
  void admit_callers();

  Descriptor poller_;
  absl::flat_hash_map<int, Descriptor> sockets_;  // by pid
  std::vector<ControlRequest> silent_;            // admitted, and not yet heard
};

}  // namespace heapscope::record
