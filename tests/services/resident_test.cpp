#include "services/service.h"

namespace heapscope::test {
namespace {

const nlohmann::json& row_for(const nlohmann::json& account, const std::string& use) {
  static const nlohmann::json none = {{"bytes", 0}};
  const auto row =
      std::find_if(account["rows"].begin(), account["rows"].end(), [&](const auto& it) { return it["use"] == use; });
  return row != account["rows"].end() ? *row : none;
}

double share_of(const nlohmann::json& account, const std::string& use) {
  return row_for(account, use.c_str())["bytes"].get<double>() / account["resident_bytes"].get<double>();
}

void check_adds_up(const nlohmann::json& account) {
  double sum = 0;
  for (const nlohmann::json& row : account["rows"]) sum += share_of(account, row["use"]);
  CHECK(sum > 0.99);
  CHECK(sum < 1.000001);
  CHECK(share_of(account, "unseen_mappings") < 0.02);
}

}  // namespace

TEST_CASE("the account names survivors and mappings, and counts each byte once") {
  const std::string allocator = GENERATE("", "libjemalloc.so.2");
  INFO(allocator);
  const Scratch scratch;
  const nlohmann::json account =
      record(scratch, {service_program("shapes.c"), "fragments"}, {}, {"LD_PRELOAD=" + allocator})
          .ask("resident", {"--at", "exit"});
  check_adds_up(account);
  CHECK(row_for(account, "live")["bytes"] >= 6250 * 200);
  CHECK(row_for(account, "live")["bytes"] < 6250 * 200 + 100'000);
  CHECK(stack_has(account["survivors"][0], "site_survivor"));
  CHECK(account["survivors"][0]["count"] == 6250);
  CHECK(account["survivors"][0]["pinned_bytes"] > 19'000'000);

  const nlohmann::json mapped = row_for(account, "mapped")["parts"];
  CHECK(sum_at(mapped, "site_map", "bytes") == 8 << 20);
  CHECK(sum_at(mapped, "site_map", "mapped_bytes") == 16 << 20);
  CHECK(sum_at(account["calls"], "site_map", "bytes") == (16 + 4) << 20);
}

TEST_CASE("CPython's arenas are explained, although it frees them before it ends") {
  const Scratch scratch;
  const std::string script =
      "import time\nrecords = {i: {'id': i, 'name': str(i) * 5, 'tags': [i, i + 1]} for i in range(150000)}\n"
      "time.sleep(1)\ndel records";
  const nlohmann::json account = record(scratch, {"/usr/bin/python3", "-c", script}).ask("resident");
  check_adds_up(account);
  CHECK(share_of(account, "mapped") > 0.6);
  CHECK(absl::StrContains(account["cause"].get<std::string>(), "PYTHONMALLOC=malloc"));
}

TEST_CASE("Redis is explained after most of its keys were deleted") {
  const Scratch scratch;
  Redis redis(scratch, {"heapscope", "record", "-o", scratch / "t", "--"});
  redis.ask({"eval", "for i = 1, 100000 do redis.call('set', 'key:' .. i, string.rep('v', 200)) end", "0"});
  redis.ask({"eval", "for i = 1, 100000 do if i % 10 ~= 0 then redis.call('del', 'key:' .. i) end end", "0"});
  REQUIRE(heapscope({"snapshot", std::to_string(redis.server.pid())}).status == 0);
  const nlohmann::json account = ask("resident", scratch / "t");
  check_adds_up(account);
  CHECK(share_of(account, "free_in_used_pages") > 2 * share_of(account, "live"));
  CHECK(account["survivors"][0]["count"] > 9000);
  CHECK(absl::StrContains(account["cause"].get<std::string>(), "surviving blocks"));
}

}  // namespace heapscope::test
