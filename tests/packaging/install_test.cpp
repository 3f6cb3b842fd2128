#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

// Installed in one place and then moved, since it has to work wherever it is.
struct Installation {
  Installation() {
    output_of({"cmake", "--install", build_path(""), "--prefix", scratch / "first"});
    output_of({"mv", scratch / "first", prefix});
  }

  const Scratch scratch;
  const std::string prefix = scratch / "moved here";
};

}  // namespace

TEST_CASE("an installation traces a program, and has a manual page and a pkg-config file") {
  const Installation installed;
  const std::string program = compile(installed.scratch, source_path("samples/leak.c"));
  const std::string trace = installed.scratch / "trace";
  output_of({installed.prefix + "/bin/heapscope", "record", "-o", trace, "--", program});
  CHECK(ask("leaks", trace)["leaked_count"] == 80);

  const Outcome page =
      run({"groff", "-man", "-ww", "-Tascii", "-P-cbou", installed.prefix + "/share/man/man1/heapscope.1"});
  CHECK(page.error.empty());
  CHECK(contains(page.output, "heapscope symbolize FILE [OPTIONS]"));
  CHECK(contains(page.output, "--refcounts[=GLOB]"));

  installed.scratch.write("marks.c", "#include <heapscope.h>\nint main(void) { heapscope_mark(\"start\"); }\n");
  CHECK(run_shell("eval cc $(pkg-config --cflags heapscope) marks.c && ./a.out",
                  {installed.scratch.path(), {"PKG_CONFIG_PATH=" + installed.prefix + "/share/pkgconfig"}})
            .status == 0);
}

TEST_CASE("a CMake function makes a leak test of an existing test") {
  const Installation installed;
  installed.scratch.write("main.c", R"(
#include <heapscope.h>
#include <stdlib.h>
#include <string.h>
void* volatile block;
int main(int count, char** words) {
  if (count != 4 || strcmp(words[2], "") != 0 || strcmp(words[3], "a;b ${c}") != 0 || !getenv("SET_BY_TEST")) return 9;
  for (int round = 0; round < 10; ++round) {
    block = malloc(5000);
    if (strcmp(words[1], "leaky") != 0) free(block);
  }
})");
  installed.scratch.write("CMakeLists.txt", R"(
cmake_minimum_required(VERSION 3.25)
project(app C)
find_package(heapscope REQUIRED)
enable_testing()
add_executable(app main.c)
target_link_libraries(app heapscope::hooks)
foreach(name tidy leaky hungry untouched)
  add_test(NAME ${name} COMMAND app ${name} "" [[a;b ${c}]])
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SET_BY_TEST=1)
endforeach()
heapscope_leak_test(tidy)
heapscope_leak_test(leaky RECORD --refcounts)
heapscope_leak_test(hungry CHECK --max-peak 1k)
)");
  const RunOptions there{installed.scratch.path()};
  output_of({"cmake", "-S", ".", "-B", "build", "-DCMAKE_PREFIX_PATH=" + installed.prefix}, there);
  output_of({"cmake", "--build", "build"}, there);

  const std::string all = run({"ctest", "--test-dir", "build"}, there).output;
  INFO(all);
  CHECK(contains(all, "2 tests failed out of 7"));
  CHECK(contains(all, "leaky.leaks (Failed)"));
  CHECK(contains(all, "hungry.leaks (Failed)"));
  CHECK(!file_exists(installed.scratch / "build/untouched.heapscope"));
  CHECK(contains(output_of({"ctest", "--test-dir", "build", "-R", "tidy.leaks"}, there), "0 tests failed out of 2"));
}

TEST_CASE("cpack makes a .deb with its dependencies, and a tarball") {
  const Scratch scratch;
  output_of({"cpack", "--config", build_path("CPackConfig.cmake")}, {scratch.path()});
  const auto shell = [&](const std::string& line) { return output_of({"sh", "-c", line}, {scratch.path()}); };

  const std::string dependencies = shell("dpkg-deb --field *.deb Depends");
  for (const char* package : {"libc6", "libdw1", "libunwind8", "libzstd1"}) CHECK(contains(dependencies, package));
  for (const std::string& files : {shell("dpkg-deb --contents *.deb"), shell("tar -tf *.tar.gz")}) {
    for (const char* file : {"/bin/heapscope", "/lib/libheapscope.so", "/include/heapscope.h", "/man1/heapscope.1",
                             "/heapscope-config.cmake", "/heapscope.pc", "/heapscope.bash", "/notices/libcli11-dev",
                             "/notices/node-react"}) {
      CAPTURE(file);
      CHECK(contains(files, file));
    }
  }
}

TEST_CASE("shells complete commands, options and choices") {
  const auto bash = [](const std::string& line) {
    return output_of({"bash", "-c", R"(source <(heapscope completion bash)
      COMP_WORDS=($0) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _heapscope heapscope "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}")",
                      line});
  };
  CHECK(bash("heapscope sum") == "summary");
  CHECK(bash("heapscope record --ref") == "--refcounts");
  CHECK(bash("heapscope allocations trace --by fu") == "function");
  CHECK(bash("heapscope record -- program --ref").empty());

  const std::string fish = "heapscope completion fish | source; complete -C 'heapscope allocations --by fu'";
  CHECK(output_of({"fish", "--no-config", "-c", fish}).starts_with("function"));
  CHECK(run_shell("heapscope completion zsh | zsh -n").status == 0);
}

}  // namespace heapscope::test
