// A few cycles through templates, small enough to build in each form of debug information.
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "../../cases/wipe_stack.h"

struct List {
  std::list<std::shared_ptr<List>> held;  // cycle: List.held[0]
};
struct Map {
  std::map<int, std::shared_ptr<Map>> held;  // cycle: Map.held[0].second
};
struct Unique {
  std::unique_ptr<std::shared_ptr<Unique>> held;  // cycle: Unique.held
};
struct Call {
  std::function<void()> held;  // cycle: Call.held lambda.self
};
template <typename Label, int kSize>
struct Tray {
  std::shared_ptr<Tray> held;  // cycle: Tray<int*, 2>.held
  Label labels[kSize] = {};    // cycle: Tray<bool, 30>.held
};

template <typename Holder, typename Link>
[[gnu::noinline]] void leak(Link link) {
  const auto holder = std::make_shared<Holder>();
  link(holder->held, holder);
}

int main() {
  leak<List>([](auto& held, auto self) { held.push_back(self); });
  leak<Map>([](auto& held, auto self) { held[1] = self; });
  leak<Unique>([](auto& held, auto self) { held = std::make_unique<decltype(self)>(self); });
  leak<Call>([](auto& held, auto self) { held = [self] {}; });
  leak<Tray<int*, 2>>([](auto& held, auto self) { held = self; });
  leak<Tray<bool, 30>>([](auto& held, auto self) { held = self; });
  wipe_stack();
}
