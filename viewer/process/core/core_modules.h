#pragma once

#include <gelf.h>

#include <functional>
#include <string>
#include <vector>

#include "process/core/core_file.h"
#include "process/image.h"

namespace heapscope::process {

// Where the files that a core names are looked for.
struct FilePlaces {
  std::string root;  // a folder that stands for "/" of the process, tried before our own; or empty
  std::function<std::vector<std::string>(const std::string& build_id)> paths_of;  // further candidates; or null
};

struct CoreModule {
  Descriptor duplicate() const { return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)); }

  std::string path;  // as the process knew it, which is not to be trusted
  uint64_t bias = 0;
  Range range;
  std::vector<GElf_Phdr> loads;

  // The file that the process loaded. Failing that, its first page from the core, which still tells the build id and
  // where the data lies.
  Descriptor file;
  bool has_whole_file = false;
  std::string note;  // for the user, if the file is missing or could not be checked by build id
};

// The executable and the libraries, by address. A core has the first page of each, which identifies it.
std::vector<CoreModule> find_core_modules(const CoreFile& core, Memory& dumped, const FilePlaces& places);

}  // namespace heapscope::process
