#pragma once

#include <cstdint>

#include "transport/ring_writer.h"

// A server that forks for each client never runs its children's code, so each of them would learn the same hundreds of
// rules. Instead they report the return addresses that lacked a rule, and the parent learns those rules before its next
// fork. Only addresses are passed on, since a wrong rule from another process could crash this one.
namespace heapscope::preload {

void start_giving_rule_hints();  // in a forked child
void give_rule_hint(uintptr_t return_address);
void follow_rule_hints(RingWriter& ring);

}  // namespace heapscope::preload
