#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/policy/suppression_list.h"
#include "trace/digest.h"

namespace heapscope::web {

using Details = std::multimap<std::string, std::string>;

// Answers the page's questions about one trace, exactly and as they come. For one thread at a time.
// A question that has no answer throws Error.
class Session {
 public:
  // `programs` are patterns for Reader::choose_programs, and `wrappers` for Reader::declare_wrappers.
  Session(std::string path, std::string source_folder, std::vector<analysis::Suppression> suppressions,
          std::vector<std::string> programs = {}, std::vector<std::string> wrappers = {});
  ~Session();

  std::string answer(std::string_view question, const Details& details);

  // Reads the trace again if it has grown. Returns a number that changes whenever it has.
  uint64_t refresh();

  // Of the process that the details name, which must be running.
  int running_pid(const Details& details) const;

 private:
  class Reading;

  std::string path_;
  std::string source_folder_;
  std::vector<analysis::Suppression> suppressions_;
  std::vector<std::string> programs_;
  std::vector<std::string> wrappers_;
  uint64_t file_size_ = 0;
  trace::Reader reader_;
  trace::Digest digest_;
  std::unique_ptr<Reading> reading_;
};

}  // namespace heapscope::web
