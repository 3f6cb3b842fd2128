#include "runtimes/swift/hooks.h"

#include <array>
#include <cstring>
#include <utility>

#include "abi/swift_names.h"
#include "allocation/allocation.h"
#include "allocation/table.h"

namespace heapscope::preload::swift {
namespace {

namespace abi = protocol::swift;
using protocol::Word;

constexpr auto kSwift = protocol::Runtime::kSwift;

struct OwnMemory {
  template <typename T>
  static T at(uint64_t address) {
    T value;
    std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return value;
  }
  static std::string_view text(uint64_t address) { return address != 0 ? reinterpret_cast<const char*>(address) : ""; }
};

constexpr abi::Metadata<OwnMemory> kMetadata;

// Every entry point takes at most four words and returns at most one.
using EntryPoint = Word (*)(Word, Word, Word, Word);

[[gnu::always_inline]] inline Word call(void* function, Word a, Word b = 0, Word c = 0, Word d = 0) {
  return reinterpret_cast<EntryPoint>(function)(a, b, c, d);
}

void* original_allocate;
void* original_retain;

[[gnu::noinline]] void announce_type(Thread& thread, Word metadata) {
  static constinit abi::TypeNamer<OwnMemory> namer(kMetadata);
  const TracerLock lock;
  known_types.announce(thread.ring, metadata, namer.of_metadata(metadata));
}

// Calls the allocator as swift_slowAlloc does.
[[gnu::always_inline]] inline void* allocate_block(size_t size, size_t alignment_mask) {
  constexpr size_t kMallocMask = 7, kDefaultMask = SIZE_MAX;
  if (alignment_mask <= kMallocMask) [[likely]]
    return next.malloc(size);
  void* block = nullptr;
  return next.posix_memalign(&block, alignment_mask == kDefaultMask ? 16 : alignment_mask + 1, size) == 0 ? block
                                                                                                          : nullptr;
}

// Makes the object itself, so that its stack starts in the program, and no snapshot sees it without its header.
Word allocate_object(Word metadata, size_t size, size_t alignment_mask) {
  {
    const Caller caller = this_caller();
    const bool is_chosen = mode == Mode::kEveryBlock || choose_block(caller.ip, size);
    const Hook hook(caller.ip);
    if (auto* header = static_cast<Word*>(hook ? allocate_block(size, alignment_mask) : nullptr)) [[likely]] {
      const auto object = reinterpret_cast<Word>(header);
      if (mode == Mode::kEveryBlock) [[likely]] {
        record_allocation_inline(*hook, caller, header, size, Contents::kStale);
      } else {
        record_in_mode(*hook, caller, header, size, Contents::kStale, is_chosen);
      }
      header[0] = metadata;
      header[1] = abi::kFreshCounts;
      if (!is_chosen) return object;
      if (known_types.find(metadata) == TypeState::kUnknown) [[unlikely]]
        announce_type(*hook, metadata);
      hook->ring.write(protocol::Object{object, object, kSwift, metadata});
      return object;
    }
  }
  return call(original_allocate, metadata, size, alignment_mask);
}

[[gnu::always_inline]] inline bool is_counted(Word object) {
  return object != 0 && known_types.find(kMetadata.word(object)) == TypeState::kCounted;
}

// `applied` is the part of the change that the header shows already. It takes the caller by value, which leaves the
// hook free to end in a tail call: a release runs deinitialisers, whose stacks should not show the hook.
[[gnu::noinline]] void record_change(uintptr_t ip, uintptr_t sp, uintptr_t bp, Word object, int32_t change,
                                     int32_t applied) {
  abi::CountWord counts{kMetadata.word(object + abi::kCountsOffset)};
  if (counts.side_table() != 0) counts.bits = kMetadata.word(counts.side_table() + offsetof(abi::SideTable, counts));
  if (counts.is_immortal()) return;
  if (const Hook hook{}) {
    hook->write_with_stack(protocol::Count{object, change, counts.strong() - applied}, {ip, sp, bp});
  }
}

[[gnu::always_inline]] inline void notice(Word object, int32_t change, int32_t applied = 0) {
  if (!is_counted(object)) [[likely]]
    return;
  const Caller caller = this_caller();
  record_change(caller.ip, caller.sp, caller.bp, object, change, applied);
}

// The caller goes on to use the result, with the flags or text that it had in its spare bits.
[[gnu::noinline]] Word retain_slowly(Word reference) {
  const Word object = abi::object_in(reference);
  notice(object, 1);
  call(original_retain, object);
  return reference;
}

// This and `change_count` need no frame for an object that --refcounts rejects. Their tail calls leave the slow half
// with the program as its caller.
Word retain(Word reference) {
  const Word object = abi::object_in(reference);
  if (object == 0) return reference;
  if (object != reference || is_counted(object)) return retain_slowly(reference);
  return reinterpret_cast<Word (*)(Word)>(original_retain)(object);
}

enum class Effect : uint8_t { kRetain, kRelease, kRetainMany, kReleaseMany, kRetainResult };

struct Counter {
  const char* name;
  Effect effect;
};

constexpr size_t kPointerCount = 4;
constexpr Counter kCounters[] = {
    {"_swift_release", Effect::kRelease},
    {"_swift_retain_n", Effect::kRetainMany},
    {"_swift_release_n", Effect::kReleaseMany},
    {"_swift_tryRetain", Effect::kRetainResult},

    {"swift_weakLoadStrong", Effect::kRetainResult},
    {"swift_weakTakeStrong", Effect::kRetainResult},
    {"swift_unownedRetainStrong", Effect::kRetain},
    {"swift_unownedRetainStrongAndRelease", Effect::kRetain},
    {"swift_setDeallocating", Effect::kRelease},
    {"swift_deallocBox", Effect::kRelease},
    {"swift_deallocUninitializedObject", Effect::kRelease},
    {"swift_deallocPartialClassInstance", Effect::kRelease},
    {"swift_nonatomic_retain", Effect::kRetain},
    {"swift_nonatomic_release", Effect::kRelease},
    {"swift_nonatomic_retain_n", Effect::kRetainMany},
    {"swift_nonatomic_release_n", Effect::kReleaseMany},
    {"swift_nonatomic_bridgeObjectRetain", Effect::kRetain},
    {"swift_nonatomic_bridgeObjectRelease", Effect::kRelease},
    {"swift_nonatomic_bridgeObjectRetain_n", Effect::kRetainMany},
    {"swift_nonatomic_bridgeObjectRelease_n", Effect::kReleaseMany},
    {"swift_nonatomic_unownedRetainStrong", Effect::kRetain},
    {"swift_nonatomic_unownedRetainStrongAndRelease", Effect::kRetain},
};

void* original_counters[std::size(kCounters)];

// A release is recorded first, since it may free the object.
template <size_t kIndex>
[[gnu::noinline]] Word change_count_slowly(Word reference, Word second, Word third, Word fourth) {
  constexpr Effect kEffect = kCounters[kIndex].effect;
  if constexpr (kEffect == Effect::kRetainResult) {
    const Word object = call(original_counters[kIndex], reference);
    notice(abi::object_in(object), 1, 1);
    return object;
  } else {
    const auto amount = kEffect == Effect::kRetain || kEffect == Effect::kRelease ? 1 : static_cast<int32_t>(second);
    const bool is_retain = kEffect == Effect::kRetain || kEffect == Effect::kRetainMany;
    if (amount != 0) notice(abi::object_in(reference), is_retain ? amount : -amount);
    return call(original_counters[kIndex], reference, second, third, fourth);
  }
}

template <size_t kIndex>
Word change_count(Word reference, Word second, Word third, Word fourth) {
  if (kCounters[kIndex].effect == Effect::kRetainResult || is_counted(abi::object_in(reference))) {
    return change_count_slowly<kIndex>(reference, second, third, fourth);
  }
  return call(original_counters[kIndex], reference, second, third, fourth);
}

template <size_t... kIndexes>
std::span<const Redirection> counters(std::index_sequence<kIndexes...> /*indexes*/) {
  static const Redirection redirections[] = {
      {kCounters[kIndexes].name, (const void*)&change_count<kIndexes>, &original_counters[kIndexes]}...};
  return redirections;
}

std::span<const Redirection> all_counters() { return counters(std::make_index_sequence<std::size(kCounters)>()); }

}  // namespace

constinit KnownTypes known_types(kSwift);

const Redirection kAllocationPointer = {"_swift_allocObject", (const void*)&allocate_object, &original_allocate};
const Redirection kRetainPointer = {"_swift_retain", (const void*)&retain, &original_retain};

std::span<const Redirection> other_count_pointers() { return all_counters().first(kPointerCount); }
std::span<const Redirection> count_functions() { return all_counters().subspan(kPointerCount); }

}  // namespace heapscope::preload::swift
