#include "platform/common/moved_code.h"

#include <sys/mman.h>

#include <cstring>
#include <random>
#include <vector>

#include "support/catch.h"

namespace heapscope::test {
namespace {

using Bytes = std::vector<uint8_t>;

// One page: a function of random instructions, which all work on its argument; its end; a callee; a variable; and
// room for the moved code.
class CodePage {
 public:
  static constexpr int kEnd = 100, kCallee = 200, kVariable = 300, kMoved = 1000;

  explicit CodePage(std::mt19937& random) {
    std::memset(page_, 0x90, kPageSize);
    if (random() % 2 == 0) add({0xf3, 0x0f, 0x1e, 0xfa});  // endbr64
    add({0x85, 0xff});                                     // test edi, edi
    for (int count = 0; count < 4; ++count) add_random(random);
    put(kEnd, {0x48, 0x89, 0xf8, 0xc3});           // mov rax, rdi; ret
    put(kCallee, {0x48, 0x83, 0xc7, 0x07, 0xc3});  // add rdi, 7; ret
  }
  CodePage(const CodePage&) = delete;
  ~CodePage() { munmap(page_, kPageSize); }

  std::pair<uint64_t, uint64_t> run(uint64_t argument) {
    uint64_t variable = 1000;
    std::memcpy(page_ + kVariable, &variable, sizeof variable);
    const uint64_t result = reinterpret_cast<uint64_t (*)(uint64_t)>(page_)(argument);
    std::memcpy(&variable, page_ + kVariable, sizeof variable);
    return {result, variable};
  }

  bool move_entry() {
    const std::optional<platform::Displacement> room = platform::displace_entry({page_, kEnd}, {0, kEnd});
    if (!room) return false;
    uint8_t* entry = page_ + room->address;
    room->moved.copy_to(page_ + kMoved, entry);
    std::memset(entry, 0xcc, room->moved.displaced_size);
    size_ = static_cast<int>(room->address);
    add({0xe9}, kMoved);
    return true;
  }

 private:
  void put(int at, const Bytes& bytes) { std::memcpy(page_ + at, bytes.data(), bytes.size()); }
  void add(const Bytes& bytes) { put(std::exchange(size_, size_ + bytes.size()), bytes); }
  void add(const Bytes& before, int target, const Bytes& after = {}) {
    add(before);
    const int32_t distance = target - (size_ + sizeof distance + after.size());
    std::memcpy(page_ + std::exchange(size_, size_ + sizeof distance), &distance, sizeof distance);
    if (!after.empty()) add(after);
  }

  void add_random(std::mt19937& random) {
    const auto to_end = static_cast<uint8_t>(kEnd - size_ - 2);
    switch (random() % 9) {
      case 0:
        return add({0x90});
      case 1:
        return add({0xff, 0xc7});  // inc edi
      case 2:
        return add({0x48, 0x03, 0x3d}, kVariable);  // add rdi, [variable]
      case 3:
        return add({0x66, 0x03, 0x3d}, kVariable);  // add di, [variable]
      case 4:
        return add({0x83, 0x05}, kVariable, {0x05});  // add dword [variable], 5
      case 5:
        return add({0x74, to_end});  // jz
      case 6:
        return add({0x0f, 0x85}, kEnd);  // jnz
      case 7:
        return add({0xeb, to_end});  // jmp
      default:
        return add({0xe8}, kCallee);
    }
  }

  uint8_t* page_ = static_cast<uint8_t*>(
      mmap(nullptr, kPageSize, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  int size_ = 0;
};

TEST_CASE("a function does the same after its first instructions have moved") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    CodePage page(random);
    const auto before = std::pair(page.run(0), page.run(41));
    REQUIRE(page.move_entry());
    REQUIRE(std::pair(page.run(0), page.run(41)) == before);
  }
}

TEST_CASE("what cannot run elsewhere is not moved") {
  const auto moves = [](const Bytes& code, uint64_t size) {
    return platform::displace_entry(code, {0, size}).has_value();
  };
  CHECK(!moves({0xff, 0xd0, 0x90, 0x90, 0x90, 0xc3}, 6));  // call rax would return into the moved code
  CHECK(!moves({0xe3, 0x10, 0x90, 0x90, 0x90, 0xc3}, 6));  // jrcxz has no near form
  CHECK(moves({0xeb, 0x10, 0xcc, 0xcc, 0xcc}, 2));         // padding makes room
  CHECK(!moves({0xeb, 0x10, 0x55, 0x55, 0x55}, 2));        // the next function does not
}

TEST_CASE("a branch is found even behind an instruction that cannot be decoded") {
  const Bytes code = {0x90, 0x06, 0xb8, 0x75, 0xfc, 0x00, 0x00};
  CHECK(std::ranges::count(platform::branch_targets(code, 100), 101) == 1);
}

}  // namespace
}  // namespace heapscope::test
