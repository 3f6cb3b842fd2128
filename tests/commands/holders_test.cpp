#include <absl/strings/match.h>

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

struct StoreProgram {
  const Scratch scratch;
  const std::string program = compile(scratch, source_path("tests/commands/programs/store.cpp"), "c++ -g $SRC -o $OUT");
  const Recording recording = record(scratch, {program});
};

const StoreProgram& store() {
  static const StoreProgram built;
  return built;
}

void check_has(const Outcome& outcome, const Arguments& texts) {
  INFO(outcome.output << outcome.error);
  CHECK(outcome.status == 0);
  for (const std::string& text : texts) {
    INFO(text);
    CHECK(absl::StrContains(outcome.output, text));
  }
}

nlohmann::json row_with(const nlohmann::json& rows, const std::string& key, const std::string& value) {
  for (const nlohmann::json& row : rows) {
    if (row.value(key, "") == value) return row;
  }
  FAIL("no " << key << " is " << value << " in " << rows);
  return {};
}

}  // namespace

TEST_CASE("holders are those of the largest snapshot, unless another is named") {
  const Recording& recording = store().recording;
  for (const char* verb : {"why", "objects", "summary"})
    check_has(recording.show(verb), {"in snapshot 'full', the largest of 3 snapshots"});
  CHECK(recording.ask("why", {"Store"}).at("snapshot") == "full");
  CHECK(recording.ask("layout", {"Store"}).at("retained_bytes") > 1'000'000);
  check_has(recording.show("why", {"--snapshot", "last"}), {"at exit.", "The peak was"});
  CHECK(recording.ask("objects", {"--snapshot", "largest"}).at("snapshot") == "full");
}

TEST_CASE("why alone names the field that holds the bytes of a shared store") {
  const Recording& recording = store().recording;
  check_has(recording.show("why"), {"(shared by reader, writer)", "hot_rows: std::map<int, Row>"});
  const nlohmann::json answer = recording.ask("why");
  const nlohmann::json& tree = answer.at("tree");
  CHECK(tree.at(0).at("type") == "Store");
  CHECK(tree.at(0).at("shared_by").size() == 2);
  const nlohmann::json hot = row_with(tree, "field", "hot_rows");
  CHECK(hot.at("parent") == 0);
  CHECK(hot.at("count") == 990);
  CHECK(hot.at("retained_bytes") == hot.at("bytes").get<int>() + 990 * 1001);
  CHECK(row_with(answer.at("objects"), "root", "banner").at("retained_bytes") == 5001);
}

TEST_CASE("why takes a field, a variable that shares all it has, and the type of a container's values") {
  const Recording& recording = store().recording;
  check_has(recording.show("why", {"hot_rows"}), {"Store.hot_rows leads to", "reader -> Store.hot_rows"});
  CHECK(recording.ask("why", {"Store::cold_rows"}).at("fields").at(0) == "Store.cold_rows");
  check_has(recording.show("why", {"writer"}), {"writer retains 0 B", "is shared with other holders"});
  CHECK(recording.ask("why", {"Row"}).at("count") == 1000);
  CHECK(absl::StrContains(recording.show("layout", {"Row"}).error, "no block of its own"));
  CHECK(recording.show("why", {"warm_rows"}).status == 2);
}

TEST_CASE("objects gives retained sizes, and untyped blocks go by their function or its callers") {
  const Recording& recording = store().recording;
  const nlohmann::json rows = recording.ask("objects").at("rows");
  CHECK(row_with(rows, "type", "Store").at("retained_bytes") ==
        recording.ask("why").at("tree").at(0).at("retained_bytes"));
  CHECK(row_with(rows, "function", "take_page").at("bytes") == 50000);
  for (const char* verb : {"objects", "why"})
    check_has(recording.show(verb, {"--wrapper", "take_*"}), {"blocks from load_index", "blocks from load_log"});
  CHECK(absl::StrContains(recording.show("objects", {"--wrapper", "give_*"}).error, "matches --wrapper 'give_*'"));
}

TEST_CASE("many processes are listed by role and size") {
  const Recording recording = record(store().scratch, {store().program, "fork"});
  const Outcome summary = recording.show("summary");
  check_has(summary, {"in serve_client", "10 exited with 0, 1 exited with 3", "in write_checkpoint"});
  CHECK(summary.output.find("in serve_client") < summary.output.find("in write_checkpoint"));
  const nlohmann::json processes = recording.ask("summary").at("processes");
  REQUIRE(processes.size() == 13);
  CHECK(absl::EndsWith(processes[1].at("role").get<std::string>(), " in write_checkpoint"));
  CHECK(recording.ask("why").at("pid") == processes[6].at("pid"));
}

}  // namespace heapscope::test
