#include "limited_group.h"
#include "service.h"

namespace heapscope::test {
namespace {

constexpr uint64_t kMegabyte = 1'000'000;

Arguments hoarder(int block_bytes, int megabytes, int megabytes_a_second = 200) {
  return {service_program("hoarder.c"), std::to_string(block_bytes), std::to_string(megabytes),
          std::to_string(megabytes_a_second)};
}

Arguments recorded_into(const std::string& trace, Arguments options, const Arguments& command) {
  options.insert(options.begin(), {"heapscope", "record", "-o", trace});
  options.push_back("--");
  options.insert(options.end(), command.begin(), command.end());
  return options;
}

std::vector<std::string> names_of_snapshots(const nlohmann::json& summary) {
  std::vector<std::string> names;
  for (const nlohmann::json& snapshot : summary["snapshots"]) names.push_back(snapshot["name"]);
  return names;
}

void await_summary(const std::string& trace, const std::function<bool(const nlohmann::json&)>& is_awaited) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!is_awaited(ask("summary", trace))) {
    REQUIRE(std::chrono::steady_clock::now() < deadline);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

bool has_tried_snapshot(const nlohmann::json& summary) {
  return !summary["snapshots"].empty() || absl::StrContains(summary["processes"].dump(), "no snapshot of process");
}

}  // namespace

TEST_CASE("a snapshot is taken as the process first grows past each size") {
  const Scratch scratch;
  const std::string trace = scratch / "trace";
  Service service(recorded_into(trace, {"--snapshot", "1GB", "--snapshot", "30M"}, hoarder(4000, 40)));
  service.child.wait_for_text("full");
  await_summary(trace, has_tried_snapshot);
  service.check_ends_well();
  const nlohmann::json summary = ask("summary", trace);
  CHECK(names_of_snapshots(summary) == std::vector<std::string>{"30M", "exit"});
  CHECK(summary["memory_kill"].is_null());
  CHECK(ask("why", trace, {"--snapshot", "30M"})["tree"][0]["retained_bytes"] > 15 * kMegabyte);
}

TEST_CASE("inspect waits for a size") {
  const Scratch scratch;
  Service service(hoarder(4000, 30, 60));
  const Outcome early =
      heapscope({"inspect", service.pid, "-o", scratch / "none", "--snapshot", "1GB", "--for", "50ms"});
  CHECK(early.status == 2);
  CHECK(absl::StrContains(early.error, "before it reached a threshold"));
  CHECK(!std::filesystem::exists(scratch / "none"));

  const Outcome outcome = heapscope({"inspect", service.pid, "-o", scratch / "trace", "--snapshot", "25MB"});
  CHECK(absl::StrContains(outcome.output, "cache"));
  CHECK(names_of_snapshots(ask("summary", scratch / "trace")) == std::vector<std::string>{"25MB"});
  CHECK(ask("why", scratch / "trace")["tree"][0]["retained_bytes"] > 20 * kMegabyte);
  service.check_ends_well();
}

TEST_CASE("a threshold that makes no sense is refused") {
  for (const char* when : {"0%", "100%", "much%", "2XB", "-1GB", ""}) {
    INFO(when);
    CHECK(heapscope({"record", "-o", "/dev/null", "--snapshot", when, "--", "true"}).status == 2);
  }
  CHECK(absl::StrContains(heapscope({"inspect", std::to_string(getpid()), "--snapshot", "10s"}).error, "--every"));
}

TEST_CASE("the summary of a kill for memory starts with what was alive and what held it") {
  const LimitedGroup group;
  if (!group.is_usable()) return;
  group.set_limit(120 * kMegabyte);
  const auto [block_bytes, options] =
      GENERATE(table<int, Arguments>({{20000, {}}, {200, {}}, {100, {"--sample", "64KiB"}}}));
  INFO(block_bytes);
  const Scratch scratch;
  const std::string trace = scratch / "trace";
  const Outcome outcome = run(group.around(recorded_into(trace, options, hoarder(block_bytes, 500, 100))));
  CHECK(outcome.status == 128 + SIGKILL);
  CHECK(absl::StrContains(outcome.error, "was killed for memory"));

  const nlohmann::json summary = ask("summary", trace);
  const nlohmann::json& kill = summary["memory_kill"];
  INFO(summary.dump());
  CHECK(summary["complete"] == true);
  CHECK(summary["marks"].empty());
  REQUIRE(kill.contains("tree"));
  CHECK(kill["guess"] == false);
  CHECK(kill["limit_bytes"] > 119 * kMegabyte);
  CHECK(kill["alive"][0]["function"] == "remember");
  CHECK(kill["tree"][0]["root"] == "cache");
  CHECK(kill["tree"][0]["retained_bytes"] > 15 * kMegabyte);
  const std::string text = heapscope({"summary", trace}).output;
  CHECK(text.find("killed for memory") < text.find("remember"));
  CHECK(text.find("newest") < text.find("Program"));
}

TEST_CASE("a snapshot does not push a service over its limit") {
  const LimitedGroup group;
  if (!group.is_usable()) return;
  // The blocks of a sampled process cannot be counted beforehand, so the walk itself meets the limit.
  const auto [limit, options] = GENERATE(
      table<uint64_t, Arguments>({{110, {"--no-limit-snapshot"}}, {70, {"--no-limit-snapshot", "--sample", "64KiB"}}}));
  group.set_limit(limit * kMegabyte);
  const Scratch scratch;
  const std::string trace = scratch / "trace";
  Service service(group.around(recorded_into(trace, options, hoarder(56, 32))));
  service.child.wait_for_text("full");
  const Outcome refusal = heapscope({"snapshot", service.pid});
  INFO(limit << ": " << refusal.error);
  CHECK(refusal.status == 2);
  CHECK(absl::StrContains(refusal.error, "free"));
  service.check_ends_well();
  CHECK(group.files().kills() == 0);
  CHECK(ask("summary", trace)["complete"] == true);
}

TEST_CASE("a kill is put down to memory only as far as that is known") {
  const LimitedGroup group;
  if (!group.is_usable()) return;
  const Scratch scratch;
  const std::string trace = scratch / "trace";
  group.set_limit(4000 * kMegabyte);
  Service service(group.around(recorded_into(trace, {}, hoarder(20000, 80, 400))));
  service.child.wait_for_text("full");

  SECTION("someone kills the program") {
    kill(std::stoi(service.pid), SIGKILL);
    CHECK(absl::StrContains(service.child.wait().error, "killed by SIGKILL"));
    CHECK(ask("summary", trace)["memory_kill"].is_null());
  }
  SECTION("the whole group is killed far from its limit") {
    group.kill_all();
    service.child.wait();
    CHECK(ask("summary", trace)["memory_kill"].is_null());
    CHECK(absl::StrContains(heapscope({"summary", trace}).output, "running when the trace was cut"));
  }
  SECTION("the whole group is killed at its limit") {
    group.set_limit(group.files().tightest_limit().value().used + 6 * kMegabyte);
    await_summary(trace, has_tried_snapshot);
    group.kill_all();
    service.child.wait();
    const nlohmann::json summary = ask("summary", trace);
    CHECK(summary["complete"] == false);
    CHECK(summary["memory_kill"]["guess"] == true);
    CHECK(summary["memory_kill"]["alive"][0]["bytes"] >= 80 * kMegabyte);
  }
}

TEST_CASE("inspect watches a service until it is killed for memory") {
  const LimitedGroup group;
  if (!group.is_usable()) return;
  const Scratch scratch;
  group.set_limit(60 * kMegabyte);
  Service service(group.around(hoarder(1000, 500, 20)));
  const Outcome outcome =
      heapscope({"inspect", service.pid, "-o", scratch / "trace", "--snapshot", "70%", "--for", "1m"});
  INFO(outcome.error);
  CHECK(absl::StrContains(outcome.output, "was killed for memory"));
  CHECK(ask("summary", scratch / "trace")["memory_kill"]["tree"][0]["retained_bytes"] > 35 * kMegabyte);
}

TEST_CASE("a trace opens when the recorder is killed as the program begins") {
  const Scratch scratch;
  // The recorder is among the other children of `record`.
  const Recording recording = record(scratch, {"sh", "-c", R"(
    read -r children </proc/$PPID/task/$PPID/children
    for child in $children; do [ "$child" = $$ ] || kill -KILL "$child"; done)"});
  const nlohmann::json summary = recording.ask("summary");
  CHECK(summary["complete"] == false);
  CHECK(summary["processes"].size() == 1);
}

TEST_CASE("the sockets and the watchdog of a unit are the program's") {
  const Scratch scratch;
  const Outcome outcome = run_shell(
      R"(LISTEN_PID=$$ WATCHDOG_PID=1 exec heapscope record -- sh -c 'test "$LISTEN_PID $WATCHDOG_PID" = "$$ 1"')",
      {.folder = scratch.path()});
  CHECK(outcome.status == 0);
}

}  // namespace heapscope::test
