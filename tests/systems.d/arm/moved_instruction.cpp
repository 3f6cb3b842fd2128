// Each kind of instruction that a function may start with must do the same after a patch has moved it.
#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

#include "platform/aarch64/entry_code.cpp"

using namespace heapscope::preload;
using Function = uint64_t(uint64_t);

static Function* original;
static int hooked_calls;

static uint64_t hook(uint64_t argument) {
  ++hooked_calls;
  return original(argument);
}

int main() {
  constexpr size_t kSize = 64 << 10, kMiddle = kSize / 2;
  constexpr uint32_t kReturn = 0xd65f03c0, kReturnLink = 0xaa1e03e0;  // mov x0, x30
  constexpr uint32_t kAddOne = 0x91000400, kAddTwo = 0x91000800;
  auto* const pages = static_cast<uint8_t*>(
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto flush = [&] { __builtin___clear_cache(pages, pages + kSize); };
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    auto* const function = reinterpret_cast<uint32_t*>(pages + kMiddle) + random() % 1024;
    const int words = (8 + random() % 2000) * (random() % 2 != 0 ? 1 : -1);
    const auto field = [&](int bits, int shift) { return (words & ((1U << bits) - 1)) << shift; };
    // adr, adrp, b, cbz, cbnz, tbz, tbnz, b.al, bti c and an add.
    const uint32_t firsts[] = {0x30000000 | field(19, 5),
                               0xb0000000 | field(19, 5),
                               0x14000000 | field(26, 0),
                               0xb4000000 | field(19, 5),
                               0xb5000000 | field(19, 5),
                               0x36080000 | field(14, 5),
                               0x37000000 | field(14, 5),
                               0x5400000e | field(19, 5),
                               0xd503245f,
                               kAddTwo};
    std::vector<uint32_t> code = {firsts[round % std::size(firsts)], kAddOne, kReturn}, target = {kAddTwo, kReturn};
    // A function that starts with a call cannot return, so its callee leaves by the argument.
    const bool calls = round % 21 == 20;
    if (calls) {
      code = {0x94000000 | field(26, 0)};
      target = {0xaa0003e9, kReturnLink, 0xd61f0120};  // mov x9, x0; ...; br x9
    }
    std::memcpy(function, code.data(), 4 * code.size());
    std::memcpy(function + words, target.data(), 4 * target.size());
    flush();
    const auto results = [&](const void* entry) {
      if (!calls) return std::array{((Function*)entry)(0), ((Function*)entry)(1), ((Function*)entry)(2)};
      uint64_t link = 0;
      asm volatile("adr x0, 1f; br %1; 1: mov %0, x0" : "=r"(link) : "r"(entry) : "x0", "x9", "x16", "x30");
      return std::array{link, link, link};
    };
    const auto before = results(function);

    auto* const entry = reinterpret_cast<uint8_t*>(function);
    uint8_t* const stub = round % 2 != 0 ? pages : pages + kSize - kStubSize;
    write_stub(stub, reinterpret_cast<void*>(hook), move_code(displaced_by_jump({entry, 16})), entry);
    std::memcpy(entry, near_jump(entry, stub).data(), sizeof(NearJump));
    flush();
    original = reinterpret_cast<Function*>(stub + kOriginalOffset);
    hooked_calls = 0;
    if (results(calls ? stub + kOriginalOffset : entry) != before || hooked_calls != (calls ? 0 : 3)) {
      std::printf("%08x does not do the same elsewhere\n", code[0]);
      return 1;
    }
  }
}
