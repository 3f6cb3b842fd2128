#include "record/core/public_arguments.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <random>

#include "support/catch.h"

namespace heapscope::record {
namespace {

std::string published(const std::string& line) {
  const auto is_file = [](const std::string& path) {
    return path == "in.txt" || path == "./app" || path == "/opt/link";
  };
  return absl::StrJoin(public_arguments(absl::StrSplit(line, '|'), "/opt/app", is_file), " ");
}

TEST_CASE("a command line keeps its program, its options' names and its files") {
  CHECK(published("./app|-v|--token|abc|--key=abc|--in=in.txt|-Iin.txt|-pabc|in.txt|--|-|NAME=abc|-5") ==
        "./app -v --token ... --key=... --in=in.txt -Iin.txt -p... in.txt -- - ... ...");
  CHECK(published("app") == "app");
  CHECK(published("link") == "link");
  CHECK(published("app: user=ann db=shop|||") == "/opt/app");
}

TEST_CASE("no way of passing a value lets it into the trace") {
  std::mt19937 random(5);
  const std::string letters = "abcXYZ019-_=/+:. ";
  for (int round = 0; round < 2000; ++round) {
    std::string secret = "s";
    while (secret.size() < 12) secret += letters[random() % letters.size()];
    for (const char* before : {"", "app ", "app|", "app|-p", "app|-Dkey=", "app|--key=", "app|--key ",
                               "app|--key:", "app|KEY=", "app|in.txt/", "app|-----BEGIN "}) {
      const std::string line = published(before + secret);
      if (line.find(secret.substr(0, 5)) != std::string::npos) FAIL(line);
    }
  }
}

}  // namespace
}  // namespace heapscope::record
