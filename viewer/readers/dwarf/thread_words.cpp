#include "readers/dwarf/thread_words.h"

#include <algorithm>

#include "readers/common/reader.h"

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

}  // namespace heapscope::readers::native
