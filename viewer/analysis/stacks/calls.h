#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "names/known_code.h"
#include "trace/model/catalog.h"

namespace heapscope::analysis {

using FunctionId = uint32_t;  // 0 is the unknown function of an empty stack

using names::CodeOwner;

// One line of a stack. A frame is several calls where functions were inlined.
struct Call {
  trace::FrameId frame = 0;
  trace::ModuleId module = 0;
  trace::Location location;  // all zero if it has no name
  FunctionId function = 0;
  CodeOwner origin = CodeOwner::kRuntime;
  bool is_wrapper = false;           // only hands out memory: operator new, xmalloc, PyMem_Malloc
  bool is_declared_wrapper = false;  // by Catalog::wrappers; all that it calls is passed over with it
  bool is_interpreted = false;
};

// A stack shows its calls of the highest rank, and folds the others. Those without a rank are always shown: the
// program's own wrappers, unless declared, are only inferred.
std::optional<int> folding_rank(const Call& call);

// The frames of a trace as calls, and the responsible call of each stack.
class Calls {
 public:
  explicit Calls(const trace::Catalog& catalog);

  const trace::Catalog& catalog() const { return catalog_; }

  std::span<const Call> of_frame(trace::FrameId frame) const {  // innermost first; never empty
    return {calls_.data() + first_call_[frame], calls_.data() + first_call_[frame + 1]};
  }
  std::vector<const Call*> of_stack(trace::StackId stack) const;  // innermost first

  // The innermost call that is no wrapper: of the program's own code if the stack has any, else of an installed
  // program or library, else of a runtime. Within each, a call with a name is preferred, and outside the program's own
  // code an interpreted one most of all.
  const Call& responsible(trace::StackId stack) const { return calls_[responsible_[stack]]; }

  // Functions are the same if their names are, and for interpreted ones their files. A frame without a name is a
  // function of its own: "libz.so.1+0x4f2a".
  size_t function_count() const { return functions_.size(); }
  const Call& first_call_of(FunctionId function) const { return calls_[functions_[function]]; }
  std::string function_name(FunctionId function) const;
  std::string stable_name(FunctionId function) const;  // without an address, so that it survives a rebuild

 private:
  void find_responsible_calls();

  const trace::Catalog& catalog_;
  std::vector<Call> calls_;            // the first stands for the empty stack
  std::vector<uint32_t> first_call_;   // for each frame, and one past the last
  std::vector<uint32_t> functions_;    // the first call of each
  std::vector<uint32_t> responsible_;  // for each stack
};

}  // namespace heapscope::analysis
