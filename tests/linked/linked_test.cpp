#include "support/cases.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

const std::string kWithJemalloc = "cc -O1 -fno-builtin -pthread $SRC -o $OUT -l:libjemalloc_pic.a -lm";

TEST_CASE("jemalloc and tcmalloc are traced inside the executable") {
  check_cases("linked", ".c");
  check_cases("linked", ".cpp");
}

TEST_CASE("Rust's global allocator is traced beside glibc's") { check_cases("linked", ".rs"); }

TEST_CASE("a linked allocator is named, also when it is sampled or watched for its peak") {
  const Scratch scratch;
  const std::string program = compile(scratch, scratch.write("grows.c", R"(#include <stdlib.h>
    static void* blocks[20000];
    int main(void) {
      for (int i = 0; i < 20000; i++) blocks[i] = realloc(malloc(100), 1000);
      for (int i = 0; i < 20000; i++) free(blocks[i]);
    })"),
                                      kWithJemalloc);
  const Recording sampled = record(scratch, {program}, {"--sample", "4KiB"});
  CHECK(sampled.ask("summary")["processes"][0]["allocator"] == "jemalloc");
  const int64_t estimate = sampled.ask("allocations")["bytes"];
  CHECK(std::abs(estimate - 22'000'000) < 4'000'000);
  const Recording watched = record(scratch, {program}, {"--snapshot", "peak"});
  check_says(watched.show("objects", {"--snapshot", "peak"}).output, " MB in ");
}

TEST_CASE("a linked allocator that cannot be hooked runs untraced, and says why") {
  const Scratch scratch;
  const std::string source = scratch.write("small.c", "#include <stdlib.h>\nint main(void) { return !malloc(1); }");
  const auto check_untraced = [&](const Arguments& command, const std::string& cause) {
    const Recording recording = record(scratch, command);
    CHECK(recording.outcome.status == 0);
    check_says(recording.ask("summary")["not_seen"].dump(), cause);
    CHECK(recording.show("leaks").status == 2);
  };
  check_untraced({compile(scratch, source, kWithJemalloc + " -s")}, "no symbols");

  // Its wrapper's loop starts within the bytes that a jump would take.
  const std::string looping = scratch.write("looping.c", R"(#include <stdlib.h>
    asm(".globl pvalloc\npvalloc: push %rbx\n1: dec %rdi\njnz 1b\npop %rbx\nret\n.size pvalloc, . - pvalloc");
    int main(void) { return !malloc(1); })");
  check_untraced({compile(scratch, looping, kWithJemalloc)}, "a jump leads into the first instructions of pvalloc");

  // Inlining leaves such a call in the program.
  const std::string inlined =
      scratch.write("inlined.c", "void* je_malloc_default(long);\nint main(void) { return !je_malloc_default(1); }");
  check_untraced({compile(scratch, inlined, kWithJemalloc)}, "inlined into main");
}

}  // namespace
}  // namespace heapscope::test
