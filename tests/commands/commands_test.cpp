#include <sstream>

#include "commands/shop.h"
#include "support/trace_builder.h"

namespace heapscope::test {

TEST_CASE("every command's help has an example") {
  const std::string help = heapscope({"--help"}).output;
  std::istringstream list(help.substr(help.find("Commands:\n") + 10));
  size_t commands = 0;
  for (std::string line; std::getline(list, line) && !line.empty(); ++commands) {
    const std::string name = line.substr(2, line.find(' ', 2) - 2);
    const Outcome outcome = heapscope({name, "--help"});
    CHECK(outcome.status == 0);
    check_says(outcome.output.substr(outcome.output.find("Example:")), "heapscope " + name);
  }
  CHECK(commands >= 10);
}

TEST_CASE("every JSON answer says what its trace lacks") {
  const Scratch scratch;
  const Recording recording = record(scratch, {compile(scratch, source_path("samples/leak.c"))}, {"--refcounts"});
  for (const Arguments& command : std::vector<Arguments>{{"summary"},
                                                         {"allocations"},
                                                         {"refcounts"},
                                                         {"leaks"},
                                                         {"why"},
                                                         {"objects"},
                                                         {"layout", "Track"},
                                                         {"growth"},
                                                         {"resident"},
                                                         {"check"}}) {
    const nlohmann::json answer = recording.ask(command[0], {command.begin() + 1, command.end()});
    CAPTURE(command[0]);
    for (const char* key : {"complete", "estimated", "events_from_ns", "block_sizes"}) CHECK(answer.contains(key));
  }
}

TEST_CASE("a mistake gets one line and status 2") {
  const Recording& shop = leaky_shop();
  check_refused(heapscope({"alocations"}), "did you mean 'allocations'?");
  check_refused(heapscope({"summary"}), "needs FILE");
  check_refused(heapscope({"summary", "no\nsuch"}), "No such file");
  check_refused(shop.show("summary", {"--jsno"}), "did you mean '--json'?");
  check_refused(shop.show("summary", {"extra"}), "one argument too many");
  check_refused(shop.show("summary", {"--pid", "1"}), "no process 1");
  check_refused(shop.show("allocations", {"--by", "stak"}), "did you mean 'stack'?");
  check_refused(shop.show("allocations", {"--top", "many"}), "--top: 'many'");
  check_refused(shop.show("allocations", {"--from", "opne"}), "did you mean 'open'?");
  check_refused(shop.show("allocations", {"--from", "1h"}), "after the end");
  check_refused(shop.show("allocations", {"--from", "stocked", "--to", "open"}), "ends before it starts");
  check_refused(shop.show("refcounts", {"Crat"}), "did you mean 'Cart'?");
  check_refused(run_shell("heapscope summary " + shop.trace + " > /dev/full"), "No space left");
}

TEST_CASE("record and summary give the peak, the leaks and the next step") {
  const Recording& shop = leaky_shop();
  check_says(shop.outcome.error, "peak 1.00 MB");
  check_says(shop.outcome.error, "leaked 692 B in 3 retain cycles and 5 lost blocks");
  check_says(shop.outcome.error, "heapscope leaks " + shop.trace);

  const nlohmann::json summary = shop.ask("summary");
  CHECK(summary["complete"] == true);
  CHECK(summary["allocations"] == 22);
  CHECK(summary["peak_bytes"] == 1'001'012);
  CHECK(summary["leaked_bytes"] == 692);
  CHECK(summary["at_peak"][0]["function"] == "take_inventory");
  CHECK(summary["processes"][0]["ending"] == "exited");
  check_says(shop.show("summary").output, "lose_receipt (shop.c:14)");
}

TEST_CASE("summary says how processes ended and what was not seen") {
  TraceBuilder builder;
  builder.allocate(builder.stack({"main"}), 10);
  builder.catalog.edit_process(builder.add_process("busybox")).untraced_reason = "it is linked statically";
  trace::Process& killed = builder.catalog.edit_process(builder.add_process("worker"));
  killed.ending = trace::Ending::kSignalled;
  killed.status = 9;
  const std::string text = heapscope({"summary", builder.finish()}).output;
  check_says(text, "busybox (101): not traced: it is linked statically");
  check_says(text, "killed by SIGKILL");
  check_says(text, "no snapshot");
}

TEST_CASE("allocations answers for a moment, a range and a name") {
  const Recording& shop = leaky_shop();
  for (const char* by : {"stack", "function", "type", "size", "thread", "module", "category"}) {
    CAPTURE(by);
    const nlohmann::json answer = shop.ask("allocations", {"--by", by, "--at", "peak"});
    uint64_t alive = 0;
    for (const nlohmann::json& row : answer["rows"]) alive += row["persistent_bytes"].get<uint64_t>();
    CHECK(alive == 1'001'012);
    CHECK(shop.show("allocations", {"--by", by}).output.find_first_of("\x1b\xff") == std::string::npos);
  }
  const nlohmann::json stocked = shop.ask("allocations", {"--by", "type", "--from", "open", "--to", "stocked"})["rows"];
  REQUIRE(stocked.size() == 1);
  CHECK(stocked[0]["type"] == "Item");
  CHECK(stocked[0]["peak_count"] == 10);
  CHECK(shop.ask("allocations", {"--at", "end"})["persistent_bytes"] == 1012);
  CHECK(shop.ask("allocations", {"--at", "open"})["persistent_bytes"] == 692);
  CHECK(shop.ask("allocations", {"--by", "stack", "--match", "receipt"})["bytes"] == 500);
  CHECK(shop.ask("allocations", {"--sort", "count", "--top", "1"})["rows"].at(0)["function"] == "stock_shelf");
}

TEST_CASE("refcounts ranks the sites and follows one object") {
  const Recording& shop = leaky_shop();
  const nlohmann::json carts = shop.ask("refcounts", {"Cart"});
  CHECK(carts["rows"].size() == 2);
  for (const nlohmann::json& row : carts["rows"]) check_says(row["stack"].dump(), "tie_cart");
  CHECK(carts["objects"].size() == 3);
  const nlohmann::json& events = carts["history"]["events"];
  REQUIRE(events.size() == 3);
  CHECK(events[1]["count"] == 2);
  CHECK(events[2]["count"] == 1);
  const nlohmann::json address = shop.ask("why", {"Cart"})["objects"][0]["address"];
  CHECK(shop.ask("refcounts", {address.get<std::string>()})["history"]["type"] == "Cart");
  check_says(shop.show("refcounts", {"Cart"}).output, "Unpaired");
  check_refused(shop.show("refcounts", {"--block", "999"}), "no block 999");
}

TEST_CASE("refcounts tells apart rows whose shown calls are the same") {
  TraceBuilder builder;
  builder.catalog.settings.refcounts = "*";
  const trace::BlockNumber block = builder.allocate(builder.stack({"make"}), 16);
  for (const char* outer : {"open_page|app.c:7", "open_tab|app.c:9"}) {
    builder.writer.count(0, builder.stack({"keep|app.c:1", "remember|app.c:3", outer}), block, 1, 0);
  }
  const std::string text = heapscope({"refcounts", builder.finish()}).output;
  check_says(text, "through open_page (app.c:7)");
  check_says(text, "through open_tab (app.c:9)");
}

TEST_CASE("the copies of a call in an unrolled loop are one site") {
  const Scratch scratch;
  const std::string source = scratch.write("unrolled.c", R"(#include <heapscope.h>
    #include <stdlib.h>
    int main(void) {
      #pragma GCC unroll 3
      for (int left = 3; left > 0; --left) heapscope_retain(malloc(40), NULL);
      return 0;
    })");
  const Recording unrolled = record(scratch, {compile(scratch, source)}, {"--refcounts"});
  CHECK(unrolled.ask("leaks")["lost"].size() == 1);
  const nlohmann::json sites = unrolled.ask("refcounts")["rows"];
  REQUIRE(sites.size() == 1);
  CHECK(sites[0]["retains"] == 3);
}

TEST_CASE("diff names the function that changed") {
  const Recording bigger = record_shop(5, 3, 3'000'000);
  const nlohmann::json functions = ask("diff", leaky_shop().trace, {bigger.trace})["functions"];
  REQUIRE(functions.size() == 1);
  CHECK(functions[0]["function"] == "take_inventory");
  CHECK(functions[0]["new"]["at_peak_bytes"] == 3'000'000);
  check_says(leaky_shop().show("diff", {bigger.trace}).output, "+2.00 MB");
}

TEST_CASE("a sampled trace is labelled, and refused where every block is needed") {
  TraceBuilder builder;
  builder.catalog.settings.sample_bytes = 1000;
  builder.allocate(builder.stack({"main"}), 1000);
  const std::string trace = builder.finish();
  for (const char* verb : {"summary", "allocations"}) {
    check_says(heapscope({verb, trace}).output, "estimates");
    CHECK(ask(verb, trace)["estimated"] == true);
    CHECK(ask(verb, trace)["bytes"] == 1581);
  }
  check_refused(heapscope({"check", trace}), "--sample");
  check_refused(heapscope({"refcounts", trace}), "--sample");
  check_refused(heapscope({"export", trace, "--format", "heapsnapshot", "-o", "-"}), "--sample");
  CHECK(heapscope({"check", trace, "--ignore", "leaks", "--max-peak", "1500"}).status == 1);
}

}  // namespace heapscope::test
