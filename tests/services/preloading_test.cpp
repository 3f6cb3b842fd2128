#include <filesystem>

#include "services/service.h"

namespace heapscope::test {

TEST_CASE("a preloaded program that links a sanitizer runs as it does untraced") {
  const std::string sanitizer = GENERATE("address", "thread", "leak");
  INFO(sanitizer);
  const Scratch scratch;
  const std::string program = compile(scratch, scratch.write("checked.c", R"(
    #include <stdio.h>
    int main(int count, char** arguments) {
      for (int i = 0; i < count; ++i) puts(arguments[i]);
      return 5;
    })"),
                                      "gcc -fsanitize=" + sanitizer + " $SRC -o $OUT");
  const std::string script = scratch.write("script", "#!" + program + " option\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  for (const std::string& command : {program, script}) {
    const Outcome outcome =
        run({command, "one two"},
            {.environment = {"LD_PRELOAD=" + build_path("lib/libheapscope.so"), "HEAPSCOPE_OUTPUT=" + scratch / "t"}});
    CHECK(outcome.status == 5);
    CHECK(outcome.output == run({command, "one two"}).output);
    CHECK(contains(outcome.error, "runs untraced"));
  }
}

TEST_CASE("a descendant that preloads a sanitizer runs as it does untraced") {
  const Scratch scratch;
  const Recording recording =
      record(scratch, {"sh", "-c", "LD_PRELOAD=$(gcc -print-file-name=libasan.so) /bin/echo ran"});
  CHECK(recording.outcome.output == "ran\n");
}

TEST_CASE("a descendant with a library path of its own finds a library whose folder has a space") {
  const Scratch scratch;
  const std::string prefix = scratch / "with space/";
  for (const std::string file : {"bin/heapscope", "lib/libheapscope.so"}) {
    output_of({"install", "-D", build_path(file), prefix + file});
  }
  const Outcome outcome = run({prefix + "bin/heapscope", "record", "-o", scratch / "t", "--", "env",
                               "LD_LIBRARY_PATH=/own", "printenv", "LD_LIBRARY_PATH"});
  CHECK(outcome.output == prefix + "lib:/own\n");
  CHECK(!contains(outcome.error, "cannot be preloaded"));
}

}  // namespace heapscope::test
