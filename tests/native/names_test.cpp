#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

TEST_CASE("An element of a global Vec is named by its index alone") {
  if (!have_tool("rustc")) return;
  const Scratch scratch;
  const std::string source = scratch.write("jobs.rs", R"(
    struct Job(u64);
    static JOBS: std::sync::Mutex<Vec<Box<Job>>> = std::sync::Mutex::new(Vec::new());
    fn main() { JOBS.lock().unwrap().push(Box::new(Job(1))); })");
  check_says(record(scratch, {compile(scratch, source)}).show("why", {"Job"}).output, "JOBS[0] -> ");
}

TEST_CASE("A missing part of the debug information gets a note") {
  const Scratch scratch;
  const std::string source = scratch.write("kept.c", R"(#include <stdlib.h>
    struct node { struct node* next; long first, second, third; } *kept;
    int main(void) { kept = calloc(1, sizeof *kept); })");
  for (const std::string build : {"gcc -g -gsplit-dwarf -c $SRC -o part.o && gcc part.o -o $OUT",
                                  "gcc -g $SRC -o $OUT && cp $OUT twin && dwz -m part.dwz -M part.dwz $OUT twin"}) {
    for (const bool is_missing : {false, true}) {
      const std::string program = compile(scratch, source, build + (is_missing ? " && rm part.dw?" : ""));
      CHECK(contains(record(scratch, {program}).ask("summary")["not_seen"].dump(), "part.dw") == is_missing);
    }
  }
}

}  // namespace
}  // namespace heapscope::test
