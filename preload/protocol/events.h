#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

// What a traced process tells the recorder. An event is a run of 64-bit words:
//
//   header | one of the structs below | tail
//
//   header:  63       32 31    20 19     8 7    0
//            | sequence |  kept  | length | kind |
//
// `sequence` is the event's sequence number in its process, modulo 2^32, and `length` counts all its words. The tail is
// text, padded with at least one zero byte, or a stack in one of three forms:
//
//   kept < kKeptOfRecent, tail = index, frames...   The ring's last stack of this form is cut to its `kept` outermost
//                                                   frames and these are added, outermost first. The result becomes
//                                                   the ring's recent stack of that index.
//   kept = kKeptOfRecent + index, no tail           That recent stack.
//   kept = 0, no tail                               The empty stack.
namespace heapscope::protocol {

using Word = uint64_t;

inline constexpr uint32_t kMaxStackDepth = 2048;
inline constexpr uint32_t kKeptOfRecent = kMaxStackDepth;
inline constexpr uint32_t kRecentStacks = 512;
inline constexpr uint32_t kMaxEventWords = 4095;
inline constexpr size_t kMaxTextBytes = 8191;

enum class EventTag : uint8_t {
  kWrap,  // has no sequence number: the next event is at the start of the ring
  kFree,
  kReallocBegin,
  kReallocFailed,
  kReallocToNothing,
  kPoolFree,
  kUnmap,
  kObject,
  kFact,
  kLsanCall,
  kModuleUnload,
  kForkBegin,
  kForkEnd,
  kChildEnd,
  kExecFailed,
  kExit,
  kSync,  // a request: the thread waits for the reply

  kFirstWithText,
  kThreadStart = kFirstWithText,
  kModuleLoad,
  kTypeName,
  kInterpretedFrame,
  kMark,
  kTestEdge,
  kNote,
  kLsanSuppressions,
  kExec,
  kSnapshot,  // a request

  kFirstWithStack,
  kAllocate = kFirstWithStack,
  kRealloc,
  kPoolAllocate,
  kMap,
  kCount,
  kDeclaredCount,
  kExpectFreed,
  kMemoryCall,

