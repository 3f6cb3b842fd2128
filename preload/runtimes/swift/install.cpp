#include "runtimes/swift/install.h"

#include <algorithm>

#include "platform/native/swift_code.h"
#include "runtimes/swift/hooks.h"
#include "stack/learner.h"
#include "stack/modules.h"
#include "system/library_symbols.h"

namespace heapscope::preload::swift {
namespace {

const link_map* hooked_runtime;

void** pointer_at(uintptr_t address) { return reinterpret_cast<void**>(address); }

// The pointer through which swift_retain calls a hook, or null. Before Swift 6.3 that is _swift_retain. Since then it
// is a hidden variable. That points to an adapter that takes the text of a short String for an address and so must not
// run.
void** find_retain_pointer(const Image& image, AddressRange retain) {
  for (const uintptr_t address : variables_that_may_be_called(retain.begin, retain.size)) {
    if (address % sizeof(void*) != 0 || !image.range().holds(address)) continue;
    const void* target = *pointer_at(address);
    if (image.holds_code(target)) return pointer_at(address);
  }
  return nullptr;
}

void replace(void** pointer, const Redirection& redirection) {
  if (pointer == nullptr || *pointer == redirection.hook) return;
  *redirection.original = *pointer;
  __atomic_store_n(pointer, const_cast<void*>(redirection.hook), __ATOMIC_RELEASE);
}

// Retains and releases go through their pointers while this byte is 1, and the first hooked allocation sets it if it is
// 0. Any other value keeps them on their fast path.
void set_hook_switch(const LibrarySymbols& symbols) {
  const uintptr_t byte =
      symbols.find("_swift_enableSwizzlingOfAllocationAndRefCountingFunctions_forInstrumentsOnly").begin;
  if (byte != 0) __atomic_store_n(reinterpret_cast<uint8_t*>(byte), wants_counts() ? 1 : 2, __ATOMIC_RELEASE);
}

// The scheduler is written in C++, and lies in one piece with its entry points.
void find_async_scheduler(const LibrarySymbols& symbols) {
  uintptr_t begin = UINTPTR_MAX, end = 0;
  for (const char* name : {"swift_job_run", "swift_task_switch", "swift_task_future_wait", "swift_asyncLet_finish",
                           "swift_taskGroup_wait_next_throwing", "swift_taskGroup_waitAll"}) {
    const AddressRange function = symbols.find(name);
    if (function.size == 0) return;
    begin = std::min(begin, function.begin);
    end = std::max(end, function.begin + function.size);
  }
  async_scheduler = {begin, end - begin};
}

}  // namespace

void install(const Image& image) {
  // An executable that was linked with -static-stdlib exports nothing of the runtime, but has its section.
  const LibrarySymbols symbols(image, image.symbol("swift_retain") == nullptr, "swift5_backtrace");
  find_async_scheduler(symbols);
  if (hooked_runtime != nullptr && hooked_runtime != image.map()) return;
  const AddressRange retain = symbols.find("swift_retain");
  // The runtime frees what our hook allocates, so both must use one allocator.
  if (retain.size == 0 || find_definition("malloc", Image::first()).map != modules.allocator) return;

  void** allocation = pointer_at(symbols.find(kAllocationPointer.name).begin);
  if (hooked_runtime == nullptr) {
    void** public_retain = pointer_at(symbols.find(kRetainPointer.name).begin);
    void** called_retain = find_retain_pointer(image, retain);
    if (allocation == nullptr || public_retain == nullptr || called_retain == nullptr ||
        !makes_known_headers(*allocation)) {
      return;  // the recorder tells the user what is missing
    }
    *kRetainPointer.original = *public_retain;
    __atomic_store_n(called_retain, const_cast<void*>(kRetainPointer.hook), __ATOMIC_RELEASE);
  }
  hooked_runtime = image.map();

  if (wants_counts()) {
    for (const Redirection& each : other_count_pointers()) replace(pointer_at(symbols.find(each.name).begin), each);
    redirect(image, count_functions());
  }
  set_hook_switch(symbols);
  replace(allocation, kAllocationPointer);
}

}  // namespace heapscope::preload::swift
