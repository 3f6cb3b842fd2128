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

TEST_CASE("Types of one name have their own layouts, and one total") {
  const Scratch scratch;
  const std::string source = scratch.write("unit.c", R"(#include <stdlib.h>
    static struct node { struct node* FIELD; char rest[REST]; } *volatile kept;
    __attribute__((constructor)) static void fill(void) {
      for (int i = 0; i < COUNT; i++) { struct node* made = calloc(1, sizeof *made); made->FIELD = kept; kept = made; }
    }
    __attribute__((weak)) int main(void) {})");
  const std::string units =
      "cc -g -c $SRC -DFIELD=next -DREST=8 -DCOUNT=1 -o a.o && cc -g -c $SRC -DFIELD=left -DREST=8 -DCOUNT=2 -o b.o && "
      "cc -g -c $SRC -DFIELD=up -DREST=40 -DCOUNT=4 -o c.o && cc -g -c $SRC -DFIELD=up -DREST=40 -DCOUNT=8 -o d.o && ";
  const std::string program =
      compile(scratch, source, units + "cc a.o -o a && cc b.o -o b && cc c.o d.o -o c && cc a.o b.o c.o d.o -o $OUT");
  for (const std::string& command : {program, std::string("./a & ./b & ./c; wait")}) {
    CAPTURE(command);
    const Recording recording = record(scratch, {"sh", "-c", command});
    const nlohmann::json first = recording.ask("layout", {"node"});
    nlohmann::json layouts = first["namesakes"], found;
    layouts.push_back(first);
    for (const nlohmann::json& one : layouts)
      found[one["fields"][0]["name"].get<std::string>()] = {one["requested_size"], one["live_count"]};
    CHECK(layouts.size() == 3);
    CHECK(found == nlohmann::json{{"next", {16, 1}}, {"left", {16, 2}}, {"up", {48, 12}}});
    const nlohmann::json rows = recording.ask("allocations", {"--by", "type"})["rows"];
    CHECK(std::count_if(rows.begin(), rows.end(),
                        [](const auto& row) { return row["type"] == "node" && row["count"] == 15; }) == 1);
  }
}

}  // namespace
}  // namespace heapscope::test
