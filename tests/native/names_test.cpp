#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

TEST_CASE("An element of a global Vec is named by its index alone") {
  if (!have_tool("rustc")) return;
  const Scratch scratch;
  const std::string source = scratch.write("jobs.rs", R"(
    struct Job(u64);
    static JOBS: std::sync::Mutex<Vec<Box<Job>>> = std::sync::Mutex::new(Vec::new());
    fn main() { JOBS.lock().unwrap().push(Box::new(Job(1))); })");
  check_says(record(scratch, {compile(scratch, source)}).show("why", {"Job"}).output, "JOBS[0] -> ");
}

}  // namespace
}  // namespace heapscope::test
