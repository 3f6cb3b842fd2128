#include "readers/dwarf/thread_words.h"

#include <algorithm>

#include "names/known_code.h"
#include "names/names.h"
#include "readers/common/reader.h"
#include "support/text.h"

namespace heapscope::readers::native {

bool ThreadWords::point_into(Range range) {
  if (!words_) {
    constexpr uint64_t kDeepestLook = 1 << 20;
    words_.emplace();
    auto add = [this](uint64_t word) {
      if (heap_.block_at(word) != trace::kNoNode || heap_.module_at(word)) words_->push_back(word);
    };
    for (const StoppedThread& thread : heap_.process().threads) {
      for (const uint64_t word : thread.registers) add(word);
      for (const uint64_t word : stack_words(heap_, thread, kDeepestLook)) add(word);
    }
    std::sort(words_->begin(), words_->end());
  }
  auto first = std::lower_bound(words_->begin(), words_->end(), range.begin);
  return first != words_->end() && *first < range.end;
}

bool ThreadWords::is_any_destroying() {
  for (const StoppedThread& thread : heap_.process().threads) {
    for (const Frame& frame : heap_.call_stack_of(thread).frames) {
      if (frame.module == nullptr || !frame.module->file->describes_types()) continue;
      for (const symbols::SourceLocation& call : frame.module->file->locate(frame.address + 1 - frame.module->bias)) {
        const std::string function = names::short_function(call.function);
        const bool is_librarys = names::owner_of_source(call.file) == names::CodeOwner::kRuntime;
        if (is_librarys && contains_any(function, {"_Destroy", "_destroy", "_destruct_at_end", "clear", "erase"}))
          return true;
      }
    }
  }
  return false;
}

bool ThreadWords::may_be_clearing(NodeId storage) {
  if (is_destroying_ == false) return false;
  const trace::Block& block = heap_.blocks()[storage];
  if (!point_into({block.address, block.address + block.size + 1})) return false;
  if (!is_destroying_) is_destroying_ = is_any_destroying();
  return *is_destroying_;
}

}  // namespace heapscope::readers::native
