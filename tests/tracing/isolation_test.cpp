#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/tools.h"
#include "tracing/stages.h"

// The library stays out of the program's way.
namespace heapscope::test {
namespace {

TEST_CASE("the library needs libc alone, imports no allocator, and exports only hooks") {
  const RunOptions with_library = {.environment = {"library=" + build_path("lib/libheapscope.so"), "LC_ALL=C"}};
  const auto lines_of = [&](const std::string& line) { return run_shell(line, with_library).output; };
  CHECK(lines_of(R"(readelf -d "$library" | awk '/NEEDED/ && !/ld-linux/ { print $NF }')") == "[libc.so.6]\n");
  CHECK(lines_of(R"(nm -Dju "$library" | grep -E 'alloc|strn?dup|printf|fopen|^dl(open|v?sym|error)')").empty());
  CHECK(lines_of(R"(libc=$(nm -Dj --defined-only $(cc -print-file-name=libc.so.6) | cut -d@ -f1)
                    nm -Dj --defined-only "$library" | grep -vE '^(heapscope_|_Z[nd][wal])' | grep -vxF "$libc")")
            .empty());
}

TEST_CASE("an allocator in the executable is never called for the tracer, not even while it maps memory") {
  const Scratch scratch;
  const std::string program =
      compile(scratch, source_path("tests/tracing/programs/own_malloc.c"), "cc -fno-builtin $SRC -o $OUT");
  const Outcome traced = record(scratch, {program, "tell"}).outcome;
  CHECK(traced.status == 0);
  CHECK(traced.output == output_of({program, "tell"}));
}

TEST_CASE("rustc, cargo and Chromium, which have allocators of their own, run to their end") {
  const Scratch scratch;
  const std::string page = scratch.write("page.html", "<p id=p></p><script>p.textContent = 6 * 7</script>");
  const Recording browser =
      record(scratch, {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                       "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
                       "--user-data-dir=" + scratch / "profile", "--dump-dom", "file://" + page});
  CHECK(browser.outcome.status == 0);
  check_says(browser.outcome.output, ">42</p>");

  if (!have_tool("cargo")) return;
  CHECK(record(scratch, {"rustc", "-V"}).outcome.output == output_of({"rustc", "-V"}));
  output_of({"cargo", "init", "--offline", "--vcs", "none", "--lib", "--name", "sample"}, {.folder = scratch.path()});
  const Recording tests = record(scratch, {"cargo", "test", "--offline", "--lib"});
  CHECK(tests.outcome.status == 0);
  check_says(tests.outcome.output, "1 passed");
}

TEST_CASE("new blocks keep the pattern that the environment asks glibc for") {
  const Scratch scratch;
  const std::string program = compile(scratch, scratch.write("first_byte.c", R"(#include <stdlib.h>
    int main(void) { return *(volatile unsigned char*)malloc(5000); })"));
  const auto first_byte = [&](const Arguments& environment) {
    Arguments command = {"env"};
    command.insert(command.end(), environment.begin(), environment.end());
    command.push_back(program);
    return record(scratch, command).outcome.status;
  };
  CHECK(first_byte({"MALLOC_PERTURB_=165"}) == 0x5a);
  CHECK(first_byte({"GLIBC_TUNABLES=glibc.malloc.arena_max=2:glibc.malloc.perturb=0xa5"}) == 0x5a);
  CHECK(first_byte({"MALLOC_PERTURB_=165", "GLIBC_TUNABLES=glibc.malloc.perturb=0"}) == 0);
}

}  // namespace
}  // namespace heapscope::test
