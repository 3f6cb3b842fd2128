#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

// Each block has a size of its own, a power of two or near one, so that a sum says which have leaked.
constexpr const char* kLsanPrelude = R"(
  #include <dlfcn.h>
  #include <pthread.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <string.h>
  #include <sys/wait.h>
  #include <unistd.h>
  #define WEAK __attribute__((weak))
  WEAK void __lsan_ignore_object(const void*);
  WEAK void __lsan_disable(void);
  WEAK void __lsan_enable(void);
  WEAK void __lsan_register_root_region(const void*, size_t);
  WEAK void __lsan_unregister_root_region(const void*, size_t);
  WEAK void __lsan_do_leak_check(void);
  WEAK int __lsan_do_recoverable_leak_check(void);
  static void* volatile passing;
  __attribute__((noinline)) static void* lose(size_t size) { passing = malloc(size); return passing = NULL; }
)";

std::string compile_annotated(const Scratch& scratch, const std::string& name, const std::string& source,
                              const std::string& options = "") {
  return compile(scratch, scratch.write(name, kLsanPrelude + source), "cc -O1 -g -fPIC $SRC -o $OUT " + options);
}

nlohmann::json leaks_of_annotated(const std::string& source, const std::string& options = "") {
  const Scratch scratch;
  const Recording recording = record(scratch, {compile_annotated(scratch, "program.c", source, options)});
  CHECK(recording.outcome.status == 0);
  return recording.ask("leaks");
}

TEST_CASE("an ignored block and what it points at are no leaks, until it is freed or resized") {
  const nlohmann::json leaks = leaks_of_annotated(R"(
    __attribute__((noinline)) static void work(void) {
      void** table = malloc(16384);
      table[0] = malloc(32);
      if (__lsan_ignore_object) __lsan_ignore_object(table + 2000), __lsan_ignore_object(&table);
      __lsan_ignore_object(passing = malloc(64));
      free(passing);
      lose(64);
      __lsan_ignore_object(passing = malloc(100));
      passing = realloc(passing, 128);
      passing = NULL;
    }
    int main(void) { work(); })",
                                                  GENERATE("", "-Wl,-z,now", "-fno-plt"));
  CHECK(leaks["leaked_bytes"] == 64 + 128);
  CHECK(leaks["ignored_bytes"] == 16384 + 32);
}

TEST_CASE("an ignored object excuses its cycle") {
  const Scratch scratch;
  const std::string source = scratch.write("ring.cpp", R"(
    #include <memory>
    extern "C" __attribute__((weak)) void __lsan_ignore_object(const void*);
    struct Node { std::shared_ptr<Node> next; };
    int main() {
      for (const bool is_meant : {true, false}) {
        const auto node = std::make_shared<Node>();
        node->next = std::make_shared<Node>(Node{node});
        if (is_meant && __lsan_ignore_object) __lsan_ignore_object(node.get());
      }
    })");
  const nlohmann::json leaks = record(scratch, {compile(scratch, source)}).ask("leaks");
  CHECK(leaks["leaked_count"] == 2);
  CHECK(leaks["ignored_count"] == 2);
}

TEST_CASE("__lsan_disable nests, holds for one thread, and lasts through a fork") {
  const nlohmann::json leaks = leaks_of_annotated(R"(
    static void* in_thread(void* unused) { return lose(32); }
    int main(void) {
      __lsan_enable();
      __lsan_disable();
      __lsan_disable();
      __lsan_enable();
      lose(16);
      pthread_t thread;
      pthread_create(&thread, NULL, in_thread, NULL);
      pthread_join(thread, NULL);
      const int child = fork();
      lose(64);
      __lsan_enable();
      lose(child == 0 ? 128 : 256);
      wait(NULL);
    })");
  CHECK(leaks["leaked_bytes"] == 32 + 128 + 256);
}

TEST_CASE("a root region keeps blocks for as long as it is registered") {
  const nlohmann::json leaks = leaks_of_annotated(R"(
    __attribute__((noinline)) static void work(void) {
      void* volatile* arena = malloc(1024);
      for (int index = 0; index < 3; index++) arena[index] = malloc(16 << index);
      for (int index = 0; index < 3; index++) __lsan_register_root_region((void*)(arena + index % 2), 8);
      for (int index = 0; index < 2; index++) __lsan_unregister_root_region((void*)(arena + index), 8);
    }
    int main(void) { work(); })");
  CHECK(leaks["leaked_bytes"] == 1024 + 32 + 64);
}

TEST_CASE("a library's first statement is heard, however the library is loaded") {
  const Scratch scratch;
  const std::string library = compile_annotated(scratch, "library.c", R"(
    __attribute__((constructor)) static void start(void) {
      if (__lsan_disable) __lsan_disable();
      lose(16);
      if (__lsan_enable) __lsan_enable();
      lose(32);
    })",
                                                std::string("-shared ") + GENERATE("", "-Wl,-z,now"));
  const std::string host = compile_annotated(scratch, "host.c", R"(
    int main(int count, char** arguments) { return !dlopen(arguments[1], RTLD_LAZY); })");
  CHECK(record(scratch, {host, library}).ask("leaks")["leaked_bytes"] == 32);
  const std::string linked =
      compile_annotated(scratch, "linked.c", "int main(void) {}", "-Wl,--no-as-needed " + library);
  CHECK(record(scratch, {linked}).ask("leaks")["leaked_bytes"] == 32);
}

