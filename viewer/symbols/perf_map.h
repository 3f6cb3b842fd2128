#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/descriptor.h"
#include "support/range_map.h"
#include "symbols/module_file.h"

namespace heapscope::symbols {

// The names that a JIT compiler gives its code, in /tmp/perf-PID.map. Each line has a start and a size in hexadecimal,
// and a name. The file grows as the process runs, or is written whole at some time, and a later line replaces earlier
// ones.
class PerfMap {
 public:
  struct Writer {
    int pid = 0;  // as the process knows it
    uid_t user = 0;
    time_t started = 0;
    std::shared_ptr<const Descriptor> root;  // null if it is ours
  };

  explicit PerfMap(Writer writer) : writer_(std::move(writer)) {}

  // Reads what has been written since the last call.
  void catch_up();

  std::optional<SourceLocation> locate(uint64_t return_address) const;

 private:
  struct Code {
    uint64_t begin, end;
    std::string name;
  };

  Descriptor open_file() const;
  void add(std::string_view line);

  Writer writer_;
  RangeMap<Code> code_;
  uint64_t bytes_read_ = 0;
  std::string last_line_;  // by which a file that was written anew is told from one that grew
};

}  // namespace heapscope::symbols
