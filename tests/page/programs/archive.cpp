// A vector that grows at the far end of a long list, and a cycle through a closure that has no block of its own.
#include <heapscope.h>

#include <memory>
#include <optional>
#include <vector>

struct Drawer {
  std::unique_ptr<Drawer> next;
  std::vector<int> cards;
};

struct Archive;

auto closer_of(const std::shared_ptr<Archive>& archive) {
  return [archive] { return archive.use_count(); };
}

struct Archive {
  std::optional<decltype(closer_of(nullptr))> on_close;
};

Drawer cabinet;

int main() {
  Drawer* last = &cabinet;
  for (int count = 0; count < 200; ++count) {
    last->next = std::make_unique<Drawer>();
    last = last->next.get();
  }
  heapscope_snapshot("empty");
  last->cards.resize(100'000);
  heapscope_snapshot("full");

  const auto archive = std::make_shared<Archive>();
  archive->on_close.emplace(closer_of(archive));
}
