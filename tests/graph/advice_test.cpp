#include <algorithm>
#include <numeric>
#include <random>

#include "analysis/graph/explorer.h"
#include "analysis/graph/leak_groups.h"
#include "graph/scene.h"
#include "support/catch.h"

namespace heapscope::analysis {
namespace {

struct Rings : Scene {
  // Each step is a type and its field that leads to the next. `ages` has the order in which the objects are made.
  void ring(const std::vector<std::pair<std::string, std::string>>& steps, std::vector<size_t> ages = {}) {
    if (ages.empty()) {
      ages.resize(steps.size());
      std::iota(ages.begin(), ages.end(), 0);
    }
    std::vector<NodeId> nodes(steps.size());
    for (const size_t step : ages) nodes[step] = object(steps[step].first, {.strong = 1});
    for (size_t step = 0; step < steps.size(); step++)
      edge(nodes[step], nodes[(step + 1) % steps.size()], kStrong, steps[step].second);
  }

  trace::Type& library_type(const std::string& name, const std::vector<std::string>& fields) {
    trace::Type& type = catalog.edit_type(catalog.intern_type("C++", name));
    type.is_library = true;
    for (const std::string& field : fields) type.fields.push_back({.name = field});
    return type;
  }

  std::string advice() const {
    const CycleGroup cycle = leaks().cycles.at(0);
    std::string text;
    for (const Advice& one : cycle.advice) {
      text += std::string(text.empty() ? "" : " or ") + std::string(remedy_name(one.remedy));
      if (one.remedy != Remedy::kNone) text += " " + cycle.links[one.link].field;
    }
    return text;
  }
};

}  // namespace

TEST_CASE_METHOD(Rings, "a field is judged by all its instances, and not by the first ring") {
  const std::vector<std::pair<std::string, std::string>> steps = {
      {"Holder", "memory"}, {"Memory", "nodes[0]"}, {"Data", "key_memory"}};
  ring(steps, {1, 2, 0});
  for (int i = 0; i < 5; i++) ring(steps);
  CHECK(advice() == "weaken key_memory");
}

TEST_CASE("every ring of a finding has the finding's advice, whatever the ages of its objects") {
  for (unsigned seed = 0; seed < 200; seed++) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    Rings scene;
    std::vector<std::pair<std::string, std::string>> steps;
    for (unsigned left = 2 + random() % 4; left > 0; left--)
      steps.emplace_back("T" + std::to_string(left), "f" + std::to_string(left) + (random() % 3 == 0 ? "[0]" : ""));
    std::vector<size_t> ages(steps.size());
    std::iota(ages.begin(), ages.end(), 0);
    for (unsigned left = 1 + random() % 6; left > 0; left--) {
      std::shuffle(ages.begin(), ages.end(), random);
      scene.ring(steps, ages);
    }
    const Leaks found = scene.leaks();
    REQUIRE(found.cycles.size() == 1);
    const CycleGroup& finding = found.cycles[0];
    const MemoryGraph graph = scene.build();
    for (const Cycle& cycle : judge(graph).cycles) {
      const std::vector<Link> links = describe_cycle(graph, cycle).links;
      const std::vector<Advice> advice = found.advisor.advise(scene.catalog, links);
      REQUIRE(advice.size() == finding.advice.size());
      for (size_t i = 0; i < advice.size(); i++)
        REQUIRE(links[advice[i].link].field == finding.links[finding.advice[i].link].field);
    }
  }
}

TEST_CASE_METHOD(Rings, "two edges that are equally likely are both shown") {
  ring({{"Harbor", "ferry"}, {"Ferry", "home"}});
  CHECK(advice() == "weaken home");
  ring({{"Harbor", "ferry"}, {"Ferry", "home"}}, {1, 0});
  CHECK(advice().find(" or weaken ") != std::string::npos);
}

TEST_CASE_METHOD(Rings, "the advice is never to change a library") {
  trace::Type& session = library_type("Session", {"delegate"});
  SECTION("the program's nearest field is named") {
    ring({{"Screen", "uploader"}, {"Uploader", "session"}, {"Session", "delegate"}});
    CHECK(advice() == "release session");
  }
  SECTION("a call that ends the loop comes before any field") {
    session.release_advice = "invalidate it";
    ring({{"Uploader", "session"}, {"Session", "delegate"}, {"Proxy", "owner"}});
    CHECK(advice() == "release session");
    CHECK(leaks().cycles[0].advice[0].text == "invalidate it");
  }
  SECTION("a capture comes before the call, and a closure that only wraps another after both") {
    session.release_advice = "invalidate it";
    ring({{"Uploader", "session"}, {"Session", "delegate"}, {"thunk", "body"}, {"lambda", "self"}});
    for (const char* closure : {"thunk", "lambda"})
      catalog.edit_type(catalog.intern_type("C++", closure)).role = kClosure;
    CHECK(advice() == "weaken self or release session");
  }
  SECTION("a loop inside a library gets none") {
    library_type("Run", {"session"});
    ring({{"Session", "delegate"}, {"Run", "session"}});
    CHECK(advice() == "none");
  }
}

TEST_CASE_METHOD(Rings, "a field that owns its target outright cannot be weak") {
  const NodeId parts = block("Parts"), engine = object("Engine", {.strong = 1});
  edge(engine, parts, kStrong, "owner_parts");
  edge(parts, engine, kStrong, "engine");
  CHECK(advice() == "weaken engine");
}

}  // namespace heapscope::analysis
