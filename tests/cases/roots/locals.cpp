// case: - why name=Ledger through=main,office,ledger
// case: - why name=Entry through=main,office,ledger,entries
// case: - why name=Cursor through=serve,cursor
// case: - why name=Session through=serve,session,strong
// case: - clean
// Types flow from the variables of two threads' frames, which the optimiser may keep in registers.
#include <semaphore.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

struct Entry {
  long amount[5];
};
struct Ledger {
  std::vector<std::unique_ptr<Entry>> entries;
};
struct Office {
  long number = 0;
  std::unique_ptr<Ledger> ledger = std::make_unique<Ledger>();
};
struct Cursor {
  long position[9];
};
struct Session {
  long id[7];
};

static sem_t serving;

[[gnu::noinline]] static void* allocate(size_t size) { return std::calloc(1, size); }
[[gnu::noinline]] static void touch(const void* object) { asm volatile("" : : "r"(object) : "memory"); }

[[gnu::noinline]] static void serve(size_t size) {
  auto* cursor = static_cast<Cursor*>(allocate(size));
  const std::shared_ptr<Session> session = std::make_shared<Session>();
  touch(&session);
  for (sem_post(&serving); cursor->position[0] == 0; pause()) touch(cursor);
}

int main(int argc, char**) {
  Office office;
  office.ledger->entries.push_back(std::make_unique<Entry>());
  touch(&office);
  sem_init(&serving, 0, 0);
  std::thread(serve, argc * sizeof(Cursor)).detach();
  sem_wait(&serving);
  std::exit(0);
}
