#pragma once

#include <string>

#include "support/descriptor.h"

namespace heapscope::record {

enum class IfExists { kRefuse, kReplace, kNumber };

// The file of a new trace, which only its owner can read.
class TraceFile {
 public:
  // An empty `pattern` gives PROGRAM.PID.heapscope, and %p in it stands for the pid. Throws Error.
  TraceFile(const std::string& pattern, const std::string& program, int pid, IfExists if_exists);
  ~TraceFile();

  // `current` is where the trace's writer last saw it. Returns that if the user has moved the trace, and otherwise the
  // path as it was typed.
  std::string path(const std::string& current) const;
  Descriptor take() { return std::move(file_); }

  // An older trace is replaced only now, when the recording is known to have begun.
  void keep();
  // Also happens unless `keep` is called, which leaves things as they were.
  void discard();

 private:
  bool create(const std::string& path);

  std::string path_;
  std::string created_;  // path_, or a file beside it; empty for a device or a pipe
  Descriptor file_;
  bool is_kept_ = false;
};

}  // namespace heapscope::record
