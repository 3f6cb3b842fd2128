#pragma once

#include <cstdint>

#include "abi/python.h"

// Where CPython's objects keep their references, and how pymalloc divides its arenas. Like those of python.h, these
// are offsets in bytes for a 64-bit build with the GIL, and a test compares them with each version's headers.
//
// A block holds, in this order:
//
//   | two words, for a managed dict or weak list | the collector's two links | the object | its inline values |
namespace heapscope::protocol::python {

inline constexpr Offset kObjectHeadSize = 16;
inline constexpr Offset kCollectorHeadSize = 16;
inline constexpr Offset kManagedWordsSize = 16;
inline constexpr Offset kManagedDictBefore = 24;   // the object
inline constexpr Offset kManagedOtherBefore = 32;  // the values in 3.11, and then the list of weak references

// PyTypeObject, beyond what python.h has.
inline constexpr Offset kTypeItemSize = 40;
inline constexpr Offset kTypeCall = 128;
inline constexpr Offset kTypeFlags = 168;
inline constexpr Offset kTypeTraverse = 184;
inline constexpr Offset kTypeClear = 192;
inline constexpr Offset kTypeWeakListOffset = 208;
inline constexpr Offset kTypeMethods = 232;
inline constexpr Offset kTypeMembers = 240;
inline constexpr Offset kTypeBase = 256;
inline constexpr Offset kTypeDict = 264;
inline constexpr Offset kTypeDictOffset = 288;
inline constexpr Offset kTypeInit = 296;
inline constexpr Offset kTypeNew = 312;
inline constexpr Offset kTypeBases = 336;
inline constexpr Offset kTypeMro = 344;
inline constexpr Offset kTypeSubclasses = 360;

inline constexpr uint64_t kHasInlineValues = 1 << 2;     // from 3.13 on
inline constexpr uint64_t kHasManagedWeakList = 1 << 3;  // from 3.12 on
inline constexpr uint64_t kHasManagedDict = 1 << 4;
inline constexpr uint64_t kIsHeapType = 1 << 9;
inline constexpr uint64_t kIsCollected = 1 << 14;
inline constexpr uint64_t kIsMetaclass = uint64_t{1} << 31;

// PyMemberDef. An array of them ends with a null name.
struct MemberDefinition {
  uint64_t name;
  int32_t type;
  int64_t offset;
  int32_t flags;
  uint64_t doc;

  static constexpr int32_t kObject = 6, kObjectOrError = 16;
};
inline constexpr Offset kMethodFunction = 8;  // PyMethodDef.ml_meth

// PyDictKeysObject. Its indices follow, and then its entries: a hash if the kind is general, a key and a value.
struct DictKeys {
  uint64_t count;
  uint8_t log2_size, log2_index_bytes, kind;
  uint32_t version;
  int64_t usable, entries;

