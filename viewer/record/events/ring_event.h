#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "protocol/events.h"
#include "trace/model/ids.h"

namespace heapscope::record {

// An event copied out of its ring, where the program can no longer change it. Its length is right for its kind; its
// fields may hold anything.
struct alignas(64) RingEvent {
  static constexpr uint32_t kInlineWords = 4;

  protocol::EventTag kind = protocol::EventTag::kWrap;
  uint16_t ring = 0;
  trace::StackId stack = 0;
  uint32_t sequence = 0;
  union {
    protocol::Word words[kInlineWords] = {};
    const std::string* body;  // of an event with text: its fields, then the padded text
  };

  template <typename Fields>
  Fields as() const {
    Fields fields;
    constexpr bool kHasText =
        Fields::kKind >= protocol::EventTag::kFirstWithText && Fields::kKind < protocol::EventTag::kFirstWithStack;
    static_assert(kHasText || protocol::kWordsOf<Fields> <= kInlineWords);
    std::memcpy(&fields, kHasText ? static_cast<const void*>(body->data()) : words, sizeof fields);
    return fields;
  }

  template <typename Fields>
  std::string_view text() const {
    return body->c_str() + protocol::kWordsOf<Fields> * sizeof(protocol::Word);
  }
};
static_assert(sizeof(RingEvent) == 64);

}  // namespace heapscope::record
