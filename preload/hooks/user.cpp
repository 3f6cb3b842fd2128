#include <string_view>

#include "hooks/lsan_callbacks.h"
#include "modes/sampler.h"
#include "session/session.h"
#include "session/snapshot.h"

// The functions that heapscope.h looks up.
namespace heapscope::preload {
namespace {

constexpr auto kHooks = protocol::Runtime::kHooks;

protocol::Word word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// A pool's first block may start where the pool's own block does.
uintptr_t pool_key(const void* block) { return word(block) | uintptr_t{1} << 63; }

std::string_view text(const char* maybe_null) { return maybe_null != nullptr ? maybe_null : ""; }

[[gnu::noinline]] void record_count(const Caller& caller, const void* object, const void* owner, int32_t change) {
  const Hook hook;
  if (hook && object != nullptr && mode != Mode::kSampled) {
    hook->write_with_stack(protocol::DeclaredCount{word(object), word(owner), change}, caller);
  }
}

}  // namespace

// The text at one address may change, so it is sent each time, under a handle that is this thread's alone.
HEAPSCOPE_EXPORT void heapscope_name(const void* object, const char* type) {
  const Hook hook;
  if (!hook || object == nullptr || text(type).empty()) return;
  hook->ring.write(protocol::TypeName{kHooks, word(&*hook)}, type);
  hook->ring.write(protocol::Object{word(object), 0, kHooks, word(&*hook)});
}

HEAPSCOPE_EXPORT void heapscope_retain(const void* object, const void* owner) {
  record_count(this_caller(), object, owner, 1);
}

HEAPSCOPE_EXPORT void heapscope_release(const void* object, const void* owner) {
  record_count(this_caller(), object, owner, -1);
}

HEAPSCOPE_EXPORT void heapscope_pool_allocate(const void* block, size_t size) {
  const Hook hook;
  if (!hook || block == nullptr || (mode == Mode::kSampled && !Sampler::chooses(size))) return;
  if (mode == Mode::kSampled) sampler.add(pool_key(block));
  hook->write_with_stack(protocol::PoolAllocate{word(block), size}, this_caller());
}

HEAPSCOPE_EXPORT void heapscope_pool_free(const void* block) {
  if (mode != Mode::kSampled || sampler.remove(pool_key(block))) emit(protocol::PoolFree{word(block)});
}

HEAPSCOPE_EXPORT void heapscope_expect_freed(const void* object) {
  const Hook hook;
  if (hook && object != nullptr) hook->write_with_stack(protocol::ExpectFreed{word(object)}, this_caller());
}

// Waiting gives the mark its true time, and puts it after what other processes of the tree did before it.
HEAPSCOPE_EXPORT void heapscope_mark(const char* name) {
  if (const Hook hook{}) {
    hook->ring.write(protocol::Mark{}, text(name));
    hook->ring.sync();
  }
}

extern "C" void heapscope_snapshot_here(const char* name, uintptr_t /*unused*/, uintptr_t stack_pointer) {
  ask_if_leak_check_is_off();
  request_snapshot(text(name), protocol::SnapshotCause::kRequest, stack_pointer);
}
HEAPSCOPE_HOOK_WITH_CONTEXT(heapscope_snapshot, heapscope_snapshot_here);

}  // namespace heapscope::preload
