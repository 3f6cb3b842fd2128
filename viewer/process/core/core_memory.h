#pragma once

#include <map>

#include "process/image.h"
#include "support/descriptor.h"

namespace heapscope::process {

// Memory that is pieced together from files: a core, and the modules that have what it omits.
class CoreMemory : public Memory {
 public:
  // The range is at `offset` in the file, which must outlive this. What was added earlier stays.
  void add(Range range, const Descriptor& file, uint64_t offset, bool is_written);

  size_t read(uint64_t address, std::span<std::byte> into) override;
  void add_written_parts(const Mapping& mapping, Range range, std::vector<Range>& parts) override;

  bool has(uint64_t address) const;

 private:
  struct Piece {
    Range range;
    int file;
    uint64_t offset;
    bool is_written;  // by the program, perhaps; otherwise it is as in the module's file
  };

  std::map<uint64_t, Piece> pieces_;  // by their ends
  RangeSet missing_ = everything();

  static RangeSet everything();
};

}  // namespace heapscope::process
