#include <absl/strings/match.h>

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

Recording record_cpp(const Scratch& scratch, const std::string& options, const std::string& source) {
  const std::string declaration = "extern \"C\" __attribute__((weak)) void heapscope_snapshot(const char*);\n";
  const std::string path = scratch.write("program.cpp", declaration + source);
  return record(scratch, {compile(scratch, path, "c++ -std=c++17 " + options + " $SRC -o $OUT")});
}

}  // namespace

TEST_CASE("connections that own themselves are leaks only at exit") {
  const Scratch scratch;
  const Recording recording = record_cpp(scratch, GENERATE("-O1 -g", "-O1"), R"cpp(
#include <memory>
#include <vector>
    struct Connection {
      std::shared_ptr<Connection> self;
    };
    std::vector<Connection*> open_connections;
    [[gnu::noinline]] void accept_one() {
      const auto connection = std::make_shared<Connection>();
      open_connections.push_back((connection->self = connection).get());
    }
    int main() {
      for (int i = 0; i < 3; i++) accept_one();
      heapscope_snapshot("running");
      open_connections[0]->self.reset();
    })cpp");
  const nlohmann::json running = recording.ask("leaks", {"--snapshot", "running"});
  CHECK(running["leaked_count"] == 0);
  const Outcome text = recording.show("leaks", {"--snapshot", "running"});
  CHECK(text.status == 0);
  CHECK(running["self_owned"].at(0)["count"] == 3);
  CHECK(absl::StrContains(text.output, "3 self-owned cycles"));
  CHECK(recording.ask("leaks")["leaked_count"] == 2);
}

TEST_CASE("elements that vector::clear has already destroyed close no cycle") {
  const Scratch scratch;
  const Recording recording = record_cpp(scratch, GENERATE("-O0 -g", "-O2 -g"), R"cpp(
#include <memory>
#include <vector>
    struct Book;
    struct Page {
      std::shared_ptr<Book> book;
      ~Page() {
        if (!book) heapscope_snapshot("clearing");
      }
    };
    struct Book {
      std::vector<std::shared_ptr<Page>> pages;
    };
    int main() {
      const auto page = std::make_shared<Page>();
      page->book = std::make_shared<Book>();
      page->book->pages = {page, std::make_shared<Page>()};
      page->book->pages.clear();
    })cpp");
  const nlohmann::json leaks = recording.ask("leaks", {"--snapshot", "clearing"});
  CHECK(leaks["leaked_count"] == 0);
  CHECK(leaks["self_owned"].empty());
}

TEST_CASE("the first object in a slab does not give the slab its type") {
  const Scratch scratch;
  const std::string flags = GENERATE("-O1", "-O1 -g");
  const Recording recording = record_cpp(scratch, flags, R"cpp(
#include <cstdlib>
#include <new>
    struct Decl {
      virtual ~Decl() = default;
      long line = 1;
    };
    struct Token {
      int kind[4];
    };
    struct Span {
      long ends[5];
    };
    struct Tower {
      long key;
      Tower* next[1];
    };
    struct {
      Tower* volatile head;
      char* volatile bytes;
    } arena;
    Tower* volatile tall;
    Decl* volatile first_decl, * volatile other_decl, * volatile single;
    Token* volatile first_token;
    Span* volatile span;
    [[gnu::noinline]] char* slab(size_t size) { return static_cast<char*>(calloc(1, size)); }
    int main() {
      first_decl = new (slab(4096)) Decl;
      char* memory = slab(3000);
      other_decl = new (memory) Decl;
      other_decl = new (memory + 64) Decl;
      memory = slab(2048);
      first_token = new (memory) Token;
      span = new (memory + sizeof(Token)) Span;
      arena.bytes = slab(5000);
      arena.head = new (arena.bytes) Tower;
      tall = new (slab(6000)) Tower;
      single = new Decl;
    })cpp");
  const auto type_behind = [&](const std::string& variable) {
    const std::string text = recording.show("why", {variable}).output;
    return text.substr(text.find("It keeps alive"));
  };
  for (const char* variable : {"first_decl", "other_decl"}) CHECK(!absl::StrContains(type_behind(variable), "Decl"));
  CHECK(!absl::StrContains(recording.show("objects").output, "Token"));
  CHECK(absl::StrContains(type_behind("single"), "Decl"));
  CHECK(!absl::StrContains(type_behind("arena"), "Tower"));
  CHECK(absl::StrContains(type_behind("tall"), "Tower") == flags.ends_with("-g"));
}

}  // namespace heapscope::test