  static constexpr uint8_t kGeneral = 0, kSplit = 2;
};
inline constexpr Offset kDictKeys = 32;
inline constexpr Offset kDictValues = 40;
inline constexpr Offset kValuesAreValid = 3;  // a byte of inline values

inline constexpr Offset kListItems = 24;
inline constexpr Offset kSetMask = 32;
inline constexpr Offset kSetTable = 40;
inline constexpr Offset kSetSmallTable = 64;
inline constexpr Offset kSetEntrySize = 16;
inline constexpr Offset kByteArrayBytes = 32;
inline constexpr Offset kCellContents = 16;
inline constexpr Offset kModuleDict = 16;
inline constexpr Offset kMethodOfFunction = 16;  // PyMethodObject.im_func
inline constexpr Offset kCodeNames = 32;
inline constexpr Offset kFrameObjectBack = 16;
inline constexpr Offset kFrameObjectFrame = 24;
inline constexpr int8_t kGeneratorIsCleared = 4;

inline constexpr Offset kFunctionGlobals = 16;
inline constexpr Offset kFunctionName = 32;
inline constexpr Offset kFunctionQualifiedName = 40;
inline constexpr Offset kFunctionCode = 48;
inline constexpr Offset kFunctionDefaults = 56;
inline constexpr Offset kFunctionKeywordDefaults = 64;
inline constexpr Offset kFunctionClosure = 72;

inline constexpr Offset kWeakTarget = 16;
inline constexpr Offset kWeakCallback = 24;
inline constexpr Offset kWeakPrevious = 40;
inline constexpr Offset kWeakNext = 48;

// A memoryview owns a managed buffer, whose Py_buffer starts with the data and the object that exports it.
inline constexpr Offset kViewManager = 24;
inline constexpr Offset kManagerBuffer = 32;

// Of the first byte of PyASCIIObject.state. The table of interned strings has two references to a mortal one, which the
// string's count leaves out.
inline constexpr uint8_t kStringInterning = 3;
inline constexpr uint8_t kInternedMortal = 1;

inline constexpr Offset kRuntimeInterpreters = 40;  // before 3.13
inline constexpr Offset kThreadNext = 8;
inline constexpr Offset kThreadInterpreter = 16;

// Where the description at the start of _PyRuntime has these offsets, from 3.13 on.
inline constexpr Offset kRuntimeOffsetOfInterpreters = 40;
inline constexpr Offset kRuntimeOffsetOfNextInterpreter = 64;
inline constexpr Offset kRuntimeOffsetOfThreads = 72;

// pymalloc's arena_object and pool_header. A free block starts with the address of the next one.
struct Arena {
  uint64_t address;    // 0 in an unused entry
  uint64_t next_pool;  // the pools from here on have never been used
  uint32_t free_pools, pools;
  uint64_t first_free_pool, next, previous;

  static constexpr uint64_t kSize = 1 << 20;
  static constexpr uint64_t kFewestInTable = 16;  // which doubles as it grows
};

struct Pool {
  uint32_t live_blocks;
  uint64_t first_free, next, previous;
  uint32_t arena, size_class;
  uint32_t next_offset, last_offset;  // the blocks from the first on have never been used

  static constexpr uint64_t kSize = 1 << 14;
  static constexpr uint64_t kGrain = 16;
  static constexpr uint64_t kLargestBlock = 512;
};

struct ObjectLayout {
  // Where an instance has the attributes that have no dict yet.
  enum class Values : uint8_t {
    kBesideDict,     // behind a pointer of their own
    kInPlaceOfDict,  // behind the dict's pointer, which is then one less than their address
    kInline,
  };

  int minor;
  Values values;
  Offset first_value;  // in a PyDictValues
  Offset tuple_items;
  Offset heap_type_name;  // which the slots, the qualified name, the shared keys and the module follow

  struct Frame {
    Offset function, locals_mapping, frame_object;
    Offset stack_top;  // an index of the locals, or a pointer where references have tags
  } frame;

  struct Generator {
    Offset state, frame;
  } generator;

  Offset interpreter_threads;  // absent where the runtime describes itself
  Offset thread_stack_top;     // of the chunk that its frames lie in; the chunk's end follows
};

inline constexpr ObjectLayout kObjectLayouts[] = {
    {11, ObjectLayout::Values::kBesideDict, 0, 24, 848, {0, 24, 40, 64}, {75, 80}, 16, 304},
    {12, ObjectLayout::Values::kInPlaceOfDict, 0, 24, 856, {16, 40, 48, 64}, {67, 72}, 72, 240},
    {13, ObjectLayout::Values::kInline, 8, 24, 856, {16, 40, 48, 64}, {67, 72}, kAbsent, 240},
    {14, ObjectLayout::Values::kInline, 8, 32, 856, {16, 40, 48, 64}, {67, 72}, kAbsent, 240},
};

constexpr const ObjectLayout* object_layout_of(const Layout& layout) {
  for (const ObjectLayout& objects : kObjectLayouts) {
    if (objects.minor == layout.minor) return &objects;
  }
  return nullptr;
}

}  // namespace heapscope::protocol::python
