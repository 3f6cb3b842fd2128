// Two variables share a store that is gone at exit. With an argument, it forks children of two roles instead.
#include <heapscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <string>

struct Row {
  std::string text;
};
struct Store {
  std::map<int, Row> hot_rows, cold_rows;
};

std::shared_ptr<Store> reader = std::make_shared<Store>(), writer = reader;
std::string banner(5000, 'b');
void* pages[2];

void* take_page(size_t size) { return std::malloc(size); }
void load_index() { pages[0] = take_page(30000); }
void load_log() { pages[1] = take_page(20000); }

void serve_client(size_t size) { pages[0] = take_page(size); }
void write_checkpoint() { pages[0] = take_page(50000); }

void fork_children() {
  for (size_t child = 0; child < 12; ++child) {
    if (fork() == 0) {
      child == 0 ? write_checkpoint() : serve_client(child == 5 ? 900000 : 1000);
      _exit(child == 7 ? 3 : 0);
    }
    wait(nullptr);
  }
}

int main(int count, char** /*arguments*/) {
  load_index();
  load_log();
  if (count > 1) {
    fork_children();
    return 0;
  }
  heapscope_snapshot("empty");
  for (int key = 0; key < 1000; key++)
    (key % 100 != 0 ? reader->hot_rows : writer->cold_rows)[key].text.assign(1000, 'r');
  heapscope_snapshot("full");
}
