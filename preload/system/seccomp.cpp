#include "system/seccomp.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "platform/native/processor.h"

namespace heapscope::preload {
namespace {

constexpr char kInForce = '+', kWithdrawn = '-', kMarks[] = "+-";
constexpr size_t kLettersPerInstruction = 2 * sizeof(sock_filter);
constexpr sock_filter kStrictest[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_write, 0, 1),
    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};

// This is the longest that the kernel allows an environment variable to be. Filters are only ever appended, so readers
// need no lock.
char filter_variable[128 << 10];
constexpr char* kFilterText = filter_variable + sizeof kSeccompVariable;
constexpr size_t kFilterRoom = sizeof filter_variable - sizeof kSeccompVariable - 1;
std::atomic<size_t> filter_text_size;

// Null if there is no room. `spare` bytes stay free.
char* reserve_filter_text(size_t size, size_t spare) {
  size_t used = filter_text_size;
  do {
    if (used + size + spare > kFilterRoom) return nullptr;
  } while (!filter_text_size.compare_exchange_weak(used, used + size));
  return kFilterText + used;
}

char* append_filter(std::span<const sock_filter> filter, size_t spare) {
  char* const mark = reserve_filter_text(1 + filter.size() * kLettersPerInstruction, spare);
  if (mark == nullptr) return nullptr;
  char* letter = mark + 1;
  for (const std::byte byte : std::as_bytes(filter)) {
    *letter++ = static_cast<char>('a' + (static_cast<int>(byte) >> 4));
    *letter++ = static_cast<char>('a' + (static_cast<int>(byte) & 15));
  }
  __atomic_store_n(mark, kInForce, __ATOMIC_RELEASE);
  has_seccomp_filters = true;
  return mark;
}

sock_filter instruction_at(const char* letters) {
  uint8_t bytes[sizeof(sock_filter)];
  for (uint8_t& byte : bytes) {
    byte = (letters[0] - 'a') << 4 | (letters[1] - 'a');
    letters += 2;
  }
  return std::bit_cast<sock_filter>(bytes);
}

uint32_t calculate(uint16_t operation, uint32_t left, uint32_t right) {
  switch (operation) {
    case BPF_ADD:
      return left + right;
    case BPF_SUB:
      return left - right;
    case BPF_MUL:
      return left * right;
    case BPF_DIV:
      return right != 0 ? left / right : 0;
    case BPF_OR:
      return left | right;
    case BPF_AND:
      return left & right;
    case BPF_XOR:
      return left ^ right;
    case BPF_LSH:
      return left << (right & 31);
    case BPF_RSH:
      return left >> (right & 31);
    default:
      return -left;
  }
}

bool compare(uint16_t operation, uint32_t left, uint32_t right) {
  return operation == BPF_JEQ   ? left == right
         : operation == BPF_JGT ? left > right
         : operation == BPF_JGE ? left >= right
                                : (left & right) != 0;
}

// Runs a classic BPF program. Its jumps only go forward. The kernel may not have checked it yet.
uint32_t run_filter(std::string_view letters, const seccomp_data& call) {
  uint32_t accumulator = 0, index = 0, memory[BPF_MEMWORDS] = {};
  for (size_t at = 0; at < letters.size() / kLettersPerInstruction; ++at) {
    const auto [code, if_true, if_false, constant] = instruction_at(&letters[at * kLettersPerInstruction]);
    const uint32_t operand = BPF_SRC(code) == BPF_X ? index : constant;
    uint32_t& cell = memory[constant % BPF_MEMWORDS];
    switch (BPF_CLASS(code)) {
      case BPF_LD:
      case BPF_LDX: {
        uint32_t& target = BPF_CLASS(code) == BPF_LD ? accumulator : index;
        target = BPF_MODE(code) == BPF_MEM ? cell : BPF_MODE(code) == BPF_LEN ? sizeof call : constant;
        if (BPF_MODE(code) == BPF_ABS && constant <= sizeof call - sizeof target) {
          std::memcpy(&target, reinterpret_cast<const char*>(&call) + constant, sizeof target);
        }
        break;
      }
      case BPF_ST:
      case BPF_STX:
        cell = BPF_CLASS(code) == BPF_ST ? accumulator : index;
        break;
      case BPF_ALU:
        accumulator = calculate(BPF_OP(code), accumulator, operand);
        break;
      case BPF_JMP:
        at += BPF_OP(code) == BPF_JA ? constant : compare(BPF_OP(code), accumulator, operand) ? if_true : if_false;
        break;
      case BPF_RET:
        return BPF_RVAL(code) == BPF_A ? accumulator : constant;
      default:
        index = accumulator = BPF_MISCOP(code) == BPF_TAX ? accumulator : index;
    }
  }
  return SECCOMP_RET_ALLOW;
}

}  // namespace

std::atomic<bool> has_seccomp_filters;

bool seccomp_punishes(long number, const long (&arguments)[6]) {
  seccomp_data call = {static_cast<int>(number), kSeccompArchitecture};
  std::copy_n(arguments, std::size(arguments), call.args);
  for (const char* mark = kFilterText; *mark != '\0';) {
    const std::string_view letters(mark + 1, std::strcspn(mark + 1, kMarks));
    const uint32_t action = *mark == kInForce ? run_filter(letters, call) & SECCOMP_RET_ACTION_FULL : SECCOMP_RET_ALLOW;
    if (action == SECCOMP_RET_KILL_PROCESS || action < SECCOMP_RET_ERRNO) return true;
    mark = letters.data() + letters.size();
  }
  return false;
}

char* add_seccomp_filter(std::span<const sock_filter> filter) {
  char* const mark = append_filter(filter, 1 + std::size(kStrictest) * kLettersPerInstruction);
  return mark != nullptr ? mark : append_filter(kStrictest, 0);
}

void withdraw_seccomp_filter(char* filter) {
  if (filter != nullptr) *filter = kWithdrawn;
}

std::span<const sock_filter> strictest_seccomp_filter() { return kStrictest; }

uint32_t seccomp_filter_count() { return std::count(kFilterText, kFilterText + filter_text_size, kInForce); }

char* seccomp_variable() {
  *std::copy_n(kSeccompVariable, sizeof kSeccompVariable - 1, filter_variable) = '=';
  return filter_variable;
}

void inherit_seccomp_filters(const char* value) {
  if (value == nullptr || has_seccomp_filters.exchange(true)) return;
  const size_t size = strnlen(value, kFilterRoom);
  std::memcpy(reserve_filter_text(size, 0), value, size);
}

}  // namespace heapscope::preload
