#pragma once

#include <cstdint>

// Where CPython keeps its threads' frames, their code and its strings: offsets in bytes, one table for each version of
// a 64-bit build with the GIL. A test compares each with that version's headers.
namespace heapscope::protocol::python {

using Offset = uint16_t;
inline constexpr Offset kAbsent = UINT16_MAX;  // the version has no such field

// What is the same in all versions.
inline constexpr Offset kObjectType = 8;   // PyObject.ob_type
inline constexpr Offset kObjectSize = 16;  // PyVarObject.ob_size
inline constexpr Offset kTypeName = 24;
inline constexpr Offset kTypeBasicSize = 32;
inline constexpr Offset kTypeDealloc = 48;
inline constexpr uint64_t kIsStringType = 1 << 28;  // of its flags
inline constexpr Offset kBytesData = 32;
inline constexpr Offset kStringLength = 16;
inline constexpr Offset kStringState = 32;
inline constexpr int kCodeUnitBytes = 2;

// Of the first byte of PyASCIIObject.state.
constexpr unsigned character_bytes(uint8_t state) { return state >> 2 & 7; }
inline constexpr uint8_t kStringIsCompact = 1 << 5;
inline constexpr uint8_t kStringIsAscii = 1 << 6;

// Python keeps each byte of a file name that is not valid UTF-8 as one of these surrogates.
inline constexpr uint32_t kFirstEscapedByte = 0xdc80, kLastEscapedByte = 0xdcff;

inline constexpr int kLongestCharacter = 4;  // in bytes of UTF-8

// Returns the end of what it wrote.
constexpr char* put_utf8(char* out, uint32_t character) {
  if (character < 0x80 || (character >= kFirstEscapedByte && character <= kLastEscapedByte)) {
    *out++ = character != 0 ? static_cast<char>(character) : '?';
    return out;
  }
  int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(0xff80 >> following | character >> 6 * following);
  while (following-- != 0) *out++ = static_cast<char>(0x80 | (character >> 6 * following & 0x3f));
  return out;
}

// A frame with this owner or a higher one runs no code. It lies on the native stack, in the call of the interpreter
// that runs the frames inside it. 3.11 has none.
inline constexpr uint8_t kOwnedByNativeStack = 3;

// From 3.13 on, _PyRuntime starts with a description of itself.
inline constexpr Offset kRuntimeIsFreeThreaded = 16;
inline constexpr Offset kRuntimeOffsetOfFinalizing = 32;

struct Layout {
  int minor;  // of Python 3

  struct Runtime {      // _PyRuntimeState
    Offset finalizing;  // the thread state that is ending the interpreter; absent where the runtime describes itself
  } runtime;

  struct ThreadState {
    Offset c_frame;        // a _PyCFrame, which lies in the innermost call of the interpreter
    Offset current_frame;  // in that, or in the thread state if there is none
    Offset previous_c_frame;
    Offset id;  // the pthread_t
  } thread;

  struct Frame {  // _PyInterpreterFrame
    Offset code, previous, instruction, owner;
    Offset is_entry;  // whether native code called it
    Offset locals;
    uint8_t tag_bits;  // that a reference to its code or in its locals may have set
  } frame;

  struct Code {
    Offset first_line, local_names, file, qualified_name, line_table;
    Offset first_traceable;  // the instructions before it only set the frame up
    Offset instructions;
  } code;

  // Where the characters start. A string that is not compact has a pointer to them at the second offset.
  struct String {
    Offset ascii_data, compact_data;
  } string;
};

inline constexpr Layout kLayouts[] = {
    {.minor = 11,
     .runtime = {24},
     .thread = {56, 8, 16, 152},
     .frame = {32, 48, 56, 69, 68, 72, 0},
     .code = {72, 96, 112, 128, 136, 168, 184},
     .string = {48, 72}},
    {.minor = 12,
     .runtime = {24},
     .thread = {56, 0, 8, 136},
     .frame = {0, 8, 56, 70, kAbsent, 72, 0},
     .code = {68, 96, 112, 128, 136, 176, 192},
     .string = {40, 56}},
    {.minor = 13,
     .runtime = {kAbsent},
     .thread = {kAbsent, 72, kAbsent, 152},
     .frame = {0, 8, 56, 70, kAbsent, 72, 0},
     .code = {68, 96, 112, 128, 136, 184, 200},
     .string = {40, 56}},
    {.minor = 14,
     .runtime = {kAbsent},
     .thread = {kAbsent, 72, kAbsent, 152},
     .frame = {0, 8, 56, 74, kAbsent, 80, 1},
     .code = {68, 96, 112, 128, 136, 192, 208},
     .string = {40, 56}},
};

// By the value of the symbol Py_Version. Null for any other version, and for an alpha or a beta.
constexpr const Layout* layout_of(uint64_t version) {
  constexpr uint64_t kReleaseCandidate = 0xc;
  for (const Layout& layout : kLayouts) {
    if (version >> 16 == (3U << 8 | layout.minor) && (version >> 4 & 0xf) >= kReleaseCandidate) return &layout;
  }
  return nullptr;
}

}  // namespace heapscope::protocol::python
