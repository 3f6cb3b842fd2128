#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

nlohmann::json first_edge_to(const Recording& recording, const std::string& subject) {
  return recording.ask("why", {subject}).at("objects").at(0).at("path").at(0);
}

}  // namespace

TEST_CASE("a path from a stack starts at a function and its variable") {
  const Scratch scratch;
  const std::string source = source_path("tests/cases/roots/locals.cpp");
  const Recording described = record(scratch, {compile(scratch, source, "g++ -g -pthread $SRC -o $OUT")});
  CHECK(first_edge_to(described, "Ledger").at("from") == "main");
  CHECK(contains(described.show("why", {"Ledger"}).output, "main: office.ledger -> Ledger"));
  CHECK(first_edge_to(described, "Ledger").at("field") == "office.ledger");
  CHECK(first_edge_to(described, "Ledger").at("strength") == "strong");
  CHECK(first_edge_to(described, "Cursor").at("strength") == "raw");
  check_says(described.show("why", {"Ledger"}).output, "main: office.ledger -> Ledger");

  const Recording bare = record(scratch, {compile(scratch, source, "g++ -O2 -pthread $SRC -o $OUT")});
  const std::string owners = bare.show("why").output;
  INFO(owners);
  CHECK(contains(owners, "main"));
  CHECK(contains(owners, "serve"));
}

TEST_CASE("a finished thread without a handle is lost with its stack") {
  const Scratch scratch;
  const std::string source = scratch.write("unjoined.c", R"c(
    #include <pthread.h>
    #include <stdlib.h>
    #include <sys/stat.h>
    #include <unistd.h>
    static pthread_t threads[3];
    static void *work(void *unused) { return malloc(100); }
    int main(void) {
      pthread_attr_t attributes;
      pthread_attr_init(&attributes);
      pthread_attr_setstacksize(&attributes, 1 << 20);
      for (int i = 0; i < 3; i++) pthread_create(&threads[i], &attributes, work, NULL);
      for (struct stat tasks; stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3;) usleep(1000);
      threads[0] = threads[2] = 0;
    })c");
  const nlohmann::json leaks = record(scratch, {compile(scratch, source, "cc -g -pthread $SRC -o $OUT")}).ask("leaks");
  INFO(leaks.dump());
  REQUIRE(leaks.at("lost").size() == 1);
  CHECK(leaks["lost"][0].at("structures") == 2);
  CHECK(leaks["lost"][0].at("count") == 2 * 3);  // its stack, its result and its table of thread-local storage
  CHECK(leaks.at("leaked_bytes").get<uint64_t>() >> 20 == 2);
}

TEST_CASE("free chunks are no roots and stacks are stacks, wherever glibc puts its heaps") {
  const Scratch scratch;
  const std::string source = scratch.write("stale.c", R"c(
    #include <pthread.h>
    #include <semaphore.h>
    #include <stdlib.h>
    #include <unistd.h>
    static sem_t done;
    static void *kept[2][600];
    static void lose(size_t size, void **keep) {
      void *volatile *holder = malloc(400);
      holder[10] = malloc(size);
      for (int i = 0; i < 600; i++) keep[i] = malloc(20000);  // so that the arena needs several pieces
      free((void *)holder);
    }
    static void wipe(void) { volatile char area[1 << 20]; for (int i = 0; i < sizeof area; i++) area[i] = 0; }
    static void *work(void *unused) { lose(222, kept[1]); wipe(); sem_post(&done); for (;;) pause(); }
    int main(void) {
      pthread_t thread;
      sem_init(&done, 0, 0);
      pthread_create(&thread, NULL, work, NULL);
      sem_wait(&done);
      lose(111, kept[0]);
      wipe();
    })c");
  const std::string program = compile(scratch, source, "cc -g -pthread $SRC -o $OUT");
  for (const std::string huge_pages : {"0", "2"}) {
    INFO("hugetlb=" << huge_pages);
    const Recording recording = record(scratch, {program}, {}, {"GLIBC_TUNABLES=glibc.malloc.hugetlb=" + huge_pages});
    CHECK(recording.ask("leaks").at("leaked_bytes") == 111 + 222);
    CHECK(!contains(recording.show("summary").output, "recognised"));
    const nlohmann::json resident = recording.ask("resident", {"--at", "exit"});
    INFO(resident.dump());
    CHECK(row_of(resident.at("rows"), "use", "stacks").at("bytes").get<uint64_t>() >> 20 == 2);
  }
}

}  // namespace heapscope::test