TEST_CASE("a library's stubs are heard and still called") {
  const Scratch scratch;
  const std::string stubs =
      compile_annotated(scratch, "stubs.c", R"(void __lsan_ignore_object(const void* p) { puts("stub"); })", "-shared");
  const std::string program = compile_annotated(scratch, "program.c", R"(
    int main(void) { __lsan_ignore_object(malloc(16)); lose(32); })",
                                                "-Wl,--no-as-needed " + stubs);
  const Recording recording = record(scratch, {program});
  CHECK(recording.outcome.output == "stub\n");
  CHECK(recording.ask("leaks")["leaked_bytes"] == 32);
}

TEST_CASE("a program that looks for a sanitizer finds none") {
  CHECK(leaks_of_annotated(R"(
    int main(void) {
      if (__lsan_ignore_object) __lsan_ignore_object(malloc(16)), __lsan_do_leak_check();
      return __lsan_do_recoverable_leak_check || dlsym(NULL, "__lsan_enable") || dlsym(NULL, "__lsan_ignore_object");
    })",
                           GENERATE("", "-Wl,-z,now", "-fno-plt"))
            .contains("leaked_bytes"));
  CHECK(leaks_of_annotated("int main(void) { return __lsan_enable != NULL; }")["leaked_bytes"] == 0);
}

TEST_CASE("__lsan_is_turned_off is asked at the end") {
  const Scratch scratch;
  const std::string program = compile_annotated(scratch, "program.c", R"(
    static int is_off;
    int __lsan_is_turned_off(void) { return is_off; }
    int main(int count, char** arguments) { is_off = count > 1; lose(32); })");
  CHECK(record(scratch, {program}).ask("leaks")["leaked_bytes"] == 32);
  const Recording recording = record(scratch, {program, "off"});
  check_says(recording.outcome.error, "--no-lsan");
  CHECK(recording.show("check").status == 0);
  CHECK(recording.ask("leaks")["ignored_bytes"] == 32);
  CHECK(record(scratch, {program, "off"}, {"--no-lsan"}).ask("leaks")["leaked_bytes"] == 32);
}

TEST_CASE("a program's own suppressions hold for it and its forks, and for no other program") {
  const Scratch scratch;
  const std::string other = compile_annotated(scratch, "other.c", "int main(void) { lose(64); }");
  const std::string program = compile_annotated(scratch, "program.c", R"(
    static char list[20000];
    const char* __lsan_default_suppressions(void) {
      memset(list, '\n', 16378);
      return strcat(list, "leak:^lose$\nnonsense\n");
    }
    int main(int count, char** arguments) {
      fork();
      lose(16);
      wait(NULL);
      return count > 1 ? system(arguments[1]) : 0;
    })",
                                                GENERATE("", "-rdynamic -Wl,--strip-debug", "-no-pie"));
  const Recording alone = record(scratch, {program});
  check_says(alone.outcome.error, "no leaks");
  CHECK(alone.ask("check")["suppressed_bytes"] == 2 * 16);
  CHECK(record(scratch, {program, other})
            .ask("leaks", {"--process", "other*", "--process", "program*"})["leaked_bytes"] == 2 * 64);
  CHECK(record(scratch, {program}, {"--no-lsan"}).ask("leaks")["leaked_bytes"] == 2 * 16);
}

TEST_CASE("a pattern hides the blocks that it hides under LeakSanitizer") {
  const Scratch scratch;
  const std::string source = scratch.write("calls.cpp", R"(
    #include <stdlib.h>
    #include <string.h>
    void* volatile passing;
    __attribute__((noinline)) void work() {
      passing = malloc(16);
      passing = calloc(1, 32);
      passing = realloc(malloc(1), 64);
      passing = new char[128];
      passing = operator new(256);
      passing = aligned_alloc(512, 512);
      passing = strdup("seven..");
      passing = nullptr;
    }
    int main() { work(); })");
  const Recording recording = record(scratch, {compile(scratch, source, "c++ -O1 -g -fno-builtin $SRC -o $OUT")});
  for (const auto& [pattern, bytes] : {std::pair("malloc", 16 + 8),
                                       {"__interceptor_calloc", 32},
                                       {"^realloc$", 64},
                                       {"operator new", 128 + 256},
                                       {"operator new[](unsigned long)", 128},
                                       {"alloc", 16 + 32 + 64 + 512 + 8},
                                       {"libc.so", 8}}) {
    CAPTURE(pattern);
    const std::string list = scratch.write("list", std::string("leak:") + pattern);
    CHECK(recording.ask("leaks", {"--suppressions", list})["suppressed_bytes"] == bytes);
  }
}

}  // namespace
}  // namespace heapscope::test
