#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "trace/model/catalog.h"

namespace heapscope::web {

// The source files that a trace names. A trace may come from a stranger and name anything, so a file is read only if,
// with its links followed, it is a regular text file of moderate size that has the name of source code.
class Sources {
 public:
  // With a `folder`, files are looked for only there, by the longest end of their path that exists.
  Sources(const trace::Catalog& catalog, std::string folder);

  // One whole file, by the name that the page has for it.
  std::string file_answer(std::string_view name) const;

  // Of every file, the lines around those that the trace names. Adds the files that it read to `included`.
  std::string excerpts_answer(std::vector<std::string>& included) const;

 private:
  struct Named {
    std::string path;
    std::set<uint32_t> lines;
  };
  struct Text {
    std::string path;
    std::vector<std::string> lines;
    std::string problem;  // why there are no lines
  };

  std::string locate(const std::string& path) const;
  Text read(const std::string& path) const;

  std::string folder_;
  std::map<std::string, Named, std::less<>> files_;
};

}  // namespace heapscope::web
