#include "hooks/lsan_callbacks.h"

#include <algorithm>
#include <string_view>

#include "session/session.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

int (*lsan_is_turned_off)();

void* find_callback(const char* name, uint64_t in_executable) {
  if (in_executable != 0) return reinterpret_cast<void*>(Image::first()->l_addr + in_executable);
  return find_definition(name, Image::first()).address;
}

}  // namespace

void find_lsan_callbacks() {
  const protocol::LsanCallbacks known = recorder_link.header().lsan_callbacks;
  lsan_is_turned_off = reinterpret_cast<int (*)()>(find_callback(protocol::kLsanIsTurnedOff, known.is_turned_off));
  const auto default_suppressions = reinterpret_cast<const char* (*)()>(
      find_callback(protocol::kLsanDefaultSuppressions, known.default_suppressions));
  const char* list = default_suppressions != nullptr ? default_suppressions() : nullptr;
  for (std::string_view rest = list != nullptr ? list : ""; !rest.empty();) {
    const std::string_view piece(rest.data(), std::min(rest.size(), protocol::kMaxTextBytes));
    emit(protocol::LsanSuppressions{}, piece);
    rest.remove_prefix(piece.size());
  }
}

void ask_if_leak_check_is_off() {
  if (lsan_is_turned_off == nullptr || !is_traced_process()) return;
  emit(protocol::LsanCall{.function = protocol::LsanFunction::kIsTurnedOff, .size = lsan_is_turned_off() != 0});
}

}  // namespace heapscope::preload
