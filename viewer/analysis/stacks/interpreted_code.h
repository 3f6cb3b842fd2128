#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "names/known_code.h"
#include "trace/model/catalog.h"

namespace heapscope::analysis {

// The interpreted frames of a trace, and what they reveal about whose code something is, beyond what its path says.
// Each answer is kProgram where they reveal nothing.
class InterpretedCode {
 public:
  explicit InterpretedCode(const trace::Catalog& catalog);

  bool has(trace::FrameId frame) const { return module_ != 0 && catalog_.frames[frame].module == module_; }

  // What lies in an environment from which the interpreter ran code is installed.
  names::CodeOwner owner_by_folder(std::string_view path) const;

  // Libraries compile code from strings, such as a dataclass's methods. It is the program's only if it also ran with
  // no code from a file outside it, as under `python -c`.
  names::CodeOwner owner_by_callers(trace::FrameId frame) const {
    return frame < is_generated_.size() && is_generated_[frame] ? names::CodeOwner::kRuntime
                                                                : names::CodeOwner::kProgram;
  }

 private:
  const trace::Catalog& catalog_;
  trace::ModuleId module_ = 0;
  std::set<std::string> installed_folders_;
  std::vector<bool> is_generated_;  // by frame
};

}  // namespace heapscope::analysis
