#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/error.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

// The trace of a stripped program, which is gone. Its debug file is in the folder `kept`.
struct StrippedRun {
  StrippedRun() {
    const std::string program = compile(scratch, source_path("samples/leak.c"), R"(
      mkdir -p kept/deep && cc -g -O0 -Wl,--build-id=0x0123456789abcdef "$SRC" -o "$OUT" &&
      objcopy --only-keep-debug "$OUT" kept/deep/any-name && strip "$OUT" && cp "$OUT" kept/stripped &&
      cc -g -O1 "$SRC" -o other-build)");
    trace = record(scratch, {program}).trace;
    std::remove(program.c_str());
  }

  Outcome symbolize(Arguments arguments, const Arguments& environment = {}) const {
    arguments.insert(arguments.begin(), {"symbolize", trace});
    return heapscope(arguments, {scratch.path(), environment});
  }

  const Scratch scratch;
  std::string trace;
};

bool names_load_cover(const std::string& trace) {
  const nlohmann::json answer = ask("allocations", trace, {"--by", "stack"});
  for (const auto& row : answer["rows"]) {
    for (const auto& frame : row["stack"]) {
      if (frame["function"] == "load_cover" && frame["line"] > 0) return true;
    }
  }
  return false;
}

}  // namespace

TEST_CASE("a stripped program's trace gets its names later") {
  const StrippedRun run;
  REQUIRE(!names_load_cover(run.trace));
  const std::string before = read_file(run.trace);
  const nlohmann::json summary = ask("summary", run.trace);

  CHECK(contains(run.symbolize({"--debug", "other-build"}).output, "no debug file for build id 0123456789abcdef"));
  CHECK(run.symbolize({"--debug", "missing"}).status == 2);
  CHECK(run.symbolize({"--debug", "kept", "-o", "kept-too"}).status == 0);
  CHECK(names_load_cover(run.scratch / "kept-too"));
  CHECK(read_file(run.trace) == before);

  CHECK(run.symbolize({"--debug", "kept/deep/any-name"}).status == 0);
  CHECK(names_load_cover(run.trace));
  CHECK_FALSE(contains(run.symbolize({}).output, "0123456789abcdef"));
  for (const char* key : {"allocations", "bytes", "peak_bytes", "complete"})
    CHECK(ask("summary", run.trace)[key] == summary[key]);
}

TEST_CASE("a trace that was cut short is symbolized only into a copy, which stays incomplete") {
  const StrippedRun run;
  const std::string whole = read_file(run.trace);
  write_file(run.trace, whole.substr(0, whole.size() - 1));
  CHECK(run.symbolize({"--debug", "kept"}).status == 2);
  CHECK(run.symbolize({"--debug", "kept", "-o", "copy"}).status == 0);
  CHECK(names_load_cover(run.scratch / "copy"));
  CHECK(ask("summary", run.scratch / "copy")["complete"] == false);
}

TEST_CASE("debug files come from the servers of DEBUGINFOD_URLS") {
  const StrippedRun run;
  output_of({"install", "-D", "kept/deep/any-name", "served/buildid/0123456789abcdef/debuginfo"}, {run.scratch.path()});
  const Child server({"python3", "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"}, {run.scratch / "served"});
  server.wait_for_text(") ...");
  const int port = std::stoi(server.output().substr(server.output().find(" port ") + 6));

  CHECK(run.symbolize({}).status == 0);
  CHECK(!names_load_cover(run.trace));
  CHECK(run.symbolize({}, {fmt::format("DEBUGINFOD_URLS=http://127.0.0.1:{}", port), "no_proxy=127.0.0.1",
                           "DEBUGINFOD_CACHE_PATH=" + run.scratch / "cache"})
            .status == 0);
  CHECK(names_load_cover(run.trace));
}

}  // namespace heapscope::test
