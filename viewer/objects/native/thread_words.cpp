#include "objects/native/thread_words.h"

#include <algorithm>

namespace heapscope::objects::native {

bool ThreadWords::point_into(Range range) {
  if (!words_) {
    constexpr uint64_t kDeepestLook = 1 << 20;
    words_.emplace();
    auto add = [this](uint64_t word) {
      if (heap_.block_at(word) != trace::kNoNode || heap_.module_at(word)) words_->push_back(word);
    };
    for (const StoppedThread& thread : heap_.process().threads) {
      std::for_each(thread.registers.begin(), thread.registers.end(), add);
      const Mapping* stack = heap_.address_space().mapping_at(thread.stack_pointer);
      uint64_t end = stack ? std::min(stack->range.end, thread.stack_pointer + kDeepestLook) : 0;
      for (uint64_t slot = round_up(thread.stack_pointer, kWordSize); slot < end; slot += kWordSize) {
        add(heap_.read<uint64_t>(slot).value_or(0));
      }
    }
    std::sort(words_->begin(), words_->end());
  }
  auto first = std::lower_bound(words_->begin(), words_->end(), range.begin);
  return first != words_->end() && *first < range.end;
}

}  // namespace heapscope::objects::native
