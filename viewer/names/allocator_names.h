#pragma once

#include <cstdint>
#include <string_view>

namespace heapscope::names {

// How much a function's name says that it only hands out memory.
enum class AllocatorHint : uint8_t {
  kNone,
  kVerb,       // it has the verb among its words: ngx_alloc, AllocateHeap, but also allocate_session
  kMention,    // it has a C allocation function among its words: zmalloc_usable, but also test_malloc_failure
  kConclusive  // it ends with one: xmalloc, PyMem_Realloc, g_malloc0_n. Or it is a language's own: operator new.
};

AllocatorHint allocator_hint(std::string_view short_name);

}  // namespace heapscope::names
