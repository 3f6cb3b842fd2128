#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "process/image.h"
#include "support/descriptor.h"

namespace heapscope::process {

// What the headers and notes of an ELF core say, as Linux (fs/binfmt_elf.c) and gdb (linux-tdep.c) write them. The
// command line is left out, since it may have secrets.
struct CoreFile {
  // Throws Error, which calls the file `name`, if it is damaged or is not a core of this processor.
  CoreFile(const Descriptor& file, const std::string& name);

  // A mapping. The kernel lists all, and gdb only those that it dumps.
  struct Segment {
    Range range;
    uint32_t flags = 0;  // PF_R, PF_W, PF_X; gdb calls every mapping readable
    uint64_t offset = 0;
    uint64_t dumped = 0;   // how many of its first bytes were to be written
    uint64_t present = 0;  // and how many of those the file has
  };

  struct MappedFile {
    Range range;
    uint64_t offset = 0;
    std::string path;
  };

  std::vector<Segment> segments;  // ascending, and apart both in memory and in the file
  std::vector<MappedFile> files;  // ascending and apart
  std::vector<StoppedThread> threads;
  std::map<uint64_t, uint64_t> auxiliary_vector;
  int pid = 0;
  int signal = 0;
  bool waits_for_events = false;  // a thread is in a call of epoll or io_uring
  bool is_cut = false;
};

}  // namespace heapscope::process
