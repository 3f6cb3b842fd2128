#include "system/entry_patch.h"

#include <sys/mman.h>

#include <cstring>

#include "system/kernel.h"

// x86-64. A patched function and its stub:
//
//   function:  [endbr64]  jmp stub            stub:      jmp *hook
//   rest:      ...                            original:  endbr64; the moved instructions; jmp *rest
//
// No moved instruction is a call, so no return address ever points into a stub.
namespace heapscope::preload {
namespace {

using Code = std::span<const uint8_t>;

constexpr uint8_t kBranchTarget[] = {0xf3, 0x0f, 0x1e, 0xfa};
constexpr size_t kNearJumpSize = 5;
constexpr size_t kStubSize = 64;
constexpr size_t kShortestFunction = 32;

// The length of an instruction of a prologue that does the same at any address; 0 for every other.
size_t movable_length(const uint8_t* code) {
  const size_t prefix = (code[0] & 0xf0) == 0x40 ? 1 : 0;
  const bool is_wide = prefix != 0 && (code[0] & 8) != 0;
  const uint8_t operation = code[prefix], operands = code[prefix + 1];
  if ((operation & 0xf8) == 0x50) return prefix + 1;              // push
  if ((operation & 0xf8) == 0xb8 && !is_wide) return prefix + 5;  // mov $constant, register
  if (operation == 0x89 && operands >= 0xc0) return prefix + 2;   // mov register, register
  if (operation == 0x83 && operands == 0xec) return prefix + 3;   // sub $constant, %rsp
  if (operation == 0x81 && operands == 0xec) return prefix + 6;
  return 0;
}

// Takes every byte for the start of an instruction, so it errs only towards yes.
bool may_branch_into(Code code, ptrdiff_t moved) {
  for (size_t at = moved; at + kNearJumpSize < code.size(); ++at) {
    auto target = static_cast<ptrdiff_t>(at);
    if (code[at] == 0xeb || (code[at] & 0xf0) == 0x70) {
      target += 2 + static_cast<int8_t>(code[at + 1]);
    } else if (code[at] == 0xe9 || (code[at - 1] == 0x0f && (code[at] & 0xf0) == 0x80)) {
      int32_t distance = 0;
      std::memcpy(&distance, &code[at + 1], sizeof distance);
      target += ptrdiff_t{kNearJumpSize} + distance;
    }
    if (target > 0 && target < moved) return true;
  }
  return false;
}

// The instructions that the jump displaces; none if they cannot be moved.
Code displaced_code(const Image& image, const char* name) {
  const ElfW(Sym)* symbol = image.symbol(name);
  if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_size < kShortestFunction) return {};
  Code code(static_cast<const uint8_t*>(image.address_of(name)), symbol->st_size);
  if (!image.range().holds(reinterpret_cast<uintptr_t>(code.data()))) return {};
  if (std::memcmp(code.data(), kBranchTarget, sizeof kBranchTarget) == 0) code = code.subspan(sizeof kBranchTarget);
  size_t moved = 0;
  while (moved < kNearJumpSize) {
    const size_t length = movable_length(&code[moved]);
    if (length == 0) return {};
    moved += length;
  }
  return may_branch_into(code, static_cast<ptrdiff_t>(moved)) ? Code() : code.first(moved);
}

// A page that a near jump reaches from anywhere in the image, or null.
uint8_t* map_page_near(AddressRange image) {
  constexpr uintptr_t kReach = 1 << 30, kStep = kReach / 16;
  for (uintptr_t below = 0; below < kReach && image.size < kReach; below += kStep) {
    const long page = system_call(SYS_mmap, page_start(image.begin - below), kPageSize, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page < 0) break;
    if (AddressRange{image.begin - kReach, 2 * kReach}.holds(page)) return reinterpret_cast<uint8_t*>(page);
    system_call(SYS_munmap, page, kPageSize);
  }
  return nullptr;
}

uint8_t* append_code(uint8_t* out, Code code) { return static_cast<uint8_t*>(mempcpy(out, code.data(), code.size())); }

uint8_t* append_far_jump(uint8_t* out, const void* target) {
  constexpr uint8_t kJumpThroughNextWord[] = {0xff, 0x25, 0, 0, 0, 0};
  return static_cast<uint8_t*>(mempcpy(append_code(out, kJumpThroughNextWord), &target, sizeof target));
}

}  // namespace

bool patch_entries(const Image& image, std::span<const Redirection> redirections) {
  constexpr size_t kOriginalOffset = 16;
  for (const Redirection& each : redirections) {
    if (displaced_code(image, each.name).empty()) return false;
  }
  uint8_t* const page = map_page_near(image.range());
  if (page == nullptr) return false;
  for (size_t index = 0; index < redirections.size(); ++index) {
    const Code displaced = displaced_code(image, redirections[index].name);
    uint8_t* stub = page + index * kStubSize;
    append_far_jump(stub, redirections[index].hook);
    append_far_jump(append_code(append_code(stub + kOriginalOffset, kBranchTarget), displaced),
                    displaced.data() + displaced.size());
  }
  if (system_call(SYS_mprotect, page, kPageSize, PROT_READ | PROT_EXEC) != 0) {
    system_call(SYS_munmap, page, kPageSize);
    return false;
  }
  for (size_t index = 0; index < redirections.size(); ++index) {
    auto* entry = const_cast<uint8_t*>(displaced_code(image, redirections[index].name).data());
    uint8_t* stub = page + index * kStubSize;
    const auto distance = static_cast<int32_t>(stub - (entry + kNearJumpSize));
    uint8_t jump[kNearJumpSize] = {0xe9};
    std::memcpy(jump + 1, &distance, sizeof distance);
    *redirections[index].original = stub + kOriginalOffset;
    if (!image.overwrite(entry, jump, sizeof jump)) return false;
  }
  return true;
}

}  // namespace heapscope::preload