  kEnd
};

constexpr Word make_header(EventTag kind, uint32_t length, uint32_t kept, uint32_t sequence) {
  return static_cast<Word>(kind) | Word{length} << 8 | Word{kept} << 20 | Word{sequence} << 32;
}
constexpr EventTag kind_of(Word header) { return static_cast<EventTag>(header & 0xff); }
constexpr uint32_t length_of(Word header) { return header >> 8 & 0xfff; }
constexpr uint32_t kept_of(Word header) { return header >> 20 & 0xfff; }
constexpr uint32_t sequence_of(Word header) { return header >> 32; }

// A frame is a return address: the recorder's id of its module, above its address in that module's file.
// Generated code and module 0 have plain addresses, and frame 0 ends a stack that was cut.
inline constexpr int kFrameOffsetBits = 48;
inline constexpr Word kCutFrame = 0;
inline constexpr uint32_t kMaxModuleId = (1U << (64 - kFrameOffsetBits)) - 1;
constexpr Word make_frame(uint32_t module, uint64_t offset) { return (Word{module} << kFrameOffsetBits) + offset; }
constexpr uint32_t module_of(Word frame) { return frame >> kFrameOffsetBits; }
constexpr uint64_t offset_of(Word frame) { return frame & ((Word{1} << kFrameOffsetBits) - 1); }

// A block's address, below 16 bits that tell its usable size: the bytes beyond the request, or, with the top bit set,
// the pages beyond the request's last page.
inline constexpr int kAddressBits = 48;
inline constexpr Word kAddressMask = (Word{1} << kAddressBits) - 1;
constexpr Word make_extent(uint64_t address, uint64_t size, uint64_t usable) {
  uint64_t slack = usable - size;
  if (slack >= 0x8000) slack = 0x8000 | std::min<uint64_t>((slack - (-size & 4095)) / 4096, 0x7fff);
  return address | slack << kAddressBits;
}
constexpr uint64_t slack_of(Word extent, uint64_t size) {
  const uint64_t slack = extent >> kAddressBits;
  return slack < 0x8000 ? slack : (slack & 0x7fff) * 4096 + (-size & 4095);
}

// The function that the program called, in the top byte of the size. No block is that large.
enum class AllocatorFunction : uint8_t {
  kOther,
  kMalloc,
  kCalloc,
  kRealloc,
  kPosixMemalign,
  kAlignedAlloc,
  kMemalign,
  kValloc,
  kPvalloc,
  kNew,
  kNewArray
};
inline constexpr const char* kAllocatorFunctionNames[] = {
    "",         "malloc", "calloc",  "realloc",      "posix_memalign", "aligned_alloc",
    "memalign", "valloc", "pvalloc", "operator new", "operator new[]"};
inline constexpr int kRequestSizeBits = 56;
constexpr Word make_request(uint64_t size, AllocatorFunction function) {
  return size | static_cast<Word>(function) << kRequestSizeBits;
}
constexpr uint64_t size_of_request(Word request) { return request & ((Word{1} << kRequestSizeBits) - 1); }
constexpr uint8_t function_of_request(Word request) { return request >> kRequestSizeBits; }

enum class Runtime : Word { kNone, kHooks, kSwift, kObjc, kBlocks, kGObject, kEnd };
enum class RegionOwner : Word { kProgram, kAllocator, kTracer };

// A free takes its sequence number before the real call and an allocation after it, so that an address is never live
// twice. realloc needs both: it sets the old block aside, and one of three events then says what became of it.
struct Allocate {
  static constexpr EventTag kKind = EventTag::kAllocate;
  Word extent, size;  // the latter from make_request
};
struct Free {
  static constexpr EventTag kKind = EventTag::kFree;
  Word address;
};
struct ReallocBegin {
  static constexpr EventTag kKind = EventTag::kReallocBegin;
  Word address;
};
struct Realloc {
  static constexpr EventTag kKind = EventTag::kRealloc;
  Word extent, size;
};
struct ReallocFailed {
  static constexpr EventTag kKind = EventTag::kReallocFailed;
};
struct ReallocToNothing {
  static constexpr EventTag kKind = EventTag::kReallocToNothing;
};
struct PoolAllocate {
  static constexpr EventTag kKind = EventTag::kPoolAllocate;
  Word address, size;
};
struct PoolFree {
  static constexpr EventTag kKind = EventTag::kPoolFree;
  Word address;
};

struct Map {
  static constexpr EventTag kKind = EventTag::kMap;
  Word address, size;
  RegionOwner owner;
};
struct Unmap {
  static constexpr EventTag kKind = EventTag::kUnmap;
  Word address, size;
};

enum class MemoryFunction : Word { kMmap, kMunmap, kMremap, kBrk, kMadvise };

// A call that maps memory or gives it back, with its stack. Map and Unmap say what became of the addresses.
struct MemoryCall {
  static constexpr EventTag kKind = EventTag::kMemoryCall;
  MemoryFunction function;
  Word size;
};

// Text: the name of the type that the runtime knows by this handle. Comes before the handle's first Object.
struct TypeName {
  static constexpr EventTag kKind = EventTag::kTypeName;
  Runtime runtime;
  Word handle;
  Word function = 0;  // the frame of a closure's code, by which the recorder tells it from others and names it
};
// A live block holds an object. `block` is 0 if the hook does not know where the block starts.
struct Object {
  static constexpr EventTag kKind = EventTag::kObject;
  Word object, block;
  Runtime runtime;
  Word handle;
};
// A retain (change > 0), release (< 0) or autorelease (0). `count` is the header's, before the call, or 0.
// `block` is the start of the object's block; or, with kWithinBlock, the object.
inline constexpr Word kWithinBlock = Word{1} << 63;
struct Count {
  static constexpr EventTag kKind = EventTag::kCount;
  Word block;
  int64_t change;
  Word count;
};
// A retain or release that the program reports through heapscope.h. The recorder does the counting.
struct DeclaredCount {
  static constexpr EventTag kKind = EventTag::kDeclaredCount;
  Word object, owner;
  int64_t change;
};
// Something for the runtime's reader, which alone knows what it means.
struct Fact {
  static constexpr EventTag kKind = EventTag::kFact;
  Runtime runtime;
  Word kind, subject, value;
};

struct ExpectFreed {
  static constexpr EventTag kKind = EventTag::kExpectFreed;
  Word object;
};

// What a program says through LeakSanitizer's interface. Of nested calls, only the outermost kDisable and kEnable are
// sent. For kIsTurnedOff, `size` is the program's answer.
enum class LsanFunction : Word { kIgnoreObject, kDisable, kEnable, kRegisterRegion, kUnregisterRegion, kIsTurnedOff };
struct LsanCall {
  static constexpr EventTag kKind = EventTag::kLsanCall;
  LsanFunction function;
  Word address = 0, size = 0;
};
// Text: the next piece of what __lsan_default_suppressions returned.
struct LsanSuppressions {
  static constexpr EventTag kKind = EventTag::kLsanSuppressions;
};

// Text: the thread's name. `ready_flag` is the address of a byte that is zero while the thread is inside a hook.
struct ThreadStart {
  static constexpr EventTag kKind = EventTag::kThreadStart;
  Word tid, thread_pointer, ready_flag;
};

enum class ModuleRole : Word { kLibrary, kProgram, kAllocator, kGeneratedCode };

// Text: the path as the loader has it. Unless `id` is known from before a fork, the recorder opens the file and
// writes its id to ProcessHeader::module_ids[index]. Generated code has index 0, and no path.
struct ModuleLoad {
  static constexpr EventTag kKind = EventTag::kModuleLoad;
  Word index, id, bias, dynamic_section;
  ModuleRole role;
};
struct ModuleUnload {
  static constexpr EventTag kKind = EventTag::kModuleUnload;
  Word index;
};

// Text: the name of a function, in so many bytes, and then its file. An interpreter's frame may be any word, and this
// says what it stands for. It comes before the ring's first stack that has the frame, and may come again.
struct InterpretedFrame {
  static constexpr EventTag kKind = EventTag::kInterpretedFrame;
  Word frame, line, function_size;
};

struct Mark {
  static constexpr EventTag kKind = EventTag::kMark;
};

// Text: the name of a test that begins or ends, as its framework prints it. A second line may have its function.
struct TestEdge {
  static constexpr EventTag kKind = EventTag::kTestEdge;
  Word begins;
};

// After kMissed the trace is incomplete, but the recording goes on.
enum class Severity : Word { kRemark, kUntraced, kMissed };

// Text: one line on what cannot be seen.
struct Note {
  static constexpr EventTag kKind = EventTag::kNote;
  Severity severity;
};

struct ForkBegin {
  static constexpr EventTag kKind = EventTag::kForkBegin;
  Word fork_number;
};
// `pid` is 0 if the fork failed, and kUnknownChild if libc itself called it.
inline constexpr Word kUnknownChild = UINT64_MAX;
struct ForkEnd {
  static constexpr EventTag kKind = EventTag::kForkEnd;
  Word fork_number, pid;
};
// Text: the program that this process, or the child of a vfork or spawn, is about to become.
struct Exec {
  static constexpr EventTag kKind = EventTag::kExec;
  Word pid;
};
struct ExecFailed {
  static constexpr EventTag kKind = EventTag::kExecFailed;
  Word pid;
};
struct ChildEnd {
  static constexpr EventTag kKind = EventTag::kChildEnd;
  Word pid, wait_status;
};
struct Exit {
  static constexpr EventTag kKind = EventTag::kExit;
  Word status;
};

struct Sync {
  static constexpr EventTag kKind = EventTag::kSync;
};

// The general registers by their DWARF numbers, then the instruction pointer, and zeros where a processor has fewer.
using FrameRegisters = std::array<Word, 33>;

// A thread as the program's own code left it: frames below `stack_pointer` are dead or the tracer's.
struct ThreadContext {
  Word stack_pointer, thread_pointer;
  FrameRegisters frame;  // where unwinding starts, which may be in one of the tracer's frames
  // Where a signal saved the vector registers. A thread that made a call has none, and none of its registers is a root.
  Word vector_state, vector_state_size;
};

enum class SnapshotCause : Word { kRequest, kExit, kPeak, kCrash };

// Text: the snapshot's name.
struct Snapshot {
  static constexpr EventTag kKind = EventTag::kSnapshot;
  SnapshotCause cause;
  ThreadContext context;
};

template <typename Event>
inline constexpr uint32_t kWordsOf = sizeof(Event) / sizeof(Word);

}  // namespace heapscope::protocol
