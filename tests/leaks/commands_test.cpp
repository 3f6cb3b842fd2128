#include <absl/strings/match.h>

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

void check_says(const Outcome& outcome, int status, const Arguments& texts) {
  INFO(outcome.output << outcome.error);
  CHECK(outcome.status == status);
  for (const std::string& text : texts) {
    INFO(text);
    CHECK(absl::StrContains(status == 2 ? outcome.error : outcome.output, text));
  }
}

}  // namespace

TEST_CASE("lost blocks are grouped under the head of their structure") {
  const Scratch scratch;
  const Recording recording =
      record(scratch, {compile(scratch, source_path("samples/leak.c"), "cc -g -O1 $SRC -o $OUT")});
  const nlohmann::json leaks = recording.ask("leaks");
  REQUIRE(leaks["lost"].size() == 1);
  const nlohmann::json& lost = leaks["lost"][0];
  CHECK(lost["structures"] == 40);
  CHECK(lost["count"] == 80);
  CHECK(lost["bytes"] == 40 * (16 + 64 * 64));
  CHECK(lost["parts"][1]["bytes"] == 40 * 64 * 64);
  check_says(recording.show("leaks"), 1, {"164 kB lost in 40 ", "allocated in load_cover  leak.c:"});
  check_says(recording.show("why", {lost["address"].get<std::string>()}), 0, {"retains 4.11 kB", "lost"});

  check_says(recording.show("why"), 0, {"playlist"});
  check_says(recording.show("why", {"Track"}), 0, {"60 Track retain", "playlist -> "});
  CHECK(recording.ask("why", {"Track", "--top", "1"})["objects"][0]["retained_bytes"] ==
        recording.ask("why", {"playlist"})["objects"][0]["retained_bytes"]);
  check_says(recording.show("why", {"Trak"}), 2, {"did you mean 'Track'"});
  check_says(recording.show("why", {"0x10"}), 2, {"no snapshot has a block at 0x10"});
}

TEST_CASE("a missing release is shown with its unpaired retain") {
  const Scratch scratch;
  const std::string source = scratch.write("unpaired.c", R"c(
    #include <heapscope.h>
    #include <stdlib.h>
    __attribute__((noinline)) void stash(void *object) { heapscope_retain(object, NULL); }
    int main(void) {
      void *object = malloc(24);
      heapscope_name(object, "Ticket");
      stash(object);
      heapscope_release(object, NULL);
      return 0;
    })c");
  const Recording recording = record(scratch, {compile(scratch, source, "cc -g -O1 $SRC -o $OUT")}, {"--refcounts"});
  check_says(recording.show("leaks"), 1, {"24 B lost in 1 Ticket", "1 release is missing", "unpaired retain in stash"});
}

TEST_CASE("a child answers for its own leaks, and a killed program for none") {
  const Scratch scratch;
  const std::string program = compile(scratch, scratch.write("forks.c", R"c(
    #include <signal.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    void *volatile last;
    int main(int argc, char **argv) {
      last = malloc(100);
      last = NULL;
      if (fork() == 0) {
        last = malloc(7);
        last = NULL;
        _exit(0);
      }
      wait(NULL);
      return argc > 1 ? raise(SIGKILL) : 0;
    })c"));
  const nlohmann::json leaks = record(scratch, {program}).ask("leaks");
  CHECK(leaks["leaked_bytes"] == 107);
  CHECK(leaks["inherited_bytes"] == 100);
  check_says(record(scratch, {program, "kill"}).show("leaks"), 2, {"has no snapshot", "signal 9"});
}

TEST_CASE("growth, why and layout explain the growing sample") {
  const Scratch scratch;
  const Recording recording = record(scratch, {compile(scratch, source_path("samples/growth.cpp"))});
  const nlohmann::json generations = recording.ask("growth")["generations"];
  REQUIRE(generations.size() == 4);
  for (const nlohmann::json& generation : {generations[1], generations[2]}) {
    CHECK(generation["owners"][0]["name"] == "server.sessions");
    CHECK(generation["owners"][0]["net_entries"] == 100);
  }
  check_says(recording.show("growth"), 0, {"evening", "server.sessions", "in 100 entries"});
  check_says(recording.show("summary"), 0, {"server.sessions"});

  CHECK(recording.ask("why", {"Session", "--snapshot", "noon"})["objects"].size() == 200);
  check_says(recording.show("why", {"Session"}), 0, {"300 Session retain", "server.sessions["});
  check_says(recording.show("why", {"Session", "--snapshot", "non"}), 2, {"did you mean 'noon'"});

  const nlohmann::json layout = recording.ask("layout", {"Session"});
  CHECK(layout["padding"] == 13);
  CHECK(layout["retained_bytes"] == 300 * (56 + 2001));
  check_says(recording.show("layout", {"Session"}), 0, {"| .......|", "(padding)", "13 B of it padding"});
}

}  // namespace heapscope::test
