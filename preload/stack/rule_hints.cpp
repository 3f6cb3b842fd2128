#include "stack/rule_hints.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "platform/glibc/loader.h"
#include "platform/glibc/threads.h"
#include "stack/modules.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

bool gives_hints;
uint32_t hints_followed;

}  // namespace

void start_giving_rule_hints() { gives_hints = true; }

void give_rule_hint(uintptr_t return_address) {
  if (!gives_hints || !recorder_link.is_up()) return;
  RuleHints& hints = recorder_link.rule_hints();
  hints.return_addresses[hints.count++ % std::size(hints.return_addresses)] = return_address;
}

void follow_rule_hints(RingWriter& ring) {
  // Another thread could unload the module of an address that is on none of our stacks.
  if (!is_single_threaded() || is_list_of_objects_changing()) return;
  const RuleHints& hints = recorder_link.rule_hints();
  const uint32_t count = hints.count, slots = std::size(hints.return_addresses);
  const bool gave_hints = std::exchange(gives_hints, false);
  for (uint32_t index = count - std::min(count - hints_followed, slots); index != count; ++index) {
    const uintptr_t address = hints.return_addresses[index % slots];
    if (object_holding(reinterpret_cast<void*>(address - 1)) != nullptr) modules.rule_for(address, ring);
  }
  gives_hints = gave_hints;
  hints_followed = count;
}

}  // namespace heapscope::preload
