#include <csignal>
#include <filesystem>
#include <thread>

#include "support/checks.h"
#include "support/eventually.h"
#include "support/recording.h"
#include "trace/reader.h"

namespace heapscope::test {
namespace {

const std::string& long_run() {
  static const Scratch scratch;
  static const std::string program =
      compile(scratch, source_path("tests/bounded/programs/long_run.c"), "cc -g -O1 -pthread $SRC -o $OUT");
  return program;
}

uint64_t count_of(const Recording& recording, const std::string& function) {
  return row_of(recording.ask("allocations")["rows"], "function", function)["count"];
}

}  // namespace

TEST_CASE("a bounded trace knows the oldest leak and the exact totals, and every command reads it") {
  const Scratch scratch;
  const Recording recording =
      record(scratch, {long_run(), "churn", "1000000"}, {"--keep", "1MB", "--snapshot", "50ms"});
  CHECK(std::filesystem::file_size(recording.trace) < 1'000'000);
  CHECK(count_of(recording, "site_churn") == 1'000'000);
  const nlohmann::json leaks = recording.ask("leaks");
  REQUIRE(leaks["lost"].size() == 1);
  CHECK(leaks["lost"][0]["count"] == 100);
  CHECK(leaks["lost"][0]["stack"][0]["function"] == "site_early");
  CHECK(recording.ask("summary")["events_from_ns"] > 0);
  CHECK(recording.ask("summary")["complete"] == true);
  check_says(recording.show("allocations", {"--by", "size", "--sort", "count"}).output, "sizes not kept");
  check_refused(recording.show("allocations", {"--from", "1ns"}), "has them from");

  for (const char* verb : {"summary", "growth", "why", "objects", "resident"}) CHECK(recording.show(verb).status == 0);
  CHECK(recording.show("report", {"-o", scratch / "page.html"}).status == 0);
  CHECK(recording.show("diff", {recording.trace}).status == 0);
  CHECK(recording.show("symbolize", {"--debug", long_run(), "-o", scratch / "named"}).status == 0);
  CHECK(count_of({scratch / "named"}, "site_churn") == 1'000'000);
}

TEST_CASE("threads that the recorder has let go of are still in the trace") {
  const Scratch scratch;
  const Recording recording = record(scratch, {long_run(), "threads", "5000"});
  CHECK(count_of(recording, "site_churn") == 5000);
  const trace::Reader reader(recording.trace);
  CHECK(std::ranges::count_if(reader.catalog().threads, [](const trace::Thread& one) { return one.end != 0; }) == 5001);
}

TEST_CASE("a trace opens at every moment of its folding, and after its recorder is killed") {
  const Scratch scratch;
  const std::string path = scratch / "path";
  Child recording({"heapscope", "record", "--keep", "1MB", "-o", path, "--", long_run(), "churn", "9000000000"});
  while (!file_exists(path) || std::filesystem::file_size(path) < 100'000) std::this_thread::yield();

  // Names are written a moment after the stacks that they belong to.
  REQUIRE(eventually([&] { return heapscope({"allocations", path}).output.find("site_early") != std::string::npos; }));

  const int recorder = std::stoi(output_of({"pgrep", "-x", "-P", std::to_string(recording.pid()), "heapscope"}));
  for (uint64_t folds = 0, last = 0; folds < 5;) {
    const trace::Reader reader(path);
    REQUIRE(reader.is_live());
    folds += std::exchange(last, reader.kept_from().event_index) != reader.kept_from().event_index;
  }
  kill(recorder, SIGKILL);
  CHECK(count_of({path}, "site_early") == 100);
}

TEST_CASE("--keep refuses a size that no trace fits in") {
  const Scratch scratch;
  check_refused(record(scratch, {"true"}, {"--keep", "20"}).outcome, "at least 1.00 MB");
}

}  // namespace heapscope::test
