// The commands on a trace that has only snapshots.
#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <thread>

#include "support/catch.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

using Json = nlohmann::json;

class Shop {
 public:
  Shop() { child_.wait_for_text("day 1"); }

  Arguments inspection(const std::string& name) const {
    return {"inspect", std::to_string(child_.pid()), "-o", scratch / name};
  }
  Recording inspect(const std::string& name) const {
    Recording recording = {scratch / name, heapscope(inspection(name))};
    REQUIRE(recording.outcome.status == 0);
    return recording;
  }
  void pass_a_day() const {
    child_.signal(SIGUSR1);
    child_.wait_for_text("day 2");
  }

  const Scratch scratch;

 private:
  static const std::string& program() {
    static const Scratch folder;
    static const std::string path =
        compile(folder, source_path("tests/untraced/programs/shop.cpp"), "g++ -O1 -g $SRC -o $OUT");
    return path;
  }

  Child child_{{program()}};
};

// Without the tag that the C++ ABI adds to its name.
std::string variable_of(const Json& owner) {
  const std::string name = owner.at("name");
  return name.substr(0, name.find('['));
}

void check_says(const std::string& text, const std::string& part) {
  INFO(text);
  CHECK(absl::StrContains(text, part));
}

}  // namespace

TEST_CASE("snapshots alone answer what they can, and say what needs events") {
  const Shop shop;
  const Recording first = shop.inspect("first");
  check_says(first.outcome.output, "block sizes");

  // A stale pointer may hide one or two.
  const Json leaks = first.ask("leaks");
  CHECK(leaks.at("block_sizes") == true);
  REQUIRE(leaks.at("lost").size() == 2);
  CHECK(leaks["lost"][0].at("block_size") == 1000);
  CHECK(leaks["lost"][1].at("block_size") == 200);
  for (const Json& row : leaks["lost"]) CHECK((row.at("count") >= 45 && row.at("count") <= 50));
  CHECK(first.show("check", {"--snapshot", "last"}).status == 1);
  CHECK(first.show("check", {"--snapshot", "last", "--baseline", first.trace}).status == 0);

  CHECK(first.ask("why", {"Item"}).at("count") == 1000);
  CHECK(first.ask("layout", {"Item"}).at("block_size") == 120);
  check_says(first.show("summary").output, "1 snapshot");
  check_says(first.show("objects").output, "block sizes");
  for (const std::string format : {"dot", "heapsnapshot"})
    CHECK(first.show("export", {"--format", format, "-o", "-"}).status == 0);
  for (const Outcome& refused :
       {first.show("allocations"), first.show("refcounts"), first.show("export", {"--format", "pprof", "-o", "-"}),
        first.show("check", {"--snapshot", "last", "--max-peak", "1GB"})}) {
    CHECK(refused.status == 2);
    check_says(refused.error, "needs events");
  }

  const Json same = first.ask("diff", {shop.inspect("second").trace});
  CHECK(same.at("of_snapshots") == true);
  CHECK(same.at("types").empty());
  CHECK(same.at("total").at("new").at("persistent_count") > 7000);
}

TEST_CASE("growth between inspections goes to the owner, also where addresses were reused") {
  const Shop shop;
  Arguments command = shop.inspection("trace");
  command.insert(command.begin(), "heapscope");
  command.insert(command.end(), {"--every", "100ms"});
  Child inspector(command);
  const Recording recording = {shop.scratch / "trace", {}};
  const auto count_snapshots = [&] {
    const Outcome summary = recording.show("summary", {"--json"});
    return summary.status == 0 ? Json::parse(summary.output).at("snapshots").size() : 0;
  };
  const auto wait_for_snapshots = [&](size_t count) {
    for (int tries = 0; count_snapshots() < count; ++tries) {
      REQUIRE(tries < 1000);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  };
  wait_for_snapshots(1);
  shop.pass_a_day();
  wait_for_snapshots(count_snapshots() + 2);  // the next may have been taken already
  inspector.signal(SIGINT);
  REQUIRE(inspector.wait().status == 0);

  const Json generations = recording.ask("growth").at("generations");
  std::map<std::string, int64_t> blocks_by_owner;
  for (size_t index = 0; index < generations.size(); ++index) {
    int64_t bytes = 0;
    for (const Json& owner : generations[index].at("owners")) {
      bytes += owner.at("net_bytes").get<int64_t>();
      if (index > 0) blocks_by_owner[variable_of(owner)] += owner.at("net_count").get<int64_t>();
    }
    CHECK(bytes == generations[index].at("net_bytes"));
  }
  INFO(recording.show("growth").output);
  CHECK(blocks_by_owner["orders"] == 800);
  CHECK(blocks_by_owner["carts"] == -800);
  CHECK(blocks_by_owner["catalogue"] == 0);
}

}  // namespace heapscope::test
